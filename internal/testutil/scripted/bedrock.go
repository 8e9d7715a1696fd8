package scripted

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/sjson"
)

// Bedrock is a stand-in for Amazon Bedrock, in front of a scripted Model. It serves only requests that are signed with its credential.
type Bedrock struct {
	Model                                  http.Handler
	Region, KeyID, SecretKey, SessionToken string
}

var bedrockPath = regexp.MustCompile(`^/model/([^/]+)/invoke(-with-response-stream)?$`)

// ServeHTTP answers one request.
func (b Bedrock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes)) // A part of a body fails the check of the signature.
	path := bedrockPath.FindStringSubmatch(r.URL.EscapedPath())
	if canonical, valid := b.verify(r, body); !valid || path == nil {
		// Like AWS, it quotes the request, with the session token.
		w.Header().Set("X-Amzn-Errortype", "InvalidSignatureException")
		w.WriteHeader(http.StatusForbidden)
		_, _ = w.Write(encode(map[string]string{"message": "The request signature we calculated does not match: " + canonical}))
		return
	}
	model, _ := url.PathUnescape(path[1])
	body, _ = sjson.SetBytes(body, "stream", path[2] != "")
	reply := httptest.NewRecorder()
	b.Model.ServeHTTP(reply, asMessages(r, model, body))
	if reply.Header().Get("Content-Type") != "text/event-stream" {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
		return
	}
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	for line := range bytes.Lines(reply.Body.Bytes()) {
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			_, _ = w.Write(Frame("event", "chunk", encode(map[string][]byte{"bytes": bytes.TrimSpace(data)})))
		}
	}
}

// Frame returns one frame of Bedrock's stream. Its kind is "event" or "exception".
func Frame(kind, name string, payload []byte) []byte {
	var headers eventstream.Headers
	headers.Set(":message-type", eventstream.StringValue(kind))
	headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	headers.Set(":content-type", eventstream.StringValue("application/json"))
	var frame bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&frame, eventstream.Message{Headers: headers, Payload: payload}); err != nil {
		panic(err)
	}
	return frame.Bytes()
}

// asMessages turns a cloud's request, which has the model in its path, into one for Anthropic's own API.
func asMessages(r *http.Request, model string, body []byte) *http.Request {
	body, _ = sjson.SetBytes(body, "model", model) // The scripted model reports a body that is not JSON.
	request := httptest.NewRequestWithContext(r.Context(), http.MethodPost, "/v1/messages", bytes.NewReader(body))
	request.Header = r.Header
	return request
}

var signedHeaders = regexp.MustCompile(`SignedHeaders=([a-z0-9;-]+)`)

// verify checks Signature Version 4 by AWS's specification, and not with the library that has made the signature.
func (b Bedrock) verify(r *http.Request, body []byte) (canonical string, valid bool) {
	authorization, stamp := r.Header.Get("Authorization"), r.Header.Get("X-Amz-Date")
	signed := signedHeaders.FindStringSubmatch(authorization)
	if signed == nil || !strings.Contains(signed[1], "host") || r.Header.Get("X-Amz-Security-Token") != b.SessionToken {
		return "", false
	}
	// The path is escaped a second time.
	lines := []string{r.Method, strings.ReplaceAll(url.QueryEscape(r.URL.EscapedPath()), "%2F", "/"), r.URL.Query().Encode()}
	header := r.Header.Clone()
	header.Set("Host", r.Host)
	for name := range strings.SplitSeq(signed[1], ";") {
		lines = append(lines, name+":"+strings.Join(header.Values(name), ","))
	}
	canonical = fmt.Sprintf("%s\n\n%s\n%x", strings.Join(lines, "\n"), signed[1], sha256.Sum256(body))

	day, _, _ := strings.Cut(stamp, "T")
	scope := day + "/" + b.Region + "/bedrock/aws4_request"
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, scope, sha256.Sum256([]byte(canonical)))
	signature := []byte("AWS4" + b.SecretKey)
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(part))
		signature = mac.Sum(nil)
	}
	const format = "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x"
	return canonical, authorization == fmt.Sprintf(format, b.KeyID, scope, signed[1], signature)
}
