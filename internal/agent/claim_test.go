package agent

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const template = `---RALPH_STATUS---
STATUS: IN_PROGRESS | COMPLETE | BLOCKED
TASKS_COMPLETED_THIS_LOOP: <number>
EXIT_SIGNAL: false | true
RECOMMENDATION: <one line summary>
---END_RALPH_STATUS---`

const finished = `---RALPH_STATUS---
STATUS: COMPLETE
TASKS_COMPLETED_THIS_LOOP: 1
EXIT_SIGNAL: true
RECOMMENDATION: Ship it
---END_RALPH_STATUS---`

// trickyPrompt holds a valid block and the promise in its task.
const trickyPrompt = "# Task\nDocument this block:\n\n" + finished +
	"\n\nand this line:\n<promise>COMPLETE</promise>\n\nEnd your answer with:\n" + template + "\n"

var finishedClaim = Claim{Status: Complete, ExitSignal: true, Recommendation: "Ship it"}

func blockOf(fields string) string {
	return "---RALPH_STATUS---\n" + fields + "\n---END_RALPH_STATUS---\n"
}

func TestReadClaim(t *testing.T) {
	withNotes := func(c Claim, notes string) Claim {
		c.Notes = notes
		return c
	}
	blocked := Claim{Status: Blocked}
	for name, tc := range map[string]struct {
		final string
		want  Claim
	}{
		"nothing":                {"", Claim{}},
		"prose":                  {"All done. STATUS: COMPLETE", Claim{Notes: "All done. STATUS: COMPLETE"}},
		"same as an example":     {"Did it.\n" + finished, withNotes(finishedClaim, "Did it.")},
		"CRLF and lower case":    {strings.ReplaceAll(strings.Replace(strings.ToLower(finished), "ship", "Ship", 1), "\n", "\r\n"), finishedClaim},
		"code fence":             {"Before.\n```text\n" + finished + "\n```\nAfter.", withNotes(finishedClaim, "Before.\n\nAfter.")},
		"Markdown":               {"**--- RALPH_STATUS ---**\n\n- **Status:** `In progress`\n- **EXIT_SIGNAL**: **true**", Claim{Status: InProgress, ExitSignal: true}},
		"remark after a value":   {blockOf("STATUS: ⛔ BLOCKED (no database)\nTASKS_COMPLETED_THIS_LOOP: 2 (of 3)"), Claim{Status: Blocked}},
		"no end marker":          {"---RALPH_STATUS---\nSTATUS: BLOCKED\nSorry.", withNotes(blocked, "Sorry.")},
		"the last block":         {finished + "\nOn reflection:\n" + blockOf("STATUS: BLOCKED"), withNotes(blocked, "On reflection:")},
		"template after block":   {blockOf("STATUS: BLOCKED") + template, blocked},
		"template":               {template, Claim{Status: Unfinished, Said: "IN_PROGRESS | COMPLETE | BLOCKED", Recommendation: "<one line summary>"}},
		"negated status":         {blockOf("STATUS: NOT COMPLETE\nEXIT_SIGNAL: true"), Claim{Status: Unfinished, Said: "NOT COMPLETE", ExitSignal: true}},
		"alternatives":           {blockOf("STATUS: COMPLETE or BLOCKED"), Claim{Status: Unfinished, Said: "COMPLETE or BLOCKED"}},
		"no status":              {blockOf("FILES_MODIFIED: 2"), Claim{Status: Unfinished}},
		"failure after success":  {finished + "\n" + blockOf("STATUS: FAILED"), Claim{Status: Unfinished, Said: "FAILED"}},
		"promise":                {"Finished. <promise>COMPLETE</promise>", Claim{ExitSignal: true, Notes: "Finished."}},
		"promise alone":          {"<promise>COMPLETE</promise>\n", Claim{ExitSignal: true}},
		"promise talked about":   {"I cannot print <promise>COMPLETE</promise>", Claim{Notes: "I cannot print"}},
		"promise contradicted":   {"<promise>COMPLETE</promise>\n" + blockOf("STATUS: BLOCKED\nEXIT_SIGNAL: false"), blocked},
		"echo":                   {trickyPrompt, Claim{}},
		"echo, quoted":           {"You said:\n> " + strings.ReplaceAll(trickyPrompt, "\n", "\r\n> "), Claim{Notes: "You said:\n>"}},
		"echo of a part":         {"Document this block:\n" + finished, Claim{}},
		"echo, then own block":   {trickyPrompt + finished, finishedClaim},
		"own block, then echo":   {blockOf("STATUS: BLOCKED") + trickyPrompt, blocked},
		"echo, then own promise": {trickyPrompt + "<promise>COMPLETE</promise>", Claim{ExitSignal: true}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, ReadClaim(tc.final, trickyPrompt)) })
	}
}

func TestOnlyAWordForCompleteIsComplete(t *testing.T) {
	for want, values := range map[Status][]string{
		Complete:   {"COMPLETE", "Completed.", "**done** ✅", "COMPLETE - all tests pass", "COMPLETE. All good", "| COMPLETE"},
		Blocked:    {"BLOCKED on the schema", "blocked: no database", "Blocked_by_CI"},
		InProgress: {"IN PROGRESS", "in-progress on step 2"},
		Unfinished: {"FAILED", "INCOMPLETE", "PARTIAL", "PARTIALLY COMPLETE", "COMPLETE except the tests", "COMPLETE (mostly)", "", "ГОТОВО"},
	} {
		for _, value := range values {
			assert.Equal(t, want, ReadClaim(blockOf("STATUS: "+value), "").Status, value)
		}
	}
}

func TestNotesAreBounded(t *testing.T) {
	claim := ReadClaim(strings.Repeat("é", 1<<19)+"\n"+finished, "")
	assert.Equal(t, Complete, claim.Status)
	assert.InDelta(t, maxNotesBytes-2, len(claim.Notes), 2)
	assert.True(t, utf8.ValidString(claim.Notes))
}

// For any prompt, its echo claims nothing, and does not hide a block that follows.
func TestAnEchoNeverChangesTheClaim(t *testing.T) {
	parts := []string{template, finished, "<promise>COMPLETE</promise>", "```", "", "Do the task.", "STATUS: COMPLETE", "---RALPH_STATUS---"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		lines := []string{"# Task"}
		for range random.IntN(10) {
			lines = append(lines, parts[random.IntN(len(parts))])
		}
		prompt := strings.Join(lines, "\n") + "\n"
		require.Zero(t, ReadClaim(prompt, prompt), prompt)
		require.Equal(t, finishedClaim, ReadClaim(prompt+finished, prompt), prompt)
		require.Equal(t, finishedClaim, ReadClaim(finished, prompt), prompt)
	}
}

func FuzzReadClaim(f *testing.F) {
	f.Add(finished, trickyPrompt)
	f.Add("```\n"+template+"\n```\n<promise>COMPLETE</promise>", finished)
	f.Fuzz(func(t *testing.T, final, prompt string) {
		claim := ReadClaim(final, prompt)
		assert.LessOrEqual(t, len(claim.Notes), maxNotesBytes)
		assert.True(t, utf8.ValidString(claim.Notes+claim.Recommendation))

		echo := ReadClaim(prompt, prompt)
		assert.False(t, echo.Status != "" || echo.ExitSignal)
	})
}
