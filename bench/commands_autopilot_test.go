package bench

import (
	"crypto/sha256"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
	"ralph/sandbox/sandboxtest"
)

const (
	autopilotChoice = `{"priority_item": "Check the address", "description": "Refuse bad ones.", "rationale": "People get no mail.",
"acceptance_criteria": ["A bad address is refused"], "branch_name": "check-address"}`
	autopilotTasks = `{"project": "app", "branchName": "ralph/check-address", "description": "Refuse bad addresses", "tasks": [
{"id": "a", "title": "Add the check", "acceptanceCriteria": ["It works"], "priority": 1, "passes": false},
{"id": "b", "title": "Show the error", "acceptanceCriteria": ["It shows"], "priority": 2, "passes": false}]}`
	autopilotAgent = `case $RALPH_ROLE in
prd) printf '# PRD: Check the address\n\n### T-001: Add the check\n' >"$RALPH_OUTPUT";;
tasks) echo '` + autopilotTasks + `' >"$RALPH_OUTPUT";;
*) touch "$RALPH_TASK_ID";;
esac`
)

func reportText(number int) string {
	return fmt.Sprintf("# Report %d\n%s", number, strings.TrimSpace(strings.Repeat("The form accepts any text as an address, and people get no mail. ", 80)))
}

// commitReports gives main a commit a day, each with a report of 5 kB and the trailer which says that it was dealt with.
func commitReports(p *testutil.Project, count int) {
	var stream strings.Builder
	from := "from refs/heads/main^0\n"
	for i := range count {
		text := reportText(i)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Test User <user@example.test> %d +0000\n", time.Now().AddDate(0, 0, i-count).Unix())
		fmt.Fprintf(&stream, "data <<END\nMend it\n\nRalph-Report: %.16x\nEND\n%sM 644 inline docs/reports/%05d.md\ndata <<END\n%s\nEND\n", sha256.Sum256([]byte(text)), from, i, text)
		from = ""
	}
	timedOnce(p, stream.String(), "git", "fast-import", "--quiet")
	p.Git("reset", "-q", "--hard")
}

// BenchmarkAutopilot times autopilot's own share, with a scripted model and agents that take no time: a night with no
// new report, a dry run, and a whole run of two tasks. The baseline of the last is `ralph run` on those tasks.
func BenchmarkAutopilot(b *testing.B) {
	sandboxtest.Require(b, "runc")
	for _, reports := range []int{3, 3_000} {
		b.Run(fmt.Sprintf("reports=%d", reports), func(b *testing.B) {
			p := projectOf(b, 1000)
			model := httptest.NewServer(scripted.New(scripted.Steps(scripted.Say(autopilotChoice))))
			defer model.Close()
			p.Setenv("ANTHROPIC_BASE_URL", model.URL)
			p.Setenv("ANTHROPIC_API_KEY", "a-key-for-the-scripted-model")
			p.Agent(autopilotAgent)
			p.Config("gates: ['true']\nverify: {tests: false, review: false}\nautopilot: {reports_dir: docs/reports, tasks: {min_count: 2}}\n")
			p.Commit()
			commitReports(p, reports)
			autopilot := []string{"autopilot", "--engine=runc", "--no-create-pr"}
			b.Run("nothing-new", func(b *testing.B) { timeCommand(b, p, "there is no new report", autopilot...) })
			p.Write("docs/reports/new.md", reportText(-1))
			b.Run("dry-run", func(b *testing.B) { timeCommand(b, p, "Check the address", append(autopilot, "--dry-run")...) })
			b.Run("whole", func(b *testing.B) {
				// This fills the store, which both of the others would need first.
				p.Run(0, "exec", "--engine=runc", "--", "true")
				whole := timedOnce(p, "", p.Binary, autopilot...)
				require.Equal(b, "T-001\nT-002", p.Git("diff", "--name-only", "main", "ralph/check-address", "--", "T-*"))
				p.Write("../prd.json", autopilotTasks)
				whole.against(b, "run", timedOnce(p, "", p.Binary, "run", "../prd.json", "--engine=runc", "--safety-level=strict"))
			})
		})
	}
}
