//go:build heavy

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

// succeedIn runs a shell script in dir, with the test's own environment and some more.
func succeedIn(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "GOFLAGS="), env...) // A user has none of the tests' build tags.
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return string(output)
}

type actionStep struct {
	Name, Run string
	Env       map[string]string
}

func actionSteps(t *testing.T) map[string]actionStep {
	var action struct{ Runs struct{ Steps []actionStep } }
	require.NoError(t, yaml.Unmarshal([]byte(manualPage(t, "action.yml")), &action))
	steps := map[string]actionStep{}
	for _, step := range action.Runs.Steps {
		steps[step.Name] = step
	}
	return steps
}

// The parts share one clone of the last commit, and so one compilation.
func TestHeavyInstalledFromAClone(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "goreleaser")
	testutil.Need(t, "dpkg-deb")
	base := testutil.New(t).Base
	require.NoError(t, os.Chmod(base, 0o755))
	source := filepath.Join(base, "source")
	succeedIn(t, base, `git clone -q "file://$FROM" source`, "FROM="+testutil.Source())
	succeedIn(t, base, actionSteps(t)["Build ralph"].Run, "GITHUB_ACTION_PATH="+source, "RUNNER_TEMP="+base)

	t.Run("by make install", func(t *testing.T) { runsAsOrdinaryUser(t, base+"/ralph/bin/ralph") })
	t.Run("by the Action", func(t *testing.T) { actionCarriesOnEachNight(t, source, base) })
	t.Run("by the Action, for autopilot", func(t *testing.T) { actionRemembersAutopilotsReports(t, source, base) })
	t.Run("from the deb", func(t *testing.T) {
		// One platform is enough here. Without -trimpath, what make compiled serves again.
		config := strings.NewReplacer("[amd64, arm64]", "["+runtime.GOARCH+"]", "flags: [-trimpath]", "", "goos: [darwin]", "skip: true", "[deb, rpm]", "[deb]", "[tar.gz]", "[none]")
		require.NoError(t, os.WriteFile(base+"/one.yaml", []byte(config.Replace(manualPage(t, ".goreleaser.yaml"))), 0o644))
		succeedIn(t, source, "goreleaser release --snapshot --config ../one.yaml; dpkg-deb --extract dist/*.deb ../deb", "CGO_ENABLED=0")
		for _, name := range []string{"man/man1/ralph-run.1", "bash-completion/completions/ralph", "zsh/vendor-completions/_ralph", "doc/ralph/install.md"} {
			assert.FileExists(t, base+"/deb/usr/share/"+name)
		}
		runsAsOrdinaryUser(t, base+"/deb/usr/bin/ralph")
	})
}

func runsAsOrdinaryUser(t *testing.T, binary string) {
	sandboxtest.Require(t, "runc")
	p := newProject(t, writesOwnFile, "b:a", "a")
	p.Binary = binary
	p.Write("../home/.profile", "")
	p.Env = append(p.Env, "PATH=/usr/bin:/bin:/usr/sbin:/sbin", "HOME="+p.Base+"/home", "XDG_CACHE_HOME="+p.Base+"/cache", "XDG_RUNTIME_DIR=")
	run := p.Command("run", "--engine", "runc")
	if os.Geteuid() == 0 {
		succeedIn(t, p.Base, "chown -R 501:20 .")
		run.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 501, Gid: 20}}
	}
	result := run.Begin().End()
	require.Zero(t, result.Code, result)
	assert.Equal(t, "b", p.Git("--git-dir=.git", "show", testutil.Branch+":b.txt"))
}

// nightsOfAction returns a function that runs the Action's own step on a fresh clone. Of one night, only the
// folder that the Action caches is left for the next.
func nightsOfAction(t *testing.T, p *pilot, source, temp string) func(args string, code int) (output, summary string) {
	step := actionSteps(t)["Run ralph"]
	return func(args string, code int) (output, summary string) {
		t.Helper()
		succeedIn(t, p.Base, `rm -rf repo repo.ralph-state output summary; git clone -q "$FROM" repo`, "FROM="+p.bare)
		p.Git("remote", "set-url", "origin", p.url)
		job := p.Command()
		job.Path, job.Args = "/bin/bash", []string{"bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run}
		job.Env = append(job.Env, "GITHUB_ACTION_PATH="+source, "RUNNER_TEMP="+temp, "GITHUB_OUTPUT="+p.Base+"/output", "GITHUB_STEP_SUMMARY="+p.Base+"/summary")
		inputs := strings.NewReplacer("${{ inputs.args }}", args, "${{ inputs.timeout-minutes }}", "60")
		for name, value := range step.Env {
			job.Env = append(job.Env, name+"="+inputs.Replace(value))
		}
		result := job.Begin().End()
		require.Equal(t, code, result.Code, result)
		return result.Stdout + p.Read("../output"), p.Read("../summary")
	}
}

func actionRemembersAutopilotsReports(t *testing.T, source, temp string) {
	require.NoError(t, os.RemoveAll(temp+"/ralph-kept"))
	p := newPilot(t, pilotConfig, "", nil)
	night := nightsOfAction(t, p, source, temp)
	_, summary := night("autopilot --no-create-pr", 0)
	assert.Contains(t, summary, "2 of 2 tasks done")
	tip := p.Git("rev-parse", pilotBranch)
	output, _ := night("autopilot --no-create-pr", 0)
	assert.Contains(t, output, "Nothing to do")
	assert.Equal(t, tip, p.Git("rev-parse", pilotBranch))
}

func actionCarriesOnEachNight(t *testing.T, source, temp string) {
	p := newPilot(t, "gates: [{name: check, cmd: test ! -e bad}]\n", "", nil)
	p.Agent(writesOwnFile + `if [ "$RALPH_TASK_ID$RALPH_ATTEMPT" = b1 ]; then touch bad kept; else rm -f bad; fi`)
	p.Tasks("a", "b", "c")
	p.publish()
	night := nightsOfAction(t, p, source, temp)

	output, summary := night("run --max-iterations 2", 0)
	assert.Contains(t, output, "--max-duration 49m")
	assert.Contains(t, output, "exit-code=2\nreport="+temp+"/ralph-report.html")
	assert.Contains(t, summary, "1 of 3 tasks done")

	output, _ = night("run\n--create-pr --max-iterations 1", 0)
	assert.Contains(t, output, "Attempt 2 at task b")
	assert.Contains(t, p.Files(), "kept", "the work of the failed attempt")
	assert.True(t, p.onlyPull().Draft)

	output, summary = night("run --no-such-flag", 1)
	assert.Contains(t, output, "exit-code=1")
	assert.Contains(t, summary, "worked on no task")

	require.NoError(t, os.RemoveAll(temp+"/ralph-kept"))
	output, summary = night("run --create-pr", 0)
	assert.Contains(t, output, "Complete! 1 iterations")
	assert.Contains(t, summary, "3 of 3 tasks done")
	assert.Equal(t, []string{"a", "b", "c"}, p.Landed())
	assert.False(t, p.onlyPull().Draft)
}

func TestHeavyActionlintPassesTheWorkflows(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "actionlint")
	p := testutil.New(t)
	p.Write("ralph/action.yml", manualPage(t, "action.yml"))
	for _, name := range []string{"github-tasks.yml", "github-autopilot.yml"} {
		workflow := manualPage(t, "examples/ci/"+name)
		p.Write(".github/workflows/"+name, workflow)
		// Of an Action that it can read, actionlint checks the inputs and outputs too.
		p.Write(".github/workflows/local-"+name, strings.Replace(workflow, "OWNER/REPOSITORY@COMMIT", "./ralph", 1))
	}
	succeedIn(t, p.Dir, "actionlint")
	assert.Contains(t, succeedIn(t, p.Dir, "sed -i s/state-key/state/ .github/workflows/local-*; ! actionlint"), `input "state" is not defined`)
}
