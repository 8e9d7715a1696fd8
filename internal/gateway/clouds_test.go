package gateway

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"ralph/internal/testutil/scripted"
)

const (
	awsSecret, awsSession = "dummy-secret-0123456789", "dummy-session-0123456789"
	googleToken           = "dummy-access-token-0123456789"
	cloudHello            = `{"stream":true,"messages":[{"role":"user","content":"hello"}]}`
	bedrockPath           = "/bedrock/model/global.anthropic.claude-sonnet-4-6/invoke-with-response-stream"
	vertexRoot            = "/vertex/v1/projects/" + Placeholder + "/locations/global"
	vertexPath            = vertexRoot + "/publishers/anthropic/models/claude-sonnet-4-6:streamRawPredict"
)

var claudeNeeds = Needs{Provider: Anthropic, Clouds: true}

// cloudGateway gives the clouds' libraries, which read the process's environment, an empty home and only those variables. They can dial
// nothing but loopback, and ask no metadata address.
func cloudGateway(t *testing.T, opts Options, env ...string) *Gateway {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "GOOGLE_") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	env = append([]string{
		"HOME=" + home, "AWS_CONFIG_FILE=" + home + "/none", "AWS_SHARED_CREDENTIALS_FILE=" + home + "/none",
		"AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=" + strings.TrimPrefix(serve(t, http.NotFoundHandler()), "http://"),
	}, env...)
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	opts.Getenv = environment(env...)
	opts.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			return nil, fmt.Errorf("the test does not let %s be dialled", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return newGateway(t, opts)
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func costlyModel() *scripted.Server {
	return scripted.New(scripted.Steps(scripted.Say("hello").Costing(100_000, 10_000)))
}

func bedrockFor(model http.Handler) scripted.Bedrock {
	return scripted.Bedrock{Model: model, Region: "eu-west-1", KeyID: "DUMMYKEYID", SecretKey: awsSecret, SessionToken: awsSession}
}

func bedrockEnv(t *testing.T, server http.Handler, more ...string) []string {
	return append([]string{
		"CLAUDE_CODE_USE_BEDROCK=1", "ANTHROPIC_BEDROCK_BASE_URL=" + serve(t, server), "AWS_REGION=eu-west-1",
		"AWS_ACCESS_KEY_ID=DUMMYKEYID", "AWS_SECRET_ACCESS_KEY=" + awsSecret, "AWS_SESSION_TOKEN=" + awsSession,
	}, more...)
}

func cloudSandbox(t *testing.T, opts Options, env ...string) *sandbox {
	g := cloudGateway(t, opts, env...)
	_, err := g.Check(claudeNeeds)
	require.NoError(t, err)
	return openSandbox(t, g, Access{Model: &claudeNeeds})
}

func TestBedrockRequestsAreSignedAndMetered(t *testing.T) {
	for path, cost := range map[string]float64{
		bedrockPath: 0.45,
		"/bedrock/model/eu.anthropic.claude-haiku-4-5-20251001-v1:0/invoke":                                               0.15 * regionalFactor,
		"/bedrock/model/arn:aws:bedrock:eu-west-1:123456789012:inference-profile%2Feu.anthropic.claude-sonnet-4-6/invoke": 0.45 * regionalFactor,
	} {
		model := costlyModel()
		env := bedrockEnv(t, bedrockFor(model), "ANTHROPIC_CUSTOM_HEADERS=X-Amzn-Bedrock-Trace: ENABLED")
		s := cloudSandbox(t, Options{BudgetUSD: 0.1}, env...)

		got := s.post(path, cloudHello)
		require.Equal(t, http.StatusOK, got.status, got.body)
		assert.Equal(t, http.StatusPaymentRequired, s.post(path, cloudHello).status)

		assert.Equal(t, "ENABLED", model.Requests()[0].Header.Get("X-Amzn-Bedrock-Trace"))
		assert.NotContains(t, strings.Join(s.Env(), " "), "dummy")
		usage := s.Close().Usage
		assert.InDelta(t, cost, usage.CostUSD, 1e-9, path)
		assert.False(t, usage.Unpriced, path)
	}
}

func TestAProfilesWrongKeyStopsTheRunAndIsRedacted(t *testing.T) {
	for secret, status := range map[string]int{awsSecret: http.StatusOK, "another-secret": http.StatusForbidden} {
		profile := "[profile work]\nregion=eu-west-1\naws_access_key_id=DUMMYKEYID\naws_secret_access_key=" + secret +
			"\naws_session_token=" + awsSession
		s := cloudSandbox(t, Options{}, "CLAUDE_CODE_USE_BEDROCK=1", "ANTHROPIC_BEDROCK_BASE_URL="+serve(t, bedrockFor(costlyModel())),
			"AWS_PROFILE=work", "AWS_CONFIG_FILE="+tempFile(t, profile))

		got := s.post(bedrockPath, cloudHello)

		require.Equal(t, status, got.status)
		if status != http.StatusOK {
			assert.Contains(t, got.body, "x-amz-security-token:[redacted]")
			fault := s.Close().Fault
			assert.Equal(t, FaultKey, fault.Kind)
			assert.Contains(t, fault.Message, "aws sso login")
		}
	}
}

func TestBedrockTakesABearerToken(t *testing.T) {
	for _, env := range [][]string{
		{"AWS_BEARER_TOKEN_BEDROCK=" + realKey}, {"CLAUDE_CODE_SKIP_BEDROCK_AUTH=1", "ANTHROPIC_AUTH_TOKEN=" + realKey},
	} {
		var seen record[string]
		s := cloudSandbox(t, Options{}, bedrockEnv(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			seen.add(r.Header.Get("Authorization"))
		}), env...)...)
		s.post(bedrockPath, cloudHello)
		assert.Equal(t, []string{"Bearer " + realKey}, seen.all())
	}
}

func frames(all ...[]byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		_, _ = w.Write(slices.Concat(all...))
	}
}

func TestBedrocksErrors(t *testing.T) {
	exception := func(name string) http.HandlerFunc {
		return frames(scripted.Frame("exception", name, []byte(`{"message":"Scripted."}`)))
	}
	for want, reply := range map[FaultKind]http.HandlerFunc{
		FaultLimit:   exception("throttlingException"),
		FaultPassing: exception("modelStreamErrorException"),
		FaultKey:     failing(400, `{"message":"The provided model identifier is invalid."}`),
	} {
		s := cloudSandbox(t, Options{}, bedrockEnv(t, reply)...)
		s.post(bedrockPath, cloudHello)
		report := s.Close()
		require.NotNil(t, report.Fault, want)
		assert.Equal(t, want, report.Fault.Kind)
		assert.Zero(t, report.Usage)
	}
}

func TestADamagedBedrockStreamIsNotFree(t *testing.T) {
	s := cloudSandbox(t, Options{}, bedrockEnv(t, frames([]byte(strings.Repeat("x", 3000))))...)
	s.post(bedrockPath, cloudHello)
	usage := s.Close().Usage
	assert.EqualValues(t, 1000, usage.OutputTokens)
	assert.True(t, usage.Unpriced)
}

func TestFramesMayBeSplitAnywhere(t *testing.T) {
	frame := scripted.Frame("event", "chunk", []byte(`{"bytes":"eyJhIjoxfQ=="}`))
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 5).Draw(t, "frames")
		var reader frameReader
		var events []string
		for piece := range slices.Chunk(slices.Repeat(frame, count), rapid.IntRange(1, 3*len(frame)).Draw(t, "size")) {
			reader.write(piece, func(event gjson.Result) { events = append(events, event.Raw) })
		}
		require.Equal(t, slices.Repeat([]string{`{"a":1}`}, count), events)
	})
}

func FuzzFrames(f *testing.F) {
	f.Add(scripted.Frame("exception", "throttlingException", []byte(`{"message":"m"}`)))
	f.Add(make([]byte, 20))
	f.Fuzz(func(t *testing.T, data []byte) {
		const smallestFrame = 16
		var reader frameReader
		events := 0
		reader.write(data, func(gjson.Result) { events++ })
		assert.LessOrEqual(t, events*smallestFrame+len(reader.pending)+reader.skipped, len(data))
	})
}

func vertexEnv(t *testing.T, vertex scripted.Vertex, server http.Handler) []string {
	url := serve(t, server)
	return []string{
		"CLAUDE_CODE_USE_VERTEX=1", "ANTHROPIC_VERTEX_BASE_URL=" + url + "/v1", "CLOUD_ML_REGION=global",
		"GOOGLE_APPLICATION_CREDENTIALS=" + tempFile(t, string(vertex.KeyFile(url))),
	}
}

func TestVertexRequestsGetATokenAndAreMetered(t *testing.T) {
	model := scripted.New(scripted.Steps(scripted.Say("the token is "+googleToken).Costing(100_000, 10_000)))
	vertex := scripted.Vertex{Model: model, Project: "the-users", Region: "global", Token: googleToken}
	s := cloudSandbox(t, Options{}, vertexEnv(t, vertex, vertex)...)

	got := s.post(vertexPath, cloudHello)

	assert.Contains(t, got.body, "the token is [redacted]")
	assert.InDelta(t, 0.45, s.Close().Usage.CostUSD, 1e-9)
}

func TestALoginThatFailsDuringARun(t *testing.T) {
	for status, want := range map[int]FaultKind{http.StatusBadRequest: FaultKey, http.StatusServiceUnavailable: FaultPassing} {
		var asked atomic.Int32
		env := vertexEnv(t, scripted.Vertex{Project: "p"}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) == 1 {
				whole(`{"access_token":"expires-at-once","expires_in":1}`)(w, r)
			} else {
				failing(status, `{"error":"scripted"}`)(w, r)
			}
		}))
		s := cloudSandbox(t, Options{}, env...)
		s.post(vertexPath, cloudHello)
		report := s.Close()
		assert.Equal(t, want, report.Fault.Kind)
		assert.Contains(t, report.Fault.Message, "gcloud auth application-default login")
		assert.Zero(t, report.Usage)
	}
}

func TestACloudsOtherServicesAreOutOfReach(t *testing.T) {
	model := costlyModel()
	vertex := scripted.Vertex{Model: model, Project: "the-users", Region: "global", Token: googleToken}
	for allowed, tc := range map[string]struct{ env, refused []string }{
		bedrockPath: {bedrockEnv(t, bedrockFor(model)), []string{
			"/bedrock/model/amazon.nova-canvas-v1:0/invoke", "/bedrock/async-invoke", "/bedrock/model/anthropic.claude-x%2F..%2Fa/invoke",
			"/bedrock/model/arn:aws:bedrock:eu-west-1:123456789012:prompt%2FP/invoke",
		}},
		vertexPath: {vertexEnv(t, vertex, vertex), []string{
			strings.Replace(vertexPath, Placeholder, "another", 1), strings.Replace(vertexPath, "global", "us-east5", 1),
			vertexRoot + "/publishers/google/models/gemini-4-neon:rawPredict", vertexRoot + "/batchPredictionJobs",
		}},
	} {
		s := cloudSandbox(t, Options{}, append(tc.env, "ANTHROPIC_API_KEY="+realKey)...)
		for _, path := range append(tc.refused, messagesPath) {
			assert.Contains(t, s.post(path, cloudHello).body, "ralph refused", path)
		}
		assert.Contains(t, s.post(allowed, `{"tools":[{"type":"web_search_20250305"}]}`).body, "ralph refused")
		assert.Equal(t, http.StatusOK, s.post(allowed, cloudHello).status)
	}
	assert.Len(t, model.Requests(), 2)
}

func TestCheckingACloud(t *testing.T) {
	const (
		bedrock = "CLAUDE_CODE_USE_BEDROCK=1 "
		vertex  = "CLAUDE_CODE_USE_VERTEX=true "
		noLogin = vertex + "CLAUDE_CODE_SKIP_VERTEX_AUTH=1 ANTHROPIC_VERTEX_PROJECT_ID=p "
	)
	for env, want := range map[string]string{
		bedrock + "AWS_DEFAULT_REGION=us-west-2 AWS_BEARER_TOKEN_BEDROCK=k": "[bedrock-runtime.us-west-2.amazonaws.com]",
		noLogin + "CLOUD_ML_REGION=global":                                  "[aiplatform.googleapis.com]",
		noLogin + "CLOUD_ML_REGION=eu":                                      "[aiplatform.eu.rep.googleapis.com]",
		noLogin + "CLOUD_ML_REGION=us-east5":                                "[us-east5-aiplatform.googleapis.com]",

		bedrock:                                        "set AWS_REGION",
		bedrock + "AWS_REGION=us-east-1":               "log in to AWS",
		bedrock + "AWS_PROFILE=missing":                "check AWS_PROFILE",
		bedrock + vertex:                               "both set",
		noLogin + "CLOUD_ML_REGION=a.test/":            "set CLOUD_ML_REGION",
		vertex + "CLOUD_ML_REGION=global":              "set ANTHROPIC_VERTEX_PROJECT_ID",
		vertex + "CLOUD_ML_REGION=eu GCLOUD_PROJECT=p": "log in to Google Cloud",
		vertex + "CLOUD_ML_REGION=eu GOOGLE_APPLICATION_CREDENTIALS=/missing": "/missing",
	} {
		t.Run(env, func(t *testing.T) {
			hosts, err := cloudGateway(t, Options{}, strings.Fields(env)...).Check(claudeNeeds)
			assert.Contains(t, fmt.Sprint(hosts, err), want)
			assert.NotErrorIs(t, err, ErrNoKey, "no other provider may be chosen in its place")
		})
	}
	_, err := cloudGateway(t, Options{}, "CLAUDE_CODE_USE_BEDROCK=1", "ANTHROPIC_API_KEY=k").Check(Needs{Provider: Anthropic})
	assert.ErrorContains(t, err, "use the claude backend")
}
