package downloads

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/gateway/registries"
)

// The limits on one request, in bytes. An address that a registry has signed for its storage can be long.
const (
	maxAddress     = 2048
	maxHeaderValue = 256
	maxBody        = 1 << 20
)

// readOnlyPosts are the POSTs that change nothing at a registry, by their path below its own.
var readOnlyPosts = map[registries.Kind][]string{
	registries.Npm:      {"-/npm/v1/security/advisories/bulk", "-/npm/v1/security/audits", "-/npm/v1/security/audits/quick"},
	registries.CargoGit: {"git-upload-pack"},
}

var (
	downloadHeaders = []string{"Accept", "Accept-Encoding", "Git-Protocol", "If-Modified-Since", "If-None-Match", "Range"}
	bodyHeaders     = []string{"Content-Encoding", "Content-Type"}
	// refusedParameters carry a login in a query, or make some servers take a GET for another method.
	refusedParameters = []string{"_method", "access_token", "api_key", "apikey", "job_token", "private_token"}
	// clientName is the part of a User-Agent by which some registries choose the format of their answer.
	clientName = regexp.MustCompile(`^[A-Za-z-]{1,20}/\d{1,3}(?:\.\d{1,3}){0,2}`)
)

// readRequest keeps those parts of a request that a download needs, but for its body.
func readRequest(request *http.Request, here []registries.Registry) (d Download, err error) {
	d = Download{Method: request.Method, Query: request.URL.RawQuery}
	path := request.URL.EscapedPath()
	if len(path)+len(d.Query) > maxAddress {
		return d, fmt.Errorf("its address is longer than %d bytes", maxAddress)
	} else if d.Path, err = registries.ParsePath(path); err != nil {
		return d, err
	} else if err := checkQuery(d.Query); err != nil {
		return d, err
	}
	names := downloadHeaders
	switch {
	case d.Method == http.MethodPost && isReadOnlyPost(d.Path, here):
		names = slices.Concat(names, bodyHeaders)
	case d.Method != http.MethodGet && d.Method != http.MethodHead:
		return d, fmt.Errorf("registries are read-only in a sandbox, and this is a %.20s request", d.Method)
	case request.ContentLength != 0:
		return d, errors.New("a download has no body")
	}
	d.Header = http.Header{"User-Agent": {strings.TrimSpace(clientName.FindString(request.UserAgent()) + " ralph")}}
	for _, name := range names {
		if value := request.Header.Get(name); len(value) > maxHeaderValue {
			return d, fmt.Errorf("its %s header is longer than %d bytes", name, maxHeaderValue)
		} else if value != "" {
			d.Header.Set(name, value)
		}
	}
	return d, nil
}

func checkQuery(query string) error {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return errors.New("its query is malformed")
	}
	for name := range parameters {
		if slices.Contains(refusedParameters, strings.ToLower(name)) {
			return fmt.Errorf("its query has the parameter %s", name)
		}
	}
	return nil
}

func isReadOnlyPost(path registries.Path, here []registries.Registry) bool {
	return slices.ContainsFunc(here, func(registry registries.Registry) bool {
		rest, below := path.Below(registry.Path())
		return below && slices.Contains(readOnlyPosts[registry.Kind], rest)
	})
}

func readBody(request *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(request.Body, maxBody+1))
	if err != nil {
		return nil, fmt.Errorf("its body cannot be read: %w", err)
	} else if len(body) > maxBody {
		return nil, fmt.Errorf("its body is larger than %d bytes", maxBody)
	}
	return body, nil
}
