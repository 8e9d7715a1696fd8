package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// protocol is one provider's API.
type protocol struct {
	read func(path string, body []byte) (turn Turn, stream bool, err error)
	// whole and stream give a reply as one document, and as events. The first event says nothing yet.
	whole  func(Reply, exchange) json.RawMessage
	stream func(Reply, exchange) []json.RawMessage
	// named events repeat their type in a line of their own.
	named bool
}

// exchange is what a reply must know of its request.
type exchange struct {
	number       int
	model        string
	stream       bool
	requestBytes int
}

func protocolOf(path string) (protocol, bool) {
	switch {
	case strings.HasSuffix(path, "/v1/messages"):
		return anthropic, true
	case strings.HasSuffix(path, "/chat/completions"):
		return chat, true
	case strings.HasSuffix(path, "/responses"):
		return responses, true
	}
	return gemini, strings.HasSuffix(strings.ToLower(path), "generatecontent")
}

func readAs[R interface{ turn() (Turn, bool) }](_ string, body []byte) (Turn, bool, error) {
	var request R
	err := json.Unmarshal(body, &request)
	turn, stream := request.turn()
	return turn, stream, err
}

// write ignores errors of writing: a client that has left needs no answer.
func (p protocol) write(w http.ResponseWriter, request *http.Request, r Reply, e exchange) {
	switch {
	case r.failure != nil:
		r.writeFailure(w)
	case e.stream:
		w.Header().Set("Content-Type", "text/event-stream")
		events := p.stream(r, e)
		if r.hang {
			events = events[:1]
		}
		for _, data := range events {
			if p.named {
				fmt.Fprintf(w, "event: %s\n", gjson.GetBytes(data, "type").Str)
			}
			fmt.Fprintf(w, "data: %s\n\n", data)
			_ = http.NewResponseController(w).Flush()
		}
	case !r.hang:
		writeJSON(w, p.whole(r, e))
	}
	if r.hang {
		<-request.Context().Done()
	}
}

// writeFailure answers in a shape that the clients of every provider can read.
func (r Reply) writeFailure(w http.ResponseWriter) {
	for name, values := range r.failure.header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.failure.status)
	_, _ = w.Write(encode(event{Type: "error", Error: &r.failure.detail}))
}

func writeJSON(w http.ResponseWriter, document []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(document)
}
