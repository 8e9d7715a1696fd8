package loop

import (
	"bytes"
	"io"
	"net/http"

	"github.com/tidwall/sjson"
)

// transport sends one request for the client library, and handles what that library has no field for.
type transport struct {
	// chatMessages, unless nil, go into the request's body. The library's own type of message would lose their signatures.
	chatMessages []message
	// retryForbidden is set if the answer says that another try is of no use.
	retryForbidden bool
}

func (t *transport) Do(request *http.Request) (*http.Response, error) {
	if t.chatMessages != nil {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		if body, err = sjson.SetBytes(body, "messages", t.chatMessages); err != nil {
			return nil, err
		}
		request.Body, request.ContentLength, request.GetBody = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	}
	response, err := http.DefaultClient.Do(request)
	t.retryForbidden = err == nil && response.Header.Get("X-Should-Retry") == "false"
	return response, err
}
