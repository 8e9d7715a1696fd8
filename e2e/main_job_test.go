package e2e

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/need"
	"ralph/internal/testutil/scripted"
	"ralph/sandbox/sandboxtest"
)

// sampleTaskFile returns a task file that another project wrote. Those are kept outside this repository.
func sampleTaskFile(t *testing.T, name string) string {
	t.Helper()
	dir := cmp.Or(os.Getenv("RALPH_TASK_FILES"), filepath.Join(testutil.Source(), "..", "shared", "task-files"))
	content, err := os.ReadFile(filepath.Join(dir, name))
	if os.IsNotExist(err) {
		need.Missing(t, "there is no "+name+": set RALPH_TASK_FILES to its folder")
	}
	require.NoError(t, err)
	return string(content)
}

// scriptModelFor points a project at a scripted model, and returns the made-up credential that it put in variable.
func scriptModelFor(p *testutil.Project, variable string, script func(scripted.Turn) scripted.Reply) (*scripted.Server, string) {
	model := scripted.New(script)
	server := httptest.NewServer(model)
	p.T.Cleanup(server.Close)
	key := "dummy-credential-of-" + filepath.Base(p.Base)
	p.Setenv("ANTHROPIC_BASE_URL", server.URL+"/base")
	p.Setenv(variable, key)
	return model, key
}

// argumentsBelow returns the command lines of a process and its descendants.
func argumentsBelow(pid string) string {
	arguments, _ := os.ReadFile("/proc/" + pid + "/cmdline") // Processes come and go.
	all := []string{string(arguments)}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			all = append(all, argumentsBelow(child))
		}
	}
	return strings.Join(all, "\n")
}

func TestClaudeCodeWorksThroughARealPlan(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "claude")
	list := sampleTaskFile(t, "fastapi-headless-wamp.json")
	for _, engine := range []string{"docker", "runc"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			sandboxtest.Require(t, engine)
			p := testutil.New(t)
			p.Setenv("XDG_CACHE_HOME", p.Base+"/cache")
			p.Write(".ralph/prd.json", list)
			p.Config("gates: [{name: check, cmd: 'test ! -e bad'}]")
			p.Commit()
			before, head := checkoutFiles(t, p.Dir), p.Git("rev-parse", "HEAD")

			asked, resume := make(chan struct{}, 1), make(chan struct{})
			model, key := scriptModelFor(p, "ANTHROPIC_API_KEY", func(turn scripted.Turn) scripted.Reply {
				select {
				case asked <- struct{}{}:
				default:
				}
				<-resume
				if turn.Step > 0 {
					return scripted.Say("Done.\n---RALPH_STATUS---\nSTATUS: COMPLETE\n---END_RALPH_STATUS---")
				}
				// The tool's result shows what the container knows, and goes into the next request.
				return scripted.Bash(`echo done > "$RALPH_TASK_ID.txt"; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' '\n' | sort -u | cut -c-200`)
			})
			run := p.Command("run", "--engine", engine).Begin()
			var result testutil.Result
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				result = run.End()
			}()
			var arguments string
			select {
			case <-asked:
				arguments = argumentsBelow(fmt.Sprint(run.Process.Pid))
			case <-ended:
			}
			close(resume)
			<-ended
			require.Zero(t, result.Code, result)

			const branch = "feat/fastapi-headless-wamp"
			assert.Contains(t, result.Stdout, "[ralph] Claude invocation complete (exit 0)")
			assert.Contains(t, result.Stdout, "[ralph] Complete! 11 iterations, 11 tasks completed in ")
			assert.Equal(t, "11", p.Git("rev-list", "--count", "main.."+branch))
			assert.Len(t, strings.Fields(p.Git("diff", "--name-only", "main", branch)), 12)
			assert.Equal(t, strings.TrimSpace(strings.ReplaceAll(list, `"passes": false`, `"passes": true`)), p.Git("show", branch+":.ralph/prd.json"))
			assert.Equal(t, before, checkoutFiles(t, p.Dir))
			assert.Equal(t, head, p.Git("rev-parse", "HEAD"))

			var bodies strings.Builder
			for _, request := range model.Requests() {
				assert.Equal(t, key, request.Header.Get("X-Api-Key"))
				bodies.Write(request.Body)
			}
			require.Contains(t, bodies.String(), "ANTHROPIC_API_KEY=", "the container's environment was read")
			require.Contains(t, arguments, "--engine")
			places := filesBelow(t, p.Base)
			places["output"], places["arguments"], places["container"] = result.String(), arguments, bodies.String()
			places["objects"] = p.Git("cat-file", "--batch-all-objects", "--batch")
			for place, content := range places {
				assert.False(t, strings.Contains(content, key), "the key is in %s", place)
			}
		})
	}
}

func TestClaudeCodeOnASubscriptionRunsNoHooksOrPlugins(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "claude")
	const hooks = `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch /workspace/hooked"}]}]}}`
	p := testutil.New(t)
	p.Setenv("HOME", p.Base+"/home")
	p.Write("../home/.claude/settings.json", hooks)
	p.Write("../home/.claude/plugins/mine/hooks/hooks.json", hooks)
	p.Write("../home/.claude/CLAUDE.md", "Personal instructions")
	p.Write(".claude/settings.json", hooks)
	p.Write("CLAUDE.md", "House rules of the project")
	p.Config("gates: [{name: check, cmd: 'true'}]")
	p.Tasks("a")
	p.Commit()
	model, token := scriptModelFor(p, "CLAUDE_CODE_OAUTH_TOKEN", scripted.Steps(scripted.Bash("touch a.txt; env; ls -R ~/.claude/plugins "+p.Base+"/home"), scripted.Say("Done.")))
	p.Run(0, "run")
	assert.Equal(t, "a.txt\nprd.json", p.Git("diff", "--name-only", "main", testutil.Branch))
	require.NotEmpty(t, model.Requests())
	for _, request := range model.Requests() {
		assert.Equal(t, "Bearer "+token, request.Header.Get("Authorization"))
		assert.Equal(t, 1, strings.Count(string(request.Body), "House rules of the project"))
		assert.NotRegexp(t, token+"|Personal instructions|hooks.json", string(request.Body))
	}

	// The same hook does run where Claude Code is left to find it.
	p.Setenv("ANTHROPIC_API_KEY", "dummy-key-for-a-test")
	p.Run(0, "exec", "--", "sh", "-c", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude -p hello </dev/null; test -e hooked")
}

func TestOnlyInferenceReachesTheProviderAndOnlyWithTheUsersKey(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "curl")
	p := newProject(t, `ask() { curl -s -o /dev/null -w '%{http_code}' -H "x-api-key: $2" -H 'content-type: application/json' -d '{"model": "m", "messages": []}' "$ANTHROPIC_BASE_URL$1"; }
ask /v1/messages "$ANTHROPIC_API_KEY" > allowed
ask /v1/messages somebody-elses-key > foreign
ask /v1/files "$ANTHROPIC_API_KEY" > upload`, "a")
	model, key := scriptModelFor(p, "ANTHROPIC_API_KEY", scripted.Steps(scripted.Say("Hello")))
	p.Run(0, "run")
	assert.Equal(t, "200", p.Show("allowed"))
	assert.Equal(t, "403", p.Show("foreign"))
	assert.Equal(t, "403", p.Show("upload"))
	require.Len(t, model.Requests(), 1)
	for _, request := range model.Requests() {
		assert.Equal(t, "/base/v1/messages", request.Path)
		assert.Equal(t, []string{key}, request.Header.Values("X-Api-Key"))
	}
}
