// Package cloud finds the user's account with Amazon Bedrock or Google Vertex AI, and authorizes requests for it.
//
// The clouds' own libraries find and refresh the credentials. They read the process's environment and the user's home, and on a cloud's own
// machines they ask its metadata service.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

// The variables with which Claude Code's users choose a cloud.
const (
	UseBedrock = "CLAUDE_CODE_USE_BEDROCK"
	UseVertex  = "CLAUDE_CODE_USE_VERTEX"
)

// timeout bounds one attempt to get a credential.
const timeout = 30 * time.Second

// IsOn reports whether a variable's value turns a switch on.
func IsOn(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(strings.TrimSpace(value)))
}

// Chosen reports whether the environment asks for Claude through a cloud.
func Chosen(getenv func(string) string) bool {
	return IsOn(getenv(UseBedrock)) || IsOn(getenv(UseVertex))
}

// Files returns the files with cloud credentials that the environment names.
func Files(getenv func(string) string) (paths []string) {
	for _, name := range []string{
		"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
		"GOOGLE_APPLICATION_CREDENTIALS",
	} {
		if path := getenv(name); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// Host is what finding an account needs from this machine.
type Host struct {
	Getenv func(string) string
	// Transport carries the requests for tokens.
	Transport *http.Transport
	// Conceal is told of each credential before it is used. It must be safe for concurrent use.
	Conceal func(secrets ...string)
}

// Account is a user's access to Claude in a cloud.
type Account struct {
	Region string
	// BaseURL is the cloud's own address for the region, and Path what follows it, or any address in its place, in every request.
	BaseURL, Path string
	// Authorize adds the credential to a request that is otherwise complete. It is safe for concurrent use.
	Authorize func(ctx context.Context, request *http.Request, body []byte) error
	// Remedy says how to get a credential that works.
	Remedy string
}

func (h Host) first(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(h.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// bearer authorizes with a token that never changes. An empty one is for a company's gateway that asks for none.
func (h Host) bearer(token string) func(context.Context, *http.Request, []byte) error {
	h.Conceal(token)
	return func(_ context.Context, request *http.Request, _ []byte) error {
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		return nil
	}
}

var regionName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)

// checkRegion has no default to fall back on, as the region decides where the user's code is sent.
func checkRegion(region, service, variable, example string) error {
	if !regionName.MatchString(region) {
		return fmt.Errorf("%s needs a region, and has %.64q: set %s to one such as %s", service, region, variable, example)
	}
	return nil
}

// IsOutage reports whether an error of Authorize came from a login service that is down, as opposed to one that refuses the user.
func IsOutage(err error) bool {
	var amazon interface{ HTTPStatusCode() int }
	status := 0
	if google, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status = google.Response.StatusCode
	} else if errors.As(err, &amazon) {
		status = amazon.HTTPStatusCode()
	}
	_, unreachable := errors.AsType[net.Error](err)
	// For a service account, Google's library keeps only the text of a network error.
	return unreachable || status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		status == 0 && strings.HasPrefix(err.Error(), "oauth2: cannot fetch token: Post ")
}
