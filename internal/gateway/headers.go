package gateway

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	customHeadersVariable = "ANTHROPIC_CUSTOM_HEADERS"
	workspaceVariable     = "ANTHROPIC_WORKSPACE_ID"
	maxCustomHeaderBytes  = 32 << 10
)

// framingHeaders describe the connection or the body, which the gateway must be able to read.
var framingHeaders = []string{
	"Host", "Connection", "Upgrade", "Content-Length", "Content-Type", "Content-Encoding", "Transfer-Encoding", "Accept-Encoding",
}

// AnthropicHeaders returns what the user's environment adds to each request for Anthropic's API. They are added on the host, since they
// may hold a credential, and since a sandbox must not choose which workspace pays.
func AnthropicHeaders(getenv func(string) string) (http.Header, error) {
	header, err := customHeaders(getenv)
	if id := strings.TrimSpace(getenv(workspaceVariable)); err == nil && id != "" {
		if !httpguts.ValidHeaderFieldValue(id) {
			return nil, fmt.Errorf("%s holds a line break or another control character: set it to the id alone", workspaceVariable)
		}
		header.Set("Anthropic-Workspace-Id", id)
	}
	return header, err
}

// customHeaders reads Claude Code's format, which is one "Name: value" to a line. Its errors quote no value.
func customHeaders(getenv func(string) string) (http.Header, error) {
	text, header := getenv(customHeadersVariable), http.Header{}
	if len(text) > maxCustomHeaderBytes {
		return nil, fmt.Errorf("%s is longer than 32 kB", customHeadersVariable)
	}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf(`line %d of %s is not a header: write each as "Name: value"`, i+1, customHeadersVariable)
		} else if slices.Contains(framingHeaders, name) {
			return nil, fmt.Errorf("%s sets %s, which ralph sets itself: remove that line", customHeadersVariable, name)
		}
		header.Add(name, value)
	}
	return header, nil
}

// AddHeaders puts the user's headers in a request's, in place of any of the same name. Beta flags add to those that the client needs.
func AddHeaders(to, users http.Header) {
	for name, values := range users {
		if name == "Anthropic-Beta" {
			values = []string{strings.Join(slices.Concat(to[name], values), ",")}
		}
		to[name] = values
	}
}

var secretHeader = regexp.MustCompile(`(?i)auth|key|token|secret|cookie|password|signature`)

// headerSecrets returns the custom headers' values that look like credentials, going by their names. To redact the others, such as
// "production", would garble the model's replies.
func headerSecrets(getenv func(string) string) (secrets []string) {
	header, _ := customHeaders(getenv) // Check reports the error.
	for name, values := range header {
		if secretHeader.MatchString(name) {
			for _, value := range values {
				secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
			}
		}
	}
	return secrets
}
