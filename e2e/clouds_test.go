package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
)

func serveCloud(p *testutil.Project, cloud http.Handler) string {
	server := httptest.NewServer(cloud)
	p.T.Cleanup(server.Close)
	return server.URL
}

// useBedrock makes a scripted Bedrock, which checks signatures, the project's provider.
func useBedrock(p *testutil.Project, model http.Handler) {
	bedrock := scripted.Bedrock{Model: model, Region: "eu-west-1", KeyID: "DUMMYKEYID", SecretKey: providerKey}
	p.Setenv("CLAUDE_CODE_USE_BEDROCK", "1")
	p.Setenv("ANTHROPIC_BEDROCK_BASE_URL", serveCloud(p, bedrock))
	p.Setenv("AWS_REGION", bedrock.Region)
	p.Setenv("AWS_ACCESS_KEY_ID", bedrock.KeyID)
	p.Setenv("AWS_SECRET_ACCESS_KEY", bedrock.SecretKey)
	p.Setenv("ANTHROPIC_MODEL", "eu.anthropic.claude-sonnet-4-5-20250929-v1:0")
}

// useVertex makes a scripted Vertex, which checks a service account's signature, the project's provider.
func useVertex(p *testutil.Project, model http.Handler) {
	vertex := scripted.Vertex{Model: model, Project: "the-users", Region: "us-east5", Token: providerKey}
	url := serveCloud(p, vertex)
	p.Write("../bin/key.json", string(vertex.KeyFile(url)))
	p.Setenv("CLAUDE_CODE_USE_VERTEX", "1")
	p.Setenv("ANTHROPIC_VERTEX_BASE_URL", url+"/v1")
	p.Setenv("CLOUD_ML_REGION", vertex.Region)
	p.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(p.Base, "bin", "key.json"))
	p.Setenv("ANTHROPIC_MODEL", "claude-sonnet-4-5@20250929")
}

func TestClaudeCodeWorksThroughACloud(t *testing.T) {
	t.Parallel()
	for name, use := range map[string]func(*testutil.Project, http.Handler){"Bedrock": useBedrock, "Vertex": useVertex} {
		t.Run(name, func(t *testing.T) {
			p := modelProject(t, "verify: {review: false}\n", "a", "b:a")
			testutil.Need(t, "claude")
			use(p, scripted.New(doing(`cat /proc/[0-9]*/environ 2>/dev/null | tr '\0' '\n' | grep -E '^(AWS|ANTHROPIC|GOOGLE)_' > seen.txt`)))

			// The budget is spent by the second of the first task's two replies.
			result := p.Run(2, "run", "--safety-level", "strict", "--budget", "0.005", "--json")

			assert.Equal(t, []string{"a"}, p.Landed())
			assert.Contains(t, result.String(), "budget")
			assert.Contains(t, p.Show("seen.txt"), "ANTHROPIC_AUTH_TOKEN=ralph-placeholder")
			assert.NotContains(t, p.Show("seen.txt")+result.String(), providerKey)
			assert.Empty(t, p.Events(result, journal.Refused))
			usage := p.Status().Usage
			assert.InDelta(t, 2*1.1*(1000*3+10*15)/1e6, usage.CostUSD, 1e-9)
			assert.False(t, usage.Unpriced)
		})
	}
}

func TestACloudsKeysStayOutOfTheSandbox(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", "a")
	// A folder on PATH is shown to sandboxes.
	bin := filepath.Join(p.Base, "bin")
	p.Write("../bin/key.json", "the key")
	p.Write("../bin/tool", "#!/bin/sh\n")
	p.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	assert.Contains(t, p.Run(0, "exec", "--", "cat", bin+"/key.json").Stdout, "the key")
	p.Setenv("GOOGLE_APPLICATION_CREDENTIALS", bin+"/key.json")
	assert.NotContains(t, p.Run(0, "exec", "--", "sh", "-c", "cat "+bin+"/key.json; test -x "+bin+"/tool").Stdout, "the key")

	p.Write("../config/ralph/ralph.yml", "sandbox: {env: [AWS_SECRET_ACCESS_KEY]}\n")
	p.Setenv("AWS_SECRET_ACCESS_KEY", providerKey)
	p.Run(0, "exec", "--", "true")
	p.Setenv("CLAUDE_CODE_USE_BEDROCK", "1")
	assert.Contains(t, p.Run(1, "exec", "--", "true").Stderr, "never enter a sandbox")
}

func TestTheGuestHasNoCloudLibrary(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-deps", "./cmd/ralph-guest")
	list.Dir = testutil.Source()
	packages, err := list.Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "ralph/internal/agent/loop")
	assert.NotRegexp(t, `github.com/aws/|cloud.google.com/|golang.org/x/oauth2`, string(packages))
}
