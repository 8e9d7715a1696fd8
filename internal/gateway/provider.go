package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"ralph/internal/gateway/cloud"
)

// Provider names a model API.
type Provider string

// The providers that the gateway can relay to.
const (
	Anthropic Provider = "anthropic"
	OpenAI    Provider = "openai"
	Gemini    Provider = "gemini"
)

var providers = []*provider{&anthropic, &openAI, &gemini}

// Placeholder is the only key that a sandbox holds. It is worthless elsewhere.
const Placeholder = "ralph-placeholder"

// Needs is the model access that an agent backend asks for.
type Needs struct {
	// Provider must be configured. Empty means every provider that is, even none.
	Provider Provider
	// Subscription permits the use of CLAUDE_CODE_OAUTH_TOKEN.
	Subscription bool
	// Clouds permits Claude through Amazon Bedrock or Google Vertex AI, each of which has an API of its own.
	Clouds bool
	// Keyless permits a server that the environment names without a key, such as a local one.
	Keyless bool
	// RetriesForever marks an agent that keeps retrying even when told not to. The gateway then stops it, so that ralph can wait or switch to
	// the fallback agent.
	RetriesForever bool
}

// ErrNoKey says that a provider is not set up at all, as opposed to wrongly.
var ErrNoKey = errors.New("no key")

// provider is everything that the gateway knows about one API.
type provider struct {
	name Provider
	// prefix is the path of the base URL that a sandbox is given.
	prefix          string
	baseURLVariable string
	defaultBaseURL  string
	// credentials are in order of preference.
	credentials []credential
	// unsupported are variables that select a service the gateway cannot serve.
	unsupported []string
	endpoints   []endpoint
	// headers are relayed in addition to commonHeaders.
	headers []string
	// userHeaders, if set, reads the headers that the user adds to each request.
	userHeaders func(getenv func(string) string) (http.Header, error)
	// opaque are keys of a request whose values are the user's own data.
	opaque []string
	// reachesOut reports whether a value of a request would make the provider
	// run or fetch something.
	reachesOut func(field) bool
	// read takes what the gateway needs to know from a reply, or from one of its events.
	read func(event gjson.Result, into *reading)
}

// credential is one way to authenticate with a provider.
type credential struct {
	// variable holds it on the host; sandboxVariable holds the placeholder.
	variable, sandboxVariable string
	// header carries it, after scheme.
	header, scheme string
	subscription   bool
}

// endpoint is a path, below the base URL, that may be posted to.
type endpoint struct {
	// path may have "{model}" in the place of a model's name.
	path string
	// models matches the names that may stand there. Nil means modelName.
	models *regexp.Regexp
	// query is sent with every request.
	query string
	// free endpoints are not billed, and say nothing of the provider's health:
	// compatible servers often lack them.
	free bool
}

// modelName matches the names that a path may hold: none can lead to another path.
var modelName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// match reports whether path is e's, and returns the model that it names, if any.
func (e endpoint) match(path string) (model string, ok bool) {
	before, after, named := strings.Cut(e.path, "{model}")
	if !named {
		return "", path == e.path
	}
	escaped := strings.TrimSuffix(strings.TrimPrefix(path, before), after)
	model, err := url.PathUnescape(escaped)
	return model, err == nil && path == before+escaped+after && len(model) <= maxModelName && cmp.Or(e.models, modelName).MatchString(model)
}

// BaseURL is where a sandbox finds the provider.
func (p Provider) BaseURL() string {
	at := slices.IndexFunc(providers, func(known *provider) bool { return known.name == p })
	return "http://" + address + providers[at].prefix
}

// upstream is a provider as the host's environment configures it.
type upstream struct {
	*provider
	base       *url.URL
	credential credential
	secret     string
	// added are the user's own headers.
	added http.Header
	// env leads a sandbox's programs here.
	env []string

	// account is set for a cloud, and then takes the place of secret.
	account *cloud.Account
	// regional, if set, reports whether a model runs in one region, which costs more.
	regional func(model string) bool
}

func (g *Gateway) upstreams(needs Needs) ([]*upstream, error) {
	var found []*upstream
	for _, p := range providers {
		if needs.Provider != "" && needs.Provider != p.name {
			continue
		}
		u, err := g.configure(p, needs)
		if err != nil {
			return nil, err
		}
		if u != nil {
			found = append(found, u)
		}
	}
	if needs.Provider != "" && len(found) == 0 {
		return nil, fmt.Errorf("unknown model provider %q: use %s, %s or %s", needs.Provider, Anthropic, OpenAI, Gemini)
	}
	return found, nil
}

// configure returns nil if p has no credential and is not required.
func (g *Gateway) configure(p *provider, needs Needs) (*upstream, error) {
	getenv := g.getenv
	for _, name := range p.unsupported {
		if cloud.IsOn(getenv(name)) {
			return nil, fmt.Errorf("%s is set, and ralph cannot relay to that service: unset it, and set %s to a compatible gateway if you need one",
				name, p.baseURLVariable)
		}
	}
	if p.name == Anthropic {
		if u, err := g.cloudUpstream(needs); u != nil || err != nil {
			return u, err
		}
	}
	var variables []string
	for _, c := range p.credentials {
		if c.subscription && !needs.Subscription {
			continue
		}
		if secret := strings.TrimSpace(getenv(c.variable)); secret != "" {
			return p.withCredential(getenv, c, secret)
		}
		variables = append(variables, c.variable)
	}
	if needs.Keyless && strings.TrimSpace(getenv(p.baseURLVariable)) != "" {
		return p.withCredential(getenv, p.credentials[0], "")
	}
	if needs.Provider == "" {
		return nil, nil
	}
	if needs.Keyless {
		variables = append(variables, p.baseURLVariable)
	}
	slices.Sort(variables)
	return nil, fmt.Errorf("%w for the model provider %s: set %s", ErrNoKey, p.name, strings.Join(variables, " or "))
}

func (p *provider) withCredential(getenv func(string) string, c credential, secret string) (*upstream, error) {
	if strings.ContainsFunc(secret, unicode.IsControl) {
		return nil, fmt.Errorf("%s holds a line break or another control character: set it to the key alone", c.variable)
	}
	// The errors do not quote the URL, which may hold a password.
	base, err := url.Parse(cmp.Or(strings.TrimSpace(getenv(p.baseURLVariable)), p.defaultBaseURL))
	if err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, fmt.Errorf("%s is not an http or https URL: set it like %s, or unset it", p.baseURLVariable, p.defaultBaseURL)
	}
	if base.User != nil {
		return nil, fmt.Errorf("%s holds a user name or password: remove it, and put the credential in %s", p.baseURLVariable, c.variable)
	}
	u := &upstream{provider: p, base: base, credential: c, secret: secret}
	u.env = []string{p.baseURLVariable + "=" + p.name.BaseURL(), c.sandboxVariable + "=" + Placeholder}
	if p.userHeaders != nil {
		if u.added, err = p.userHeaders(getenv); err != nil {
			return nil, err
		}
	}
	return u, nil
}
