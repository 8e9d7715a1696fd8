package gateway

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"ralph/internal/gateway/registries"
)

// askForReadableReply changes a request so that a login in its reply can be found. It could not be in a compression that the
// gateway does not read, or if it were cut across two ranges.
func askForReadableReply(header http.Header) {
	encoding := "identity"
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") {
		encoding = "gzip"
	}
	header.Set("Accept-Encoding", encoding)
	header.Del("Range")
}

// replyForSandbox drops a reply's cookies and trailers. If a login was sent, it also makes the body plain for a loginHider.
func replyForSandbox(reply *http.Response, login registries.Login) (*http.Response, error) {
	clean := &http.Response{StatusCode: reply.StatusCode, Header: reply.Header, Body: reply.Body, ContentLength: reply.ContentLength}
	clean.Header.Del("Set-Cookie")
	clean.Header.Del("Alt-Svc")
	if login.Authorization() == "" {
		return clean, nil
	}
	clean.Header.Del("Accept-Ranges")
	if reply.Request.Method == http.MethodHead || reply.StatusCode == http.StatusNotModified {
		return clean, nil
	}
	// Redaction may change the length.
	clean.Header.Del("Content-Length")
	switch encoding := strings.ToLower(strings.Join(clean.Header.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
	case "gzip":
		plain, err := gzip.NewReader(reply.Body)
		if err != nil {
			reply.Body.Close()
			return nil, fmt.Errorf("its reply is not the gzip that it claims to be: %w", err)
		}
		clean.Header.Del("Content-Encoding")
		clean.Body = struct {
			io.Reader
			io.Closer
		}{plain, reply.Body}
	default:
		reply.Body.Close()
		return nil, errors.New("its reply has a Content-Encoding that was not asked for, so the login cannot be kept out of it")
	}
	return clean, nil
}

// loginHider is a response writer that redacts a login from the header and the body.
type loginHider struct {
	http.ResponseWriter
	secrets []string
	body    *redactor
}

func newLoginHider(w http.ResponseWriter, secrets []string) loginHider {
	h := loginHider{ResponseWriter: w, secrets: longestFirst(secrets), body: &redactor{to: w}}
	for _, secret := range h.secrets {
		h.body.filters = append(h.body.filters, filter{secret: []byte(secret)})
	}
	return h
}

func (h loginHider) WriteHeader(status int) {
	for _, values := range h.Header() {
		for i := range values {
			for _, secret := range h.secrets {
				values[i] = strings.ReplaceAll(values[i], secret, redacted)
			}
		}
	}
	h.ResponseWriter.WriteHeader(status)
}

func (h loginHider) Write(p []byte) (int, error) { return h.body.Write(p) }

// Unwrap lets the reverse proxy flush.
func (h loginHider) Unwrap() http.ResponseWriter { return h.ResponseWriter }

// Close writes the end of the body. It fails only if the client has gone.
func (h loginHider) Close() { _ = h.body.Close() }
