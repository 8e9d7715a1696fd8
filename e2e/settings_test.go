package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
)

// These tests show that a key has its effect, where no test of a feature sets it.

func TestLimitsComeFromTheFileUnlessAFlagIsGiven(t *testing.T) {
	t.Parallel()
	for limits, tc := range map[string]struct{ reached, flag string }{
		"max_iterations: 1":                    {"maximum of 1 iteration", "--max-iterations=9"},
		"calls_per_hour: 1, max_duration: 30m": {"limit of 1 call an hour", "--calls=9"},
		"max_duration: 1ms":                    {"maximum duration of 1ms", "--max-duration=1h"},
		"budget_usd: 2":                        {"budget of $2.00", "--budget=0"},
	} {
		t.Run(limits, func(t *testing.T) {
			t.Parallel()
			testutil.Need(t, "curl")
			p := newProject(t, callsTheTest+writesOwnFile, "a", "b", "c")
			scriptModelFor(p, "ANTHROPIC_API_KEY", scripted.Steps(scripted.Say("Hello").Costing(1_000_000, 0)))
			p.Config("gates: []\nagent: {prices: {m: {input: 3, output: 0}}}\nlimits: {" + limits + "}\n")

			assert.Contains(t, p.Run(2, "run", "--trust").Stdout, tc.reached)
			open := 3 - len(p.Landed())
			p.Run(0, "run", "--trust", tc.flag)
			assert.InDelta(t, 3*open, p.Status().CostUSD, 1e-9, "at the file's price")
		})
	}
}

func TestAGatesTimeoutConditionAndFatality(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b")
	p.Config(`limits: {attempts_per_task: 1}
gates:
  - {name: advice, cmd: sleep 600, timeout: 100ms, fatal: false}
  - {name: always, cmd: 'true'}
  - {name: for b, cmd: 'false', when: 'b.*'}
`)
	assert.Contains(t, p.Run(3, "run").Stdout, "ran out of time after 100ms")
	assert.Equal(t, []string{"a"}, p.Landed())
	assert.Contains(t, p.Task("b").Reason, "the gate for b")
}

func TestOvernightRaisesTheLevelAndLowersNone(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", "a")
	for given, want := range map[string]string{"minimal": "moderate", "strict": "strict"} {
		plan := dryRunOf(p, "--overnight", "--mode=hook", "--safety-level", given)
		assert.Equal(t, []string{want, "script"}, []string{plan.SafetyLevel, plan.Mode})
	}
}

func TestAutopilotsKeysAndRoles(t *testing.T) {
	t.Parallel()
	const record = `case $RALPH_ROLE in research|prd|tasks|implement|test|review) test "$RALPH_MODEL" = "for-$RALPH_ROLE" || exit 1;; esac
test "$RALPH_ROLE" != research || echo found >"$RALPH_OUTPUT"`
	p := newPilot(t, `gates: ['true']
roles: {research: {model: for-research}, prd: {model: for-prd}, tasks: {model: for-tasks},
        implement: {model: for-implement}, test: {model: for-test}, review: {model: for-review}}
git: {remote: upstream, base_branch: develop}
pr: {draft: true}
autopilot:
  enabled: true
  reports_dir: ./inbox
  report_patterns: ["*.txt"]
  branch_prefix: night/
  create_pr: false
  analysis: {provider: openai, model: reader, recent_days: 0}
  prd: {mode: autonomous, output_dir: ./docs/prd, auto_commit: true}
  tasks: {output: plans/list.json, min_count: 1, max_count: 2, auto_commit: true}
  memory: {progress: notes/progress.log, archive: notes/old}
`, record, nil)
	p.Write("inbox/a.txt", pilotReport+"a")
	p.Write("inbox/z.md", pilotReport+"z")
	p.Commit()
	p.Git("remote", "rename", "origin", "upstream")
	p.Git("push", "-q", p.bare, "HEAD:refs/heads/develop")
	for _, variable := range p.Env {
		if base, found := strings.CutPrefix(variable, "ANTHROPIC_BASE_URL="); found {
			p.Setenv("OPENAI_BASE_URL", base+"/v1")
		}
	}
	p.Setenv("OPENAI_API_KEY", "dummy-key-for-a-test")
	const branch = "night/check-address"

	result := p.Run(0, "autopilot", "--with-research", "--json")
	assert.Empty(t, p.Events(result, journal.Warning))
	assert.Subset(t, rolesOf(p.Project, result), []string{"research", "prd", "tasks", "implement", "test", "review"})
	asked := p.model.Requests()[0]
	assert.Equal(t, []string{"/base/v1/chat/completions", "reader"}, []string{asked.Path, gjson.GetBytes(asked.Body, "model").Str})
	assert.Equal(t, "inbox/a.txt", pilotRecord(p.Project).ReportPath)
	assert.Equal(t, "T-001.txt\nT-002.txt\ndocs/prd/prd-check-address.md\nplans/list.json", p.Git("diff", "--name-only", "main", branch))
	assert.Equal(t, 2, strings.Count(p.Git("show", branch+":plans/list.json"), `"passes": true`))
	assert.Contains(t, p.Read("notes/progress.log"), "Task T-002 is done")
	assert.Empty(t, p.forge.Pulls())

	p.Write("inbox/b.txt", pilotReport+"b")
	p.Run(0, "autopilot", "--create-pr", "--max-iterations=2")
	pull := p.onlyPull()
	assert.Equal(t, []string{branch + "-2", "develop"}, []string{pull.Branch, pull.Base})
	assert.True(t, pull.Draft)
	archived, err := filepath.Glob(p.Dir + "/notes/old/*-check-address/prd.md")
	require.NoError(t, err)
	assert.Len(t, archived, 1)
	assert.Equal(t, "?? inbox/b.txt", p.Git("status", "--porcelain"))
}
