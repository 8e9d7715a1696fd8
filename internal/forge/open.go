package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/hashicorp/go-retryablehttp"
)

// kind describes one forge product, such as GitLab.
type kind struct {
	name, title string
	// hosts are its public services.
	hosts []string
	// servers are the variables that may hold the address of the user's own server, and tokens those for its token.
	servers, tokens []string
	scopes          string
	// nested is set if a repository's path can have more than two parts.
	nested  bool
	connect func(f *Forge, client *http.Client) (api, error)
}

var kinds = []*kind{&gitHubKind, &gitLabKind, &giteaKind}

// Options say which repository to open.
type Options struct {
	// Remote is the address that git has for it.
	Remote string
	// Kind is "github", "gitlab" or "gitea". It is detected if it is empty.
	Kind   string
	Getenv func(string) string
	// RetryDelay is the first wait after a transient failure.
	RetryDelay time.Duration
}

// Open finds the forge behind a remote, and the token for it. It sends no request.
func Open(ctx context.Context, o Options) (*Forge, error) {
	// No error quotes the address, which may hold a password.
	remote, err := transport.NewEndpoint(o.Remote)
	if err != nil || remote.Host == "" {
		return nil, errors.New("the remote is not on a forge: name one with an https or ssh address in git.remote")
	}
	remote.Host = strings.TrimPrefix(strings.ToLower(remote.Host), "ssh.")
	f := &Forge{}
	if f.kind, err = detect(remote.Host, o); err != nil {
		return nil, err
	}
	if err := f.locate(remote, o.Getenv); err != nil {
		return nil, err
	}
	if err := f.findToken(ctx, o.Getenv); err != nil {
		return nil, err
	}
	if f.api, err = f.kind.connect(f, newClient(o.RetryDelay)); err != nil {
		return nil, err
	}
	return f, nil
}

func (k *kind) isPublic(host string) bool {
	return slices.ContainsFunc(k.hosts, func(public string) bool { return strings.HasSuffix("."+host, "."+public) })
}

// ownServer returns the address that the environment gives for this kind, or nil.
func (k *kind) ownServer(getenv func(string) string) (server *url.URL, variable string) {
	for _, variable := range k.servers {
		text := strings.TrimRight(strings.TrimSpace(getenv(variable)), "/")
		if !strings.Contains(text, "://") {
			text = "https://" + text
		}
		if server, err := url.Parse(text); err == nil && server.Host != "" {
			server.User, server.Host = nil, strings.ToLower(server.Host)
			return server, variable
		}
	}
	return nil, ""
}

func (k *kind) isOwn(host string, getenv func(string) string) bool {
	server, _ := k.ownServer(getenv)
	return server != nil && server.Hostname() == host
}

// detect finds the kind from the first hint that fits exactly one. A well-known public host overrides the setting, so that no configuration
// file can send one forge's token to another.
func detect(host string, o Options) (*kind, error) {
	for _, sign := range []func(*kind) bool{
		func(k *kind) bool { return k.isPublic(host) },
		func(k *kind) bool { return k.name == o.Kind },
		func(k *kind) bool { return k.isOwn(host, o.Getenv) },
		func(k *kind) bool { return strings.Contains(host, k.name) },
		func(k *kind) bool { return firstSet(k.tokens, o.Getenv) != "" },
	} {
		if fit := slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return !sign(k) }); len(fit) == 1 {
			return fit[0], nil
		}
	}
	return nil, fmt.Errorf("ralph cannot tell which forge %s is: set pr.forge to github, gitlab or gitea", host)
}

func firstSet(variables []string, getenv func(string) string) string {
	for _, variable := range variables {
		if strings.TrimSpace(getenv(variable)) != "" {
			return variable
		}
	}
	return ""
}

// locate splits a remote's address into the server's and the repository's path.
func (f *Forge) locate(remote *transport.Endpoint, getenv func(string) string) error {
	path := strings.TrimSuffix(strings.Trim(remote.Path, "/"), ".git")
	overHTTP := strings.HasPrefix(remote.Protocol, "http")
	f.server = &url.URL{Scheme: "https", Host: remote.Host}
	if overHTTP {
		if f.server.Scheme = remote.Protocol; remote.Port != 0 {
			f.server.Host += fmt.Sprint(":", remote.Port)
		}
	}
	switch own, variable := f.kind.ownServer(getenv); {
	case own == nil, f.kind == &gitHubKind && f.kind.isPublic(remote.Host):
	// The host of an ssh address may be an alias.
	case own.Hostname() == remote.Host, !overHTTP && !f.kind.isPublic(remote.Host):
		f.server, path = own, strings.TrimPrefix(path, strings.TrimPrefix(own.Path+"/", "/"))
	default:
		return fmt.Errorf("the remote is on %s, but %s says that your token is for %s: change or unset it", remote.Host, variable, own.Host)
	}
	parts := strings.Split(path, "/")
	if len(parts) < 2 || slices.Contains(parts, "") {
		return fmt.Errorf("the remote's path %q is not OWNER/REPOSITORY: mend it with `git remote set-url`", path)
	}
	if folders := len(parts) - 2; folders > 0 && !f.kind.nested {
		f.server, parts = f.server.JoinPath(parts[:folders]...), parts[folders:]
	}
	f.project = strings.Join(parts, "/")
	return nil
}

// findToken gives a token from the environment only to a public host, this machine, or the server that the user named.
func (f *Forge) findToken(ctx context.Context, getenv func(string) string) error {
	variables, otherwise := f.kind.tokens, ""
	if f.kind == &gitHubKind {
		variables, otherwise = gitHubTokens(f.server.Hostname(), getenv), ", or sign in with `gh auth login`"
	}
	host, set := f.server.Hostname(), firstSet(variables, getenv)
	named := f.kind.isPublic(host) || f.kind.isOwn(host, getenv) || host == "localhost" || net.ParseIP(host).IsLoopback()
	if set != "" && named {
		f.Token, f.tokenSource = strings.TrimSpace(getenv(set)), set
	} else if f.kind == &gitHubKind {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		gh := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname="+f.server.Host)
		// Clear these, or gh would print them whichever host is asked for.
		gh.Env = append(gh.Environ(), "GH_ENTERPRISE_TOKEN=", "GITHUB_ENTERPRISE_TOKEN=", "GH_TOKEN=", "GITHUB_TOKEN=")
		token, _ := gh.Output() // No gh is no token.
		f.Token, f.tokenSource = strings.TrimSpace(string(token)), "gh"
	}
	switch {
	case f.Token == "" && set != "" && !named:
		return fmt.Errorf("the remote is on %s, and nothing says that %s is for that server: if it is, set %s=%s",
			host, set, f.kind.servers[0], f.server)
	case f.Token == "":
		return fmt.Errorf("a pull request at %s needs a %s token: set %s%s", f, f.kind.title, variables[0], otherwise)
	case strings.ContainsAny(f.Token, " \t\r\n"):
		return fmt.Errorf("the token from %s has a space or a line break in it: give the token alone", f.tokenSource)
	}
	return nil
}

// newClient retries transient failures, and follows no redirect that would take the token to another server.
func newClient(delay time.Duration) *http.Client {
	const maxRedirects = 5
	client := retryablehttp.NewClient()
	client.Logger, client.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	client.RetryWaitMin = cmp.Or(delay, time.Millisecond)
	client.HTTPClient.Timeout = time.Minute
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{
		Transport: &retryablehttp.RoundTripper{Client: client},
		Timeout:   5 * time.Minute,
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if first := earlier[0]; next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme ||
				next.Method != first.Method || len(earlier) > maxRedirects {
				return errors.New("the repository has moved, so give the remote its new address with `git remote set-url`")
			}
			return nil
		},
	}
}
