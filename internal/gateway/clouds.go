package gateway

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"ralph/internal/gateway/cloud"
)

// cloudService is a cloud that serves Claude. Claude Code speaks to each in a form of its own, and is told to leave the credential to
// the gateway.
type cloudService struct {
	// selector is the variable that chooses it.
	selector, baseURLVariable string
	find                      func(cloud.Host) (*cloud.Account, error)
	// adapt turns an upstream for Anthropic's own API into one for this cloud.
	adapt func(*upstream)
}

var cloudServices = []cloudService{
	{cloud.UseBedrock, "ANTHROPIC_BEDROCK_BASE_URL", cloud.Bedrock, adaptToBedrock},
	{cloud.UseVertex, "ANTHROPIC_VERTEX_BASE_URL", cloud.Vertex, adaptToVertex},
}

// modelPins are the variables with which a company holds Claude Code to the models that its account has.
var modelPins = []string{
	"ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_FABLE_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL",
	"ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_BEDROCK_REGION_PREFIX",
}

// bedrockModel matches Claude's ids and the resources that stand for a model. The account's other services stay out of reach.
var bedrockModel = regexp.MustCompile(`^(([a-z-]+\.)?anthropic\.claude-|` +
	`arn:aws[a-z-]*:bedrock:[a-z0-9-]*:\d*:((application-)?inference-profile|provisioned-model|foundation-model)/)\w[\w.:-]*$`)

func adaptToBedrock(u *upstream) {
	u.prefix = "/bedrock"
	u.endpoints = []endpoint{
		{path: "/model/{model}/invoke-with-response-stream", models: bedrockModel},
		{path: "/model/{model}/invoke", models: bedrockModel},
		{path: "/model/{model}/count-tokens", models: bedrockModel, free: true},
	}
	u.regional = func(model string) bool { return !strings.Contains(model, "global.anthropic.") }
	// Claude Code derives its models' ids from the region.
	u.env = append(u.env, u.baseURLVariable+"=http://"+address+u.prefix, "CLAUDE_CODE_SKIP_BEDROCK_AUTH=1", "AWS_REGION="+u.account.Region)
}

var vertexModel = regexp.MustCompile(`^claude-[\w.@-]+$`)

func adaptToVertex(u *upstream) {
	const root, models = "/vertex/v1", "/publishers/anthropic/models/"
	region := u.account.Region
	// The sandbox names a project that stands for the user's, and so can reach no other.
	u.prefix = root + "/projects/" + Placeholder + "/locations/" + region
	u.endpoints = []endpoint{
		{path: models + "{model}:streamRawPredict", models: vertexModel},
		{path: models + "{model}:rawPredict", models: vertexModel},
		{path: models + "count-tokens:rawPredict", free: true},
	}
	u.regional = func(string) bool { return region != "global" }
	u.env = append(u.env, u.baseURLVariable+"=http://"+address+root, "CLAUDE_CODE_SKIP_VERTEX_AUTH=1",
		"CLOUD_ML_REGION="+region, "ANTHROPIC_VERTEX_PROJECT_ID="+Placeholder)
}

// cloudState is what a Gateway keeps of the user's cloud. The account is found once, so that all sandboxes share its tokens.
type cloudState struct {
	once     sync.Once
	upstream *upstream
	err      error
}

// cloudUpstream returns the cloud that the environment chooses for Claude, or nil if it chooses none.
func (g *Gateway) cloudUpstream(needs Needs) (*upstream, error) {
	var chosen []cloudService
	for _, service := range cloudServices {
		if cloud.IsOn(g.getenv(service.selector)) {
			chosen = append(chosen, service)
		}
	}
	switch {
	case len(chosen) == 0:
		return nil, nil
	case len(chosen) > 1:
		return nil, fmt.Errorf("%s and %s are both set: unset one", chosen[0].selector, chosen[1].selector)
	case !needs.Clouds:
		return nil, fmt.Errorf("%s is set, and only Claude Code reaches Claude that way: use the claude backend, or unset it", chosen[0].selector)
	}
	g.cloud.once.Do(func() { g.cloud.upstream, g.cloud.err = g.openCloud(chosen[0]) })
	return g.cloud.upstream, g.cloud.err
}

func (g *Gateway) openCloud(service cloudService) (*upstream, error) {
	account, err := service.find(cloud.Host{Getenv: g.getenv, Transport: g.models, Conceal: g.conceal})
	if err != nil {
		return nil, fmt.Errorf("%s is set, but %w", service.selector, err)
	}
	api := anthropic
	api.baseURLVariable, api.defaultBaseURL, api.userHeaders = service.baseURLVariable, account.BaseURL, customHeaders
	u, err := api.withCredential(g.getenv, credential{variable: "ANTHROPIC_AUTH_TOKEN", sandboxVariable: "ANTHROPIC_AUTH_TOKEN"}, "")
	if err != nil {
		return nil, err
	}
	u.account, u.base = account, u.base.JoinPath("/", account.Path)
	u.env = []string{service.selector + "=1", u.credential.sandboxVariable + "=" + Placeholder}
	for _, name := range modelPins {
		if value := g.getenv(name); value != "" {
			u.env = append(u.env, name+"="+value)
		}
	}
	service.adapt(u)
	// A trial finds a missing login before any agent starts. Nothing is sent to the model's service.
	if err := account.Authorize(context.Background(), &http.Request{URL: new(*u.base), Header: http.Header{}}, nil); err != nil {
		return nil, fmt.Errorf("%s is set, but %s", service.selector, u.loginFault(err, g.Redact).Message)
	}
	return u, nil
}

// loginFault classifies a failure to get a cloud's credential. Only a login service that gave no answer is worth a retry.
func (u *upstream) loginFault(err error, redact func(string) string) *Fault {
	fault := &Fault{Kind: FaultKey, Message: "there is no credential for " + u.base.Host + ": " + printable(redact(err.Error()))}
	fault.Message += "; " + u.account.Remedy
	if cloud.IsOutage(err) {
		fault.Kind = FaultPassing
	}
	return fault
}
