package autopilot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/gateway/cloud"
)

const (
	// maxReplyTokens leaves room for a model that reasons first.
	maxReplyTokens = 8192
	requestTimeout = 5 * time.Minute
	// anthropicVersion is the version of the Messages API that completeAnthropic speaks.
	anthropicVersion = "2026-10-21"
)

// provider is a model API that can analyze a report.
type provider struct {
	name string
	// keys are the variables that may hold its key, and address the one for its base URL.
	keys                 []string
	address, defaultBase string
	defaultModel         string
	complete             func(ctx context.Context, m *Model, prompt string) (completion, error)
}

// providers are in the order in which they are detected.
var providers = []provider{
	{
		"gateway", []string{"VERCEL_OIDC_TOKEN", "AI_GATEWAY_API_KEY"}, "AI_GATEWAY_URL",
		"https://ai-gateway.vercel.sh/v1", agent.DefaultRouterModel, completeOpenAI,
	},
	{
		"anthropic", []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"}, "ANTHROPIC_BASE_URL",
		"https://api.anthropic.com", agent.DefaultAnthropicModel, completeAnthropic,
	},
	{"openai", []string{"OPENAI_API_KEY"}, "OPENAI_BASE_URL", "https://api.openai.com/v1", agent.DefaultOpenAIModel, completeOpenAI},
	{
		"openrouter", []string{"OPENROUTER_API_KEY"}, "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1",
		agent.DefaultRouterModel, completeOpenAI,
	},
}

// Model is a model that the host asks directly.
type Model struct {
	Name string

	provider         provider
	base             *url.URL
	key, keyVariable string
	client           *http.Client
	headers          http.Header
}

// DetectModel finds the provider that settings name, or else the first that has a key. It returns nil if none has.
func DetectModel(settings config.Analysis, retryDelay time.Duration, getenv func(string) string) (*Model, error) {
	// Somebody who reaches Claude through a cloud does not expect reports to go elsewhere, so the analysis is then left to the agent.
	if settings.Provider == "" && cloud.Chosen(getenv) {
		return nil, nil
	}
	for _, p := range providers {
		if settings.Provider != "" && settings.Provider != p.name {
			continue
		}
		if i := slices.IndexFunc(p.keys, func(name string) bool { return strings.TrimSpace(getenv(name)) != "" }); i >= 0 {
			// The error does not quote the address, which may hold a password.
			base, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(getenv(p.address)), p.defaultBase), "/"))
			if err != nil || base.Host == "" || base.User != nil || !strings.HasPrefix(base.Scheme, "http") {
				return nil, fmt.Errorf("%s is not a plain http or https URL: set it like %s, or unset it", p.address, p.defaultBase)
			}
			m := &Model{cmp.Or(settings.Model, p.defaultModel), p, base, strings.TrimSpace(getenv(p.keys[i])), p.keys[i], newClient(retryDelay), nil}
			if p.name == "anthropic" {
				m.headers, err = gateway.AnthropicHeaders(getenv)
			}
			return m, err
		}
		// A Claude subscription works only through Claude Code, so the analysis is then left to the agent.
		if settings.Provider != "" && (p.name != "anthropic" || getenv("CLAUDE_CODE_OAUTH_TOKEN") == "") {
			return nil, fmt.Errorf("autopilot.analysis.provider is %s, which has no key: set %s", p.name, strings.Join(p.keys, " or "))
		}
	}
	return nil, nil
}

// newClient retries transient failures. It follows no redirect, which could take the key to another server.
func newClient(delay time.Duration) *http.Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := retryablehttp.NewClient()
	client.Logger, client.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	client.RetryWaitMin, client.RetryMax = cmp.Or(delay, time.Millisecond), 6
	client.HTTPClient.Timeout, client.HTTPClient.CheckRedirect = requestTimeout, stay
	return &http.Client{Transport: &retryablehttp.RoundTripper{Client: client}, CheckRedirect: stay}
}

type completion struct {
	text                      string
	inputTokens, outputTokens int64
	// status is the HTTP status of a refused request.
	status int
}

// errTooLong marks a report that the model cannot take in.
var errTooLong = errors.New("the report is too long for the model")

// saysTooLong trusts the error's text only with a client error's status: a server error may say that something took "too long".
func saysTooLong(status int, text string) bool {
	if status == http.StatusBadRequest || status == http.StatusUnprocessableEntity {
		return strings.Contains(text, "too long") || strings.Contains(text, "context length") || strings.Contains(text, "context window")
	}
	return status == http.StatusRequestEntityTooLarge
}

func (m *Model) complete(ctx context.Context, prompt string) (completion, error) {
	reply, err := m.provider.complete(ctx, m, prompt)
	if err == nil || ctx.Err() != nil {
		return reply, context.Cause(ctx)
	}
	text, remedy := strings.ReplaceAll(err.Error(), m.key, "[redacted]"), "Try again later"
	switch {
	case reply.status == http.StatusUnauthorized, reply.status == http.StatusForbidden:
		remedy = "Check the key in " + m.keyVariable
	case saysTooLong(reply.status, text):
		return reply, fmt.Errorf("%w %s: split it", errTooLong, m.Name)
	case reply.status == http.StatusBadRequest, reply.status == http.StatusNotFound:
		remedy = "Check autopilot.analysis.model and " + m.provider.address
	}
	return reply, fmt.Errorf("the analysis by %s at %s failed: %.600s. %s", m.Name, m.base.Host, text, remedy)
}

// completeAnthropic makes the request by hand, because Anthropic's SDK would add many megabytes to ralph for this one call.
func completeAnthropic(ctx context.Context, m *Model, prompt string) (completion, error) {
	type object = map[string]any
	question, _ := json.Marshal(object{ // Strings and numbers always encode.
		"model": m.Name, "max_tokens": maxReplyTokens,
		"messages": []object{{"role": "user", "content": []object{{"type": "text", "text": prompt}}}},
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.base.JoinPath("/v1/messages").String(), bytes.NewReader(question))
	if err != nil {
		return completion{}, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "Anthropic-Version": {anthropicVersion}}
	if m.keyVariable == "ANTHROPIC_AUTH_TOKEN" {
		request.Header.Set("Authorization", "Bearer "+m.key)
	} else {
		request.Header.Set("X-Api-Key", m.key)
	}
	gateway.AddHeaders(request.Header, m.headers)
	response, err := m.client.Do(request)
	if err != nil {
		return completion{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return completion{status: response.StatusCode}, anthropicError(response, body)
	case err != nil:
		return completion{}, err
	case !gjson.ValidBytes(body):
		return completion{}, errors.New("anthropic: the reply is not JSON")
	}
	message := gjson.ParseBytes(body)
	reply := completion{inputTokens: message.Get("usage.input_tokens").Int(), outputTokens: message.Get("usage.output_tokens").Int()}
	for _, text := range message.Get("content.#.text").Array() {
		reply.text += text.Str
	}
	return reply, nil
}

// anthropicError describes a refused request, with the details that identify it to the provider's support.
func anthropicError(response *http.Response, body []byte) error {
	field := func(path string) string { return gjson.GetBytes(body, path).Str }
	details := slices.DeleteFunc([]string{
		"error_code: " + field("error.details.error_code"),
		"request_id: " + cmp.Or(response.Header.Get("Request-Id"), field("request_id")),
		"path: " + response.Request.URL.EscapedPath(),
		"type: " + field("error.type"),
	}, func(detail string) bool { return strings.HasSuffix(detail, ": ") })
	text := cmp.Or(field("error.message"), string(body), "status code (no body)")
	return fmt.Errorf("anthropic: %d %s (%s)", response.StatusCode, text, strings.Join(details, ", "))
}

func completeOpenAI(ctx context.Context, m *Model, prompt string) (reply completion, err error) {
	settings := openai.DefaultConfig(m.key)
	settings.BaseURL, settings.HTTPClient = m.base.String(), m.client
	request := openai.ChatCompletionRequest{
		Model: m.Name, Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: prompt}},
	}
	if m.provider.name == "openai" {
		request.MaxCompletionTokens = maxReplyTokens
	} else {
		request.MaxTokens = maxReplyTokens //nolint:staticcheck // the routers document only this name
	}
	answer, err := openai.NewClientWithConfig(settings).CreateChatCompletion(ctx, request)
	if refusal, ok := errors.AsType[*openai.APIError](err); ok {
		reply.status = refusal.HTTPStatusCode
	} else if refusal, ok := errors.AsType[*openai.RequestError](err); ok {
		reply.status = refusal.HTTPStatusCode
	}
	if len(answer.Choices) > 0 {
		reply.text = answer.Choices[0].Message.Content
	}
	reply.inputTokens, reply.outputTokens = int64(answer.Usage.PromptTokens), int64(answer.Usage.CompletionTokens)
	return reply, err
}
