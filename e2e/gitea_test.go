//go:build heavy

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"os/user"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
	"ralph/orchestrator/autopilot"
)

const giteaSettings = `RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
PROTOCOL = http+unix
HTTP_ADDR = %s
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = error
`

// startGitea runs a real Gitea, with the repository team/app, behind a proxy that shows answered each answer before it passes it on.
func startGitea(p *testutil.Project, answered func(*http.Response) error) (client *gitea.Client, address, token string) {
	t := p.T
	testutil.Need(t, "gitea")
	socket := p.Base + "/gitea.sock"
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "gitea"})
	proxy.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }}
	proxy.ModifyResponse, proxy.ErrorHandler = answered, func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	me, err := user.Current()
	require.NoError(t, err)
	p.Write("../gitea/custom/conf/app.ini", fmt.Sprintf(giteaSettings, me.Username, socket, server.URL))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "gitea", args...)
		cmd.Env = append([]string{"GITEA_WORK_DIR=" + p.Base + "/gitea", "USER=" + me.Username}, p.Env...)
		return cmd
	}
	var output []byte
	for _, line := range []string{"migrate", "admin user create --username team --email team@example.test --random-password --must-change-password=false --access-token"} {
		output, err = command(strings.Fields(line)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	token = regexp.MustCompile(`[0-9a-f]{40}`).FindString(string(output))
	web := command("web")
	require.NoError(t, web.Start())
	t.Cleanup(func() { _ = web.Wait() })
	require.Eventually(t, func() bool {
		client, err = gitea.NewClient(server.URL, gitea.SetToken(token))
		return err == nil
	}, 5*time.Minute, 100*time.Millisecond)
	_, _, err = client.CreateRepo(gitea.CreateRepoOption{Name: "app", Private: true, DefaultBranch: "main"})
	require.NoError(t, err)
	return client, server.URL + "/team/app.git", token
}

// claudePlays tells from a prompt which role Claude Code has, and what it is to do.
func claudePlays(prompt string) (role string, action scripted.Reply) {
	output := regexp.MustCompile(`/tmp/answer-\w+`).FindString(prompt)
	for _, part := range []struct{ role, sign, answer string }{
		{"analysis", "Choose the one item", pilotChoice}, {"research", " researcher.", "Nothing special."}, {"prd", "Write a product requirements", pilotPRD},
		{"tasks", "into a task list", pilotTasks}, {"review", "You are the reviewer", `{"verdict": "approve", "reason": "fine"}`},
	} {
		if strings.Contains(prompt, part.sign) {
			return part.role, scripted.Write(output, part.answer)
		}
	}
	return "implement", scripted.Bash("echo line >>work.txt")
}

func TestHeavyAutopilotKilledInEachPhaseOpensOnePullRequestOnGitea(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "claude")
	p := testutil.New(t)
	p.Write("../config/ralph/ralph.yml", "") // Reviews are on, as by default.
	// The request that hold names gets no answer, so the run cannot pass that point before it is killed.
	var hold atomic.Value
	hold.Store("")
	held := make(chan struct{}, 100)
	holds := func(point string) bool {
		if hold.Load() == point {
			held <- struct{}{}
		}
		return hold.Load() == point
	}
	client, address, token := startGitea(p, func(answer *http.Response) error {
		if r := answer.Request; r.Method == http.MethodPost && (strings.HasSuffix(r.URL.Path, "/git-receive-pack") && holds("push") || strings.HasSuffix(r.URL.Path, "/pulls") && holds("pull")) {
			// git outlives the ralph that is killed.
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
			return errors.New("the answer is lost")
		}
		return nil
	})
	// A subscription, so that Claude Code reads the report too.
	scriptModelFor(p, "CLAUDE_CODE_OAUTH_TOKEN", func(turn scripted.Turn) scripted.Reply {
		role, action := claudePlays(turn.Prompt)
		if holds(role) {
			return scripted.Hang()
		}
		return scripted.Steps(action, scripted.Say("Done."))(turn)
	})
	p.Config(pilotConfig + "agent: {backend: claude}\n")
	p.Write("reports/monday.md", pilotReport)
	p.Commit()
	p.Git("push", "-q", strings.Replace(address, "//", "//team:"+token+"@", 1), "main")
	p.Git("remote", "add", "origin", address)
	p.Setenv("GITEA_TOKEN", token)
	require.Eventually(t, func() bool {
		repository, _, err := client.GetRepo("team", "app")
		return err == nil && !repository.Empty
	}, 5*time.Minute, 100*time.Millisecond)

	args := []string{"autopilot", "--with-research"}
	for _, kill := range []struct {
		hold, line string
		phase      autopilot.Status
	}{
		{"analysis", "", autopilot.Analyzing}, {"research", "", autopilot.Analyzing}, {"prd", "Branch ralph/", ""}, {"prd", "", autopilot.Planning},
		{"tasks", "", autopilot.Planning}, {"review", "", autopilot.Executing}, {"push", "Verifying the whole branch", ""}, {"pull", "", autopilot.Pushing},
	} {
		hold.Store(kill.hold)
		for len(held) > 0 {
			<-held
		}
		process := p.Command(args...).Begin()
		ended := make(chan testutil.Result, 1)
		go func() { ended <- process.End() }()
		if process.Await(kill.line); kill.line == "" {
			select {
			case <-held:
			case result := <-ended:
				require.FailNow(t, "it ended before "+kill.hold, "%s", result)
			}
			assert.Equal(t, kill.phase, pilotRecord(p).Status)
		}
		require.NoError(t, process.Process.Kill())
		<-ended
		args = []string{"autopilot", "--resume"}
	}
	hold.Store("")
	assert.Contains(t, p.Run(0, args...).Stdout, "Updated the pull request")
	pulls, _, err := client.ListRepoPullRequests("team", "app", gitea.ListPullRequestsOptions{State: gitea.StateAll})
	require.NoError(t, err)
	require.Len(t, pulls, 1)
	assert.Equal(t, "open Ralph: Check the address", string(pulls[0].State)+" "+pulls[0].Title)
	assert.Contains(t, pulls[0].Body, "| T-002: Show the error | done | gates, review |")
	assert.Equal(t, p.Git("rev-parse", pilotBranch), pulls[0].Head.Sha)
	assert.Equal(t, "4", p.Git("rev-list", "--count", "main.."+pilotBranch))

	p.Config(pilotConfig + "pr: {draft: true}\n")
	p.Run(0, "pr")
	pull, _, err := client.EditPullRequest("team", "app", pulls[0].Index, gitea.EditPullRequestOption{State: new(gitea.StateClosed)})
	require.NoError(t, err)
	assert.True(t, pull.Draft)
	p.Git("clean", "-qxdf")
	assert.Contains(t, p.Run(0, "autopilot").Stdout, "Nothing to do")
}
