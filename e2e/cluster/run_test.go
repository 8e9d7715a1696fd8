//go:build heavy

package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/forgetest"
	"ralph/sandbox/sandboxtest"
)

// debianLike has the shell and the utilities of the usual images, where the conformance suite has BusyBox's.
func debianLike(t testing.TB, more ...string) string {
	return sandboxtest.HostLikeImage(t, append(more, "sh", "cat", "head", "timeout", "sleep", "gzip", "sha256sum", sandboxtest.GitPrograms(t)+"/git-daemon")...)
}

// project is a repository whose ralph.yml chooses this namespace. Its commands need --trust.
func (s *space) project(image, kubernetes, agent string, tasks ...string) *testutil.Project {
	p := testutil.New(s.t)
	p.Setenv("KUBECONFIG", s.kubeconfig)
	p.Agent(agent)
	p.Config(fmt.Sprintf("sandbox: {engine: kubernetes, image: %q, kubernetes: {%s}}\ngates: ['test ! -e bad']\n", image, kubernetes))
	p.Tasks(tasks...)
	p.Commit()
	return p
}

func (s *space) names(kind string, args ...string) []string {
	return strings.Fields(s.kubectl(append([]string{"get", kind, "--output", "jsonpath={.items[*].metadata.name}"}, args...)...))
}

// awaitNoPods waits for the records of pods that have been deleted to go.
func (s *space) awaitNoPods(selector string) {
	s.kubectl("wait", "--for=delete", "pods", "--selector", selector, "--timeout", "2m")
}

func TestHeavyTwentyTasksLandWhilePodsAreDeleted(t *testing.T) {
	t.Parallel()
	s := newSpace(t, "chaos")
	s.closeSandboxes("reject")
	s.provideVolumes(10)
	var tasks []string
	for i := range 20 {
		tasks = append(tasks, fmt.Sprintf("t%02d", i))
	}
	p := s.project(debianLike(t), "storage_class: chaos", `sleep 1; echo "$RALPH_ATTEMPT" >"$RALPH_TASK_ID.txt"`, tasks...)
	run := p.Command("run", "--trust", "--json", "--parallel", "4", "--safety-level", "strict").Begin()
	run.Await(`"agent_started"`)

	// A limit on deletions lets the run end on a machine of any speed. Every other one gives no grace.
	const deletions = 12
	ctx, stop := context.WithCancel(t.Context())
	var deleting sync.WaitGroup
	deleted := 0
	deleting.Go(func() {
		for ; deleted < deletions && ctx.Err() == nil; time.Sleep(mathrand.N(5 * time.Second)) {
			listed, _ := s.command("get", "pods", "--output", "name").Output()
			if pods := strings.Fields(string(listed)); len(pods) > 0 {
				if s.command("delete", pods[mathrand.N(len(pods))], "--wait=false", fmt.Sprint("--force=", deleted%2 == 0)).Run() == nil {
					deleted++
				}
			}
		}
	})
	result := run.End()
	stop()
	deleting.Wait()

	require.Zero(t, result.Code, "%s", result)
	assert.ElementsMatch(t, tasks, p.Landed())
	for _, task := range tasks {
		assert.Equal(t, "1", p.Show(task+".txt"), "the attempt that did %s", task)
	}
	assert.Len(t, p.Events(result, journal.IterationStarted), len(tasks))
	assert.Positive(t, deleted)
	t.Logf("%d pods were deleted, and %d steps tried again", deleted, len(p.Events(result, journal.Retrying)))

	s.awaitNoPods("ralph.role")
	assert.NotEmpty(t, s.names("persistentvolumeclaims"))
	locked := p.Command("clean")
	locked.Env = append(slices.Clone(p.Env), "KUBECONFIG="+os.DevNull)
	assert.Contains(t, locked.Begin().End().Stderr, "may have pods and claims on a cluster")
	p.Run(0, "clean")
	assert.Empty(t, s.names("persistentvolumeclaims"))
}

func TestHeavyAnOpenNetworkIsRefusedButAtMinimal(t *testing.T) {
	t.Parallel()
	s := newSpace(t, "open")
	secret := "secret-" + rand.Text()
	p := s.project(sandboxtest.GitImage(t), "", `cat code.txt; cat code.txt >&2; echo "$RALPH_ATTEMPT" >attempt; sleep 3`, "a")
	p.Write("code.txt", secret+"\n")
	p.Commit()

	refused := p.Run(1, "run", "--trust")
	assert.Contains(t, refused.Stderr, "the moderate safety level needs a closed network, but a sandbox reached another pod")
	assert.Contains(t, refused.Stderr, "does not enforce NetworkPolicy")
	assert.NotContains(t, refused.Stdout, "Iteration")
	assert.Equal(t, []string{"ralph-probe", "ralph-sandbox"}, s.names("networkpolicies"))

	run := p.Command("run", "--trust", "--json", "--safety-level", "minimal").Begin()
	run.Await(`"agent_started"`)
	s.assertUnlogged(secret)
	s.kubectl("delete", "pods", "--all", "--wait=false")
	result := run.End()
	require.Zero(t, result.Code, "%s", result)
	assert.Contains(t, result.Stdout, "Network isolation is not in force")
	assert.Equal(t, "1", p.Show("attempt"))
	s.awaitNoPods("ralph.role")
}

// assertUnlogged looks for text in all that the cluster keeps of this namespace's pods, which must have printed nothing at all.
func (s *space) assertUnlogged(text string) {
	assert.NotContains(s.t, s.kubectl("get", "pods", "--output", "yaml"), text)
	logs := 0
	folders, _ := filepath.Glob("/var/log/pods/" + s.name + "_*")
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			if content, err := os.ReadFile(path); err == nil {
				logs++
				assert.Empty(s.t, string(content), path)
			}
			return nil
		})
	}
	assert.GreaterOrEqual(s.t, logs, 2, "the node's log files")
}

func TestHeavyTheCronJobOpensAPullRequest(t *testing.T) {
	t.Parallel()
	s := newSpace(t, "nightly")
	s.closeSandboxes("reject")
	p := testutil.New(t)
	p.Write("reports/monday.md", "# Monday\nThe sign-up form accepts any text as an address, and people get no mail.\n")
	const agent = `case $RALPH_ROLE in
analysis) echo '{"priority_item": "Check it", "description": "d", "rationale": "r", "acceptance_criteria": ["c"], "branch_name": "check"}' ;;
prd) printf '# PRD: Check it\n\n### T-001: Add the check\n' ;;
tasks) echo '{"project": "app", "branchName": "ralph/check", "description": "d", "tasks": [{"id": "a", "title": "Add the check", "acceptanceCriteria": ["c"], "priority": 1, "passes": false}]}' ;;
implement) env ;;
esac >"${RALPH_OUTPUT:-environment}"`
	p.Config(fmt.Sprintf("agent: {command: %q}\ngates: ['true']\nverify: {tests: false, review: false}\nautopilot: {tasks: {min_count: 1}}\n", agent))
	p.Commit()
	forges := filepath.Join(p.Base, "forge")
	bare := filepath.Join(forges, forgetest.Repository+".git")
	p.Git("clone", "-q", "--bare", ".", bare)
	listener, err := net.Listen("tcp", nodeAddress+":0")
	require.NoError(t, err)
	forge := forgetest.New(forges)
	server := http.Server{Handler: forge, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()

	address := "http://" + listener.Addr().String()
	s.kubectl("create", "secret", "generic", "ralph", "--from-literal=GH_TOKEN="+forgetest.Token, "--from-literal=GITHUB_SERVER_URL="+address)
	image := debianLike(t, p.Binary, sandboxtest.GitPrograms(t)+"/git-remote-http")
	s.apply(strings.NewReplacer("RALPH-IMAGE", image, "AGENT-IMAGE", image, "ADDRESS-OF-REPOSITORY", address+"/"+forgetest.Repository+".git").
		Replace(s.example("cronjob.yaml")))
	s.kubectl("patch", "cronjob", "ralph-autopilot", "--patch", `{"spec": {"suspend": true}}`) // It may be three o'clock.
	s.kubectl("create", "job", "tonight", "--from", "cronjob/ralph-autopilot")
	s.kubectl("wait", "job/tonight", "--for", "jsonpath={.status.conditions[0].type}", "--timeout", "10m")

	log := s.kubectl("logs", "job/tonight")
	require.Len(t, forge.Pulls(), 1, log)
	assert.False(t, forge.Pulls()[0].Draft)
	assert.Contains(t, log, "safety level strict")
	environment := p.Git("-C", bare, "show", "ralph/check:environment")
	assert.NotContains(t, environment, forgetest.Token)
	assert.NotContains(t, environment, "KUBERNETES")
	s.awaitNoPods("ralph.role")
}

func TestHeavyDoctorFindsEveryLimitInForce(t *testing.T) {
	t.Parallel()
	s := newSpace(t, "doctor")
	s.closeSandboxes("drop")
	p := s.project(debianLike(t, "curl", sandboxtest.GitPrograms(t)+"/git-remote-http"), "", "true", "a")
	assert.Contains(t, p.Run(1, "doctor", "--trust", "--image", "host").Stderr, "ralph image build")
	report := p.Run(0, "doctor", "--trust", "--safety-level", "strict").Stdout
	for _, subject := range []string{"Privileges", "Host files", "Network", "Commands", "Time", "Disk", "CPU", "Processes", "Memory"} {
		assert.Regexp(t, subject+` +in force`, report)
	}
	s.awaitNoPods("ralph.role")
}
