package e2e

import (
	"encoding/json"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/forgetest"
	"ralph/internal/testutil/scripted"
	"ralph/orchestrator/autopilot"
)

const (
	pilotBranch = "ralph/check-address"
	pilotReport = "# Monday\nThe sign-up form accepts any text as an address, and people get no mail.\n"
	pilotChoice = `{"priority_item": "Check the address", "description": "Refuse bad ones.", "rationale": "People get no mail.", "acceptance_criteria": ["A bad address is refused"], "branch_name": "fix/Check Address"}`
	pilotPRD    = "# PRD: Check the address\n\n### T-001: Add the check\n"
	pilotTasks  = `{"project": "app", "branchName": "main", "description": "d", "tasks": [
{"id": "a", "title": "Add the check", "acceptanceCriteria": ["It works"], "priority": 1, "passes": false},
{"id": "b", "title": "Show the error", "acceptanceCriteria": ["It shows"], "priority": 2, "passes": false}]}`
	pilotConfig = "gates: ['test ! -e bad']\nautopilot:\n  tasks: {min_count: 2}\n"
	// pilotQuick leaves out the test writer and the reviewer.
	pilotQuick = "verify: {tests: false, review: false}\n"
)

// pilotAgent plays every role, after the shell code in first.
func pilotAgent(first string) string {
	answer := func(text string) string { return `printf '%s' '` + text + `' >"$RALPH_OUTPUT";;` + "\n" }
	return "prompt=$(cat)\n" + first + "\ncase $RALPH_ROLE in\nanalysis) " + answer(pilotChoice) + "prd) " + answer(pilotPRD) + "tasks) " + answer(pilotTasks) +
		"review) " + answer(`{"verdict": "approve", "reason": "fine"}`) + "implement) " + writesOwnFile + ";;\nesac\n"
}

// pilot is a project whose remote is on a stand-in forge, with one report.
type pilot struct {
	*testutil.Project
	forge *forgetest.Server
	model *scripted.Server
	key   string
	// bare is the remote's repository, and url its address.
	bare, url string
}

func newPilot(t *testing.T, config, agent string, script func(scripted.Turn) scripted.Reply) *pilot {
	t.Helper()
	p := &pilot{Project: testutil.New(t)}
	if script == nil {
		script = scripted.Steps(scripted.Say(pilotChoice).Costing(1_000_000, 0))
	}
	p.model, p.key = scriptModelFor(p.Project, "ANTHROPIC_API_KEY", script)
	p.ReviewedAgent(pilotAgent(agent))
	p.Config(config)
	p.Write("reports/monday.md", pilotReport)
	p.Commit()

	p.bare, p.forge = filepath.Join(p.Base, "forge", forgetest.Repository+".git"), forgetest.New(filepath.Join(p.Base, "forge"))
	server := httptest.NewServer(p.forge)
	t.Cleanup(server.Close)
	p.url = server.URL + "/" + forgetest.Repository + ".git"
	p.Git("clone", "-q", "--bare", ".", p.bare)
	p.Git("remote", "add", "origin", p.url)
	p.Setenv("GH_ENTERPRISE_TOKEN", forgetest.Token)
	return p
}

// onForge runs git in the remote's repository.
func (p *pilot) onForge(args ...string) string {
	return p.Git(append([]string{"-C", p.bare}, args...)...)
}

// publish commits everything, and pushes it to the base.
func (p *pilot) publish() {
	p.Commit()
	p.Git("push", "-q", p.bare, "HEAD:main")
}

// nextNight moves to a fresh clone, on a machine with none of ralph's state.
func (p *pilot) nextNight(name string) {
	dir := filepath.Join(p.Base, name)
	p.Git("clone", "-q", "--single-branch", p.bare, dir)
	p.Dir = dir
	p.Git("remote", "set-url", "origin", p.url)
	p.Setenv("XDG_STATE_HOME", dir+"-state")
}

func (p *pilot) onlyPull() forgetest.Pull {
	p.T.Helper()
	require.Len(p.T, p.forge.Pulls(), 1)
	return p.forge.Pulls()[0]
}

func (p *pilot) lastPrompt() string {
	requests := p.model.Requests()
	return string(requests[len(requests)-1].Body)
}

// pilotRecord returns the record of the only run.
func pilotRecord(p *testutil.Project) (record autopilot.Record) {
	p.T.Helper()
	names, _ := filepath.Glob(filepath.Join(p.Dir, ".ralph/autopilot/runs/*.json"))
	require.Len(p.T, names, 1)
	require.NoError(p.T, json.Unmarshal([]byte(p.Read(strings.TrimPrefix(names[0], p.Dir))), &record))
	return record
}

// choosesByReport names the item after the report's file.
func choosesByReport(turn scripted.Turn) scripted.Reply {
	before, _, _ := strings.Cut(turn.Prompt, ".md\n")
	name := before[strings.LastIndex(before, "\n")+1:]
	return scripted.Say(strings.Replace(pilotChoice, "Check the address", "Mend "+name, 1))
}
