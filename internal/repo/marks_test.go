package repo

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func hashOf(n int) Hash { return ParseHash(fmt.Sprintf("%040x", n)) }

// logOf numbers its commits from 1.
func logOf(messages ...string) (log []logEntry) {
	for i, message := range messages {
		log = append(log, parseMessage(hashOf(i+1), message))
	}
	linkBySubject(log)
	return log
}

func reverting(n int) string { return fmt.Sprintf("Undo\n\nThis reverts commit %s.\n", hashOf(n)) }

const (
	lands    = "a: Title\n\nRalph-Task: a\nRalph-Task-Hash: key\nRalph-Evidence: gates, review\n"
	reopens  = "Reopen a: Title\n\nRalph-Reopened: key\nRalph-Reason: it is wrong\n"
	drops    = "Ralph-Dropped: key\n"
	landsToo = "b: Other\n\nRalph-Task: b\nRalph-Task-Hash: other\n"
)

func TestMarksOf(t *testing.T) {
	evidence := []string{"gates", "review"}
	first := []Hash{hashOf(1)}
	landed := Mark{Kind: Landed, Commit: hashOf(1), Evidence: evidence, Standing: first}
	for name, tc := range map[string]struct {
		log  []logEntry
		want Mark
	}{
		"landed":               {logOf(lands, "A person's commit"), landed},
		"with CRLF":            {logOf(strings.ReplaceAll(lands, "\n", "\r\n")), landed},
		"under its former key": {logOf(strings.Replace(lands, "key", "former", 1)), landed},
		"reverted":             {logOf(lands, reverting(1)), Mark{Kind: Reverted, Commit: hashOf(2)}},
		"reverted, rebased":    {logOf(lands, `Revert "a: Title"`+"\n"+reverting(9)), Mark{Kind: Reverted, Commit: hashOf(2)}},
		"revert reverted":      {logOf(lands, reverting(1), reverting(2)), landed},
		"reapplied, rebased":   {logOf(lands, `Revert "a: Title"`, `Reapply "a: Title"`), landed},
		"another one reverted": {logOf(lands, landsToo, reverting(2)), landed},
		"reopened":             {logOf(lands, reopens), Mark{Kind: Reopened, Commit: hashOf(2), Why: "it is wrong", Standing: first}},
		"dropped":              {logOf(lands, reverting(1)+drops), Mark{Kind: Dropped, Commit: hashOf(2)}},
		"drop reverted":        {logOf(lands, reverting(1)+drops, reverting(2)), landed},
		"squashed with another": {
			logOf(lands + landsToo), Mark{Kind: Landed, Commit: hashOf(1), Evidence: evidence, Standing: first, Shared: true},
		},
		"squashed with its drop": {logOf(lands + drops), Mark{Kind: Dropped, Commit: hashOf(1), Standing: first}},
		"redone": {
			logOf(lands, reopens, lands), Mark{Kind: Landed, Commit: hashOf(3), Evidence: evidence, Standing: []Hash{hashOf(1), hashOf(3)}},
		},
	} {
		assert.Equal(t, tc.want, marksOf(tc.log, map[string]string{"former": "key"})["key"], name)
	}
}

func FuzzMarksOf(f *testing.F) {
	f.Add(lands, reverting(1)+drops)
	f.Add("Squashed commit of the following:\ncommit x\n"+`Revert "a: Title"`+"\ncommit y\n"+lands, reopens)
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, mark := range marksOf(logOf(first, second), nil) {
			assert.Contains(t, []Hash{hashOf(1), hashOf(2)}, mark.Commit)
		}
		assert.Equal(t, Landed, marksOf(logOf(first, second, lands), nil)["key"].Kind, "nothing earlier outweighs a landing")
	})
}
