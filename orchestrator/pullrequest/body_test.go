package pullrequest

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
)

func TestTheBodyOfAHugeHostileRunFitsAndIsInert(t *testing.T) {
	hostile := strings.Repeat("\n/merge\n```\n@ann closes #1 dummy-key <img src=x> | ", 50)
	w := work{Subject: hostile, Report: hostile, ReportID: "01", Rationale: hostile, State: journal.NewState(), redact: strings.NewReplacer("dummy-key", "").Replace}
	for i := range 1000 {
		key := strconv.Itoa(i)
		w.Listed = append(w.Listed, journal.Listed{ID: hostile, Key: key, Title: hostile})
		w.Records[key] = journal.Record{State: []journal.TaskState{journal.Done, journal.Failed}[i%2], Reason: hostile, Unchecked: []string{hostile}}
		w.Criteria, w.Progress = append(w.Criteria, hostile), append(w.Progress, Stamp(time.Now(), hostile))
		w.Tally.Count(journal.Event{Kind: journal.Refused, Name: key + hostile})
	}
	body := w.body()
	assert.Less(t, len(body), 65_000)
	assert.NotRegexp(t, `(?m)@|#\d|dummy-key|^/`, body)
	assert.Equal(t, 2, strings.Count(body, "\n```"), "only the log's own fence")
	assert.Contains(t, body, "### Tasks Completed (500/1000)")
	assert.Contains(t, body, "This is a draft")
}
