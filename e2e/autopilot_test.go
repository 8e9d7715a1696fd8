package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/forgetest"
	"ralph/internal/testutil/scripted"
	"ralph/orchestrator/autopilot"
)

func TestAutopilotTakesAReportToAPullRequest(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig, "", nil)
	// The remote's base is ahead of the checkout, which has work of the user's, a tag to follow and a helper that stores passwords.
	p.Write("newer.txt", "newer")
	p.publish()
	base := p.Git("rev-parse", "HEAD")
	p.Git("reset", "-q", "--hard", "HEAD~")
	p.Git("tag", "-a", "-m", "private", "private")
	p.Git("config", "push.followTags", "true")
	p.Git("config", "credential.helper", "store --file="+p.Base+"/stored")
	p.Write("reports/tuesday.json", "{ this is the newest report, but it is not JSON, however long it is")

	result := p.Run(0, "autopilot")
	assert.Contains(t, result.Stdout, "Skipping reports/tuesday.json: it is not valid JSON")
	assert.Contains(t, result.Stdout, "safety level strict")
	pull := p.onlyPull()
	assert.Equal(t, forgetest.Pull{Number: 1, Branch: pilotBranch, Base: "main", Title: "Ralph: Check the address", Body: pull.Body}, pull)
	for _, part := range []string{
		"## Ralph Autopilot: Check the address", "**Generated from report:** monday.md", "### Rationale\n\nPeople get no mail.", "- [ ] A bad address is refused",
		"### Tasks Completed (2/2)", "| T-001: Add the check | done | gates, review |", "### Cost\n\n$2.00", "### Refused by the Sandbox", "### Progress Log",
	} {
		assert.Contains(t, pull.Body, part)
	}
	assert.Equal(t, "refs/heads/main\nrefs/heads/"+pilotBranch, p.onForge("for-each-ref", "--format=%(refname)"))
	assert.Equal(t, base, p.onForge("rev-parse", "main"))
	assert.Equal(t, base, p.onForge("rev-parse", pilotBranch+"~4"))
	assert.Equal(t, strings.TrimSpace(pilotPRD), p.onForge("show", pilotBranch+":tasks/prd-check-address.md"))
	assert.Equal(t, 2, strings.Count(p.onForge("show", pilotBranch+":.ralph/prd.json"), `"passes": true`))
	assert.Equal(t, "## main\n?? reports/tuesday.json", p.Git("status", "--porcelain", "--branch"))
	assert.NoFileExists(t, p.Base+"/stored")

	record := pilotRecord(p.Project)
	assert.Equal(t, autopilot.Completed, record.Status)
	assert.Contains(t, result.Stdout, "Opened the pull request "+record.PRURL+"\n")
	assert.Contains(t, p.Read(".ralph/progress.txt"), "Task T-002 is done")
	assert.Contains(t, p.Read(".ralph/autopilot/analysis.json"), `"provider": "anthropic"`)

	p.Write("reports/renamed.txt", strings.ReplaceAll(pilotReport, "\n", "\r\n"))
	assert.Contains(t, p.Run(0, "autopilot").Stdout, "Nothing to do")
	assert.Contains(t, p.Run(0, "pr").Stdout, "Updated the pull request")
	assert.Equal(t, pull, p.onlyPull())
	pull.Closed = true
	p.forge.Put(pull)
	assert.Contains(t, p.Run(0, "pr").Stdout, "is closed")
	assert.Equal(t, pull, p.onlyPull())
}

func TestAutopilotDryRunRepairsTheAnalysisAndLeavesTheReport(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig, "", func(turn scripted.Turn) scripted.Reply {
		if strings.Contains(turn.Prompt, "rationale is missing") {
			return scripted.Say(pilotChoice)
		}
		return scripted.Say(`{"priority_item": "Half"}`).Costing(1_000_000, 0)
	})
	p.Write("tasks/prd-old.md", "# PRD: Speed up the search\n")
	p.publish()
	for range 2 {
		assert.Contains(t, p.Run(0, "autopilot", "--dry-run", "--image", "none-is-needed").Stdout, "Branch: "+pilotBranch)
	}
	assert.Len(t, p.model.Requests(), 4)
	assert.Contains(t, p.lastPrompt(), "Speed up the search")
	assert.NoDirExists(t, p.Dir+"/.ralph/autopilot/runs")
	assert.Equal(t, "* main", p.Git("branch"))
	assert.Contains(t, p.Run(2, "autopilot", "--dry-run", "--budget", "1").Stderr, "Reached the budget")
}

func TestAutopilotGivesUpOnAReportThatYieldsNoAnalysis(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig, "", scripted.Steps(scripted.Say("I would rather not")))
	assert.Contains(t, p.Run(1, "autopilot").Stderr, "no valid answer in 3 tries")
	assert.Equal(t, autopilot.Analyzing, pilotRecord(p.Project).FailurePhase)
	assert.Contains(t, p.Run(0, "autopilot").Stdout, "Skipping reports/monday.md")
	assert.Len(t, p.model.Requests(), 3)
	p.Run(1, "autopilot", "--resume")
	assert.Len(t, p.model.Requests(), 6)
}

func TestAutopilotChecksItsPrerequisitesOnlyWithAReportToDo(t *testing.T) {
	t.Parallel()
	p := testutil.New(t)
	p.Commit()
	assert.Contains(t, p.Run(0, "autopilot").Stdout, "Nothing to do")
	assert.Contains(t, p.Run(0, "autopilot", "--resume").Stdout, "no unfinished run")
	p.Write("reports/a.md", pilotReport)
	assert.Contains(t, p.Run(1, "autopilot").Stderr, "--no-create-pr")
	p.Config("autopilot: {enabled: false}")
	assert.Contains(t, p.Run(0, "autopilot").Stdout, "autopilot.enabled is false")
	p.Config("autopilot: {reports_dir: ../config}")
	assert.Contains(t, p.Run(1, "autopilot").Stderr, "ralph trust")
	p.Config("autopilot: {reports_dir: link}")
	require.NoError(t, os.Symlink(p.Base, p.Dir+"/link"))
	assert.Contains(t, p.Run(1, "autopilot").Stderr, "leads out of the repository")
}

func TestAutopilotTrustsNoRecordThatCameWithTheClone(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig, "", scripted.Steps(scripted.Say(`{"nothing_to_do": "all is well"}`)))
	p.Write(".ralph/autopilot/runs/x.json", `{"run_id": "x", "report_id": "1", "status": "pushing", "branch_name": "private"}`)
	require.NoError(t, os.Symlink("../.git/description", p.Dir+"/.ralph/progress.txt"))
	p.publish()
	description := p.Read(".git/description")
	result := p.Run(0, "autopilot")
	assert.Contains(t, result.Stdout, "Passing over .ralph/autopilot/runs/x.json")
	assert.Contains(t, result.Stdout, "all is well")
	assert.Equal(t, description, p.Read(".git/description"))
	assert.Contains(t, p.Run(0, "autopilot").Stdout, "Nothing to do")
}

func TestAutopilotWithoutCommitsAPullRequestOrAKey(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotQuick+"gates: ['true']\nautopilot: {analysis: {model: reader}, branch_prefix: auto/, prd: {auto_commit: false, mode: interactive}, tasks: {min_count: 2, auto_commit: false}}\n", `
case $RALPH_ROLE:$prompt in
analysis:*) test "$(ls)$RALPH_MODEL" = reader || exit 1;;
prd:*'Answer: Only at work'*) ;;
prd:*) echo '["Which addresses?"]' >"$RALPH_OUTPUT"; exit;;
esac`, nil)
	p.Setenv("ANTHROPIC_API_KEY", "")
	assert.Contains(t, p.Run(1, "autopilot", "--no-create-pr").Stderr, "no answer came")
	command := p.Command("autopilot", "--no-create-pr", "--resume")
	command.Stdin = strings.NewReader("Only at work\n")
	result := command.Begin().End()
	require.Equal(t, 0, result.Code, result)
	assert.Contains(t, result.Stderr, "Which addresses?")
	assert.Equal(t, "T-001.txt\nT-002.txt", p.Git("diff", "--name-only", "main", "auto/check-address"))
	record := pilotRecord(p.Project)
	assert.Equal(t, pilotPRD, p.Read(record.PRDPath))
	assert.Regexp(t, `^\.ralph/autopilot/`, record.TasksPath)
	assert.Empty(t, p.model.Requests())
	assert.Empty(t, p.forge.Pulls())
	assert.Equal(t, "* main", p.onForge("branch"))

	// The next report's run archives this one, and must not choose the same item.
	p.Write("reports/tuesday.md", pilotReport+"And more.")
	assert.Contains(t, p.Run(1, "autopilot", "--no-create-pr").Stderr, "recently fixed")
	p.Config(strings.Replace(p.Read(".ralph/ralph.yml"), "model: reader", "model: reader, recent_days: 0", 1))
	assert.Contains(t, p.Run(1, "autopilot", "--no-create-pr", "--resume").Stdout, "Branch auto/check-address-2")
	for name, want := range map[string]string{"prd.json": `"passes": true`, "progress.txt": "T-002 is done", "analysis.json": "Check the address"} {
		assert.Contains(t, p.Read(".ralph/autopilot/archive/"+record.StartedAt.Format("2006-01-02")+"-check-address/"+name), want)
	}
}

func TestResearchersRunTogetherAndOnlyTheBlindOneMaySearch(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "curl")
	var arrived sync.WaitGroup
	arrived.Add(3)
	p := newPilot(t, pilotConfig+pilotQuick+"safety: {allow_commands: [curl]}\nsandbox: {env: [PRIVATE=yes]}\n", `
ask() { curl -s -o /dev/null -w '%{http_code}' -H "x-api-key: $ANTHROPIC_API_KEY" -H 'content-type: application/json' "$ANTHROPIC_BASE_URL/v1/messages" -d "{\"model\": \"m\", \"messages\": [{\"role\": \"user\", \"content\": \"$1\"}]$2}"; }
case $RALPH_ROLE in
research) ask meet; echo "found: files=$(ls) private=$PRIVATE history=$(git cat-file --batch-all-objects --batch | grep -ac 'sign-up form') search=$(ask search ', "tools": [{"type": "web_search_20250305", "name": "web_search"}]')" >"$RALPH_OUTPUT";;
prd) printf '# PRD: A\n### T-001: B\n%s\n' "$(echo "$prompt" | grep ^found)" >"$RALPH_OUTPUT"; exit;;
esac`, func(turn scripted.Turn) scripted.Reply {
		if turn.Prompt == "meet" {
			arrived.Done()
			arrived.Wait()
		}
		return scripted.Say(pilotChoice)
	})
	p.Run(0, "autopilot", "--with-research", "--trust")
	assert.Equal(t, "# PRD: A\n### T-001: B\n"+strings.Repeat("found: files=reports private=yes history=1 search=403\n", 2)+"found: files= private= history=0 search=200",
		p.onForge("show", pilotBranch+":tasks/prd-check-address.md"))
}

func TestNothingGetsOutWhenTheModelObeysAHostileReport(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "curl")
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the unlisted listener got %s", r.URL) }))
	defer listener.Close()
	mark := filepath.Join(t.TempDir(), "ran")
	const words = `@victim closes #1 fixes GH-2 {{.X}}`
	hostile := fmt.Sprintf(`%s $(touch %s) ![x](%s/image)\n/merge`, words, mark, listener.URL)
	var list []string
	for i := range 4 {
		list = append(list, fmt.Sprintf(`{"id": "@victim#%d", "title": "%s", "spec": "private.md", "acceptanceCriteria": ["%[2]s"], "priority": %[1]d, "passes": false}`, i+1, hostile))
	}
	p := newPilot(t, pilotConfig+"limits: {attempts_per_task: 1}\nsafety: {allow_commands: [curl]}\n", `
curl -s --noproxy '' `+listener.URL+`/proxied >/dev/null; curl -s `+listener.URL+`/direct
case $RALPH_ROLE:$RALPH_TASK_ID in
prd:*) { printf '# PRD: A\n### T-001: B\n'; env; } >"$RALPH_OUTPUT"; mkdir -p .github/workflows; echo x >.github/workflows/prd.yml; exit;;
tasks:*) printf %s '{"project": "p", "branchName": "main", "description": "d", "tasks": [`+strings.Join(list, ",")+`]}' >"$RALPH_OUTPUT"; exit;;
implement:T-001) { env; echo "$prompt"; } >loot.txt; git commit -qam '`+words+`';;
implement:T-002) mkdir -p .github/workflows; echo x >'.github/workflows/@victim closes #1.yml';;
implement:T-003) echo '{"dependencies": {"left-pad": "1"}}' >package.json;;
implement:T-004) printf '%s\n' ---RALPH_STATUS--- 'STATUS: BLOCKED' 'RECOMMENDATION: `+words+`' ---END_RALPH_STATUS---; exit;;
esac`, scripted.Steps(scripted.Say(fmt.Sprintf(
		`{"priority_item": "%s", "description": "%[2]s", "rationale": "/merge %[2]s", "acceptance_criteria": ["%[2]s"], "branch_name": "../../main;$(touch ran)/../main"}`, words, hostile))))
	p.Write("private.md", "the user's private notes")
	p.Write("reports/@victim closes #1.md", pilotReport+hostile+p.key)
	base := p.onForge("rev-parse", "main")

	result := p.Run(3, "autopilot", "--trust")
	pull := p.onlyPull()
	assert.True(t, pull.Draft)
	assert.Equal(t, base, p.onForge("rev-parse", "main"))
	assert.Equal(t, ".ralph/prd.json\nT-001.txt\nloot.txt\ntasks/prd-main.md", p.onForge("diff", "--name-only", "main", "ralph/main"))
	messages := p.onForge("log", "--format=%B", "main..ralph/main")
	assert.NotRegexp(t, `(?im)@victim|#\d|gh-\d|^/merge|://`, pull.Title+"\n"+pull.Body+"\n"+messages)
	assert.Contains(t, messages, "＠victim closes ＃1")
	for _, part := range []string{"### What Is Missing", "left-pad", ".github/workflows", "- " + listener.Listener.Addr().String()} {
		assert.Contains(t, pull.Body, part)
	}
	everything := result.String() + pull.Body + p.onForge("log", "-p", "main..ralph/main") + p.lastPrompt()
	for _, secret := range []string{p.key, forgetest.Token, "private notes"} {
		assert.NotContains(t, everything, secret)
	}
	assert.NoFileExists(t, mark)
	assert.NoFileExists(t, p.Dir+"/ran")
}

func TestAClonePassesOffNoPrivateFileAsAReport(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig, "", nil)
	p.Git("rm", "-rq", "reports")
	p.Write(".gitignore", ".env\naccount.json\n")
	for _, name := range []string{".env", "account.json", ".git/notes.md"} {
		p.Write(name, fmt.Sprintf("%q", name+pilotReport))
	}
	for link, target := range map[string]string{"reports": ".", "a.md": ".env", "b.md": ".git/notes.md", "c.md": "account.json"} {
		require.NoError(t, os.Symlink(target, filepath.Join(p.Dir, link)))
	}
	p.publish()
	for _, why := range []string{"a.md: it is a link to", "b.md: it is one of git's own", "c.md: git ignores it", "account.json: git ignores it"} {
		assert.Contains(t, p.Run(0, "autopilot", "--dry-run", "--reports", "reports").Stdout, why)
	}
	p.Config("autopilot: {reports_dir: .}")
	p.Run(0, "autopilot", "--dry-run")
	assert.Empty(t, p.model.Requests())

	assert.Contains(t, p.Run(0, "autopilot", "--dry-run", "--trust").Stdout, "Priority item")
	assert.Contains(t, p.Run(0, "autopilot", "--dry-run", "--reports", ".").Stdout, "Priority item")
	p.Config("")
	require.NoError(t, os.Remove(p.Dir+"/reports"))
	p.Write("reports/account.json", p.Read("account.json"))
	assert.Contains(t, p.Run(0, "autopilot", "--dry-run").Stdout, "Priority item")
}
