//go:build heavy

package tasks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
	"ralph/internal/tasks/bd"
	"ralph/internal/testutil/need"
)

// A tracker is a git repository with a real Beads database, set up as `bd init` leaves it.
type tracker struct{ dir string }

func newTracker(t testing.TB) tracker {
	need.Program(t, "bd")
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	t.Setenv("BD_DISABLE_METRICS", "1")
	k := tracker{t.TempDir()}
	k.run(t, "", "git", "init", "-q")
	k.run(t, "", "git", "config", "user.name", "Tester")
	k.run(t, "", "git", "config", "user.email", "tester@example.test")
	k.run(t, "", "bd", "init", "--quiet", "--prefix", "t")
	return k
}

func (k tracker) run(t testing.TB, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin = k.dir, strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// A bead is a line for `bd import`. Its parent is the part of its id before the last dot, unless Parent says otherwise.
type bead struct {
	ID           string          `json:"id"`
	Title        string          `json:"title"`
	Type         string          `json:"issue_type,omitempty"`
	Status       string          `json:"status,omitempty"`
	Assignee     string          `json:"assignee,omitempty"`
	Description  string          `json:"description,omitempty"`
	Criteria     string          `json:"acceptance_criteria,omitempty"`
	Spec         string          `json:"spec_id,omitempty"`
	Labels       []string        `json:"labels,omitempty"`
	Priority     int             `json:"priority"`
	DeferUntil   time.Time       `json:"defer_until,omitzero"`
	Dependencies []bd.Dependency `json:"dependencies,omitempty"`
	Parent       string          `json:"-"`
	After        string          `json:"-"`
}

func (k tracker) add(t testing.TB, beads ...bead) {
	t.Helper()
	var lines strings.Builder
	for _, b := range beads {
		if dot := strings.LastIndexByte(b.ID, '.'); dot > 0 && b.Parent == "" {
			b.Parent = b.ID[:dot]
		}
		for _, dependency := range []bd.Dependency{{On: b.Parent, Type: "parent-child"}, {On: b.After, Type: "blocks"}} {
			if dependency.On != "" {
				b.Dependencies = append(b.Dependencies, dependency)
			}
		}
		require.NoError(t, json.NewEncoder(&lines).Encode(b))
	}
	k.run(t, lines.String(), "bd", "import", "-")
}

func (k tracker) request(branch, epic string) tasks.Request {
	return tasks.Request{Dir: k.dir, Root: k.dir, Branch: branch, Epic: epic}
}

func (k tracker) isClosed(t testing.TB, id string) bool {
	return strings.Contains(k.run(t, "", "bd", "list", "--status=closed", "--limit=0", "--json", "--id="+id), id)
}

// addLargeEpic adds 150 tasks under 5 stages of 3 parts. Each stage waits for the one before, as does each task.
// The first few tasks of each part are closed.
func (k tracker) addLargeEpic(t testing.TB, closed int) {
	beads := []bead{{ID: "t-big", Title: "Large", Type: "epic"}}
	var nest func(parent string, widths []int)
	nest = func(parent string, widths []int) {
		for i := 1; len(widths) > 0 && i <= widths[0]; i++ {
			b := bead{ID: fmt.Sprintf("%s.%d", parent, i), Title: "Work"}
			if i > 1 && len(widths) != 2 {
				b.After = fmt.Sprintf("%s.%d", parent, i-1)
			}
			if len(widths) == 1 && i <= closed {
				b.Status = "closed"
			}
			beads = append(beads, b)
			nest(b.ID, widths[1:])
		}
	}
	nest("t-big", []int{5, 3, 10})
	k.add(t, beads...)
}

func ready(list *tasks.List) []tasks.Task {
	done := doneIDs(list)
	return slices.DeleteFunc(slices.Clone(list.Tasks), func(task tasks.Task) bool {
		return task.Done || task.Blocked != "" || slices.ContainsFunc(task.DependsOn, func(id string) bool { return !slices.Contains(done, id) })
	})
}

// The cases share one database, because making one takes seconds.
func TestHeavyBeads(t *testing.T) {
	k := newTracker(t)
	t.Run("finds the epic", k.findsTheEpic)
	t.Run("reads tasks", k.readsTasks)
	t.Run("closes tasks", k.closesTasks)
	t.Run("reopens tasks", k.reopensTasks)
	t.Run("tells cancelled from done", k.tellsCancelledFromDone)
	t.Run("runs a large epic to the end", k.runsALargeEpic)
	t.Run("leaves the repository alone", k.leavesTheRepositoryAlone)
}

func (k tracker) findsTheEpic(t *testing.T) {
	k.add(t,
		bead{ID: "t-auth", Title: "Feature: User Authentication", Type: "epic"},
		bead{ID: "t-auth.1", Title: "[sp:02-clarify] Clarify", Status: "closed"},
		bead{ID: "t-old", Title: "User auth", Type: "epic", Status: "closed"},
		bead{ID: "t-dom", Title: "Domain of users", Type: "epic"},
		bead{ID: "t-dom.1", Title: "[sp:02-clarify] Clarify"},
		bead{ID: "t-list", Title: "Feature: lists", Type: "epic"})
	assert.Equal(t, "epic t-auth", open(t, k.request("feat/009-user-auth", "")).Name())
	for want, req := range map[string]tasks.Request{
		"Epic not found for branch main":                        k.request("main", ""),
		"Epic not found for branch (detached HEAD)":             k.request("", ""),
		"all fit branch 1-feature":                              k.request("1-feature", ""),
		"sp:02-clarify not complete. Run /sp:02-clarify first.": k.request("domain", ""),
		"epic t-list has no tasks":                              k.request("main", "t-list"),
		"epic --help not found":                                 k.request("main", "--help"),
		"run `bd init`":                                         {Root: t.TempDir(), Beads: true},
	} {
		_, err := tasks.Open(t.Context(), req)
		assert.ErrorContains(t, err, want)
	}
}

func (k tracker) readsTasks(t *testing.T) {
	k.add(t,
		bead{ID: "t-r", Title: "Reading", Type: "epic"},
		bead{ID: "t-out", Title: "Outside"},
		bead{ID: "t-gate", Title: "Gate", Type: "gate"},
		bead{ID: "t-r.1", Title: "Parent", Description: "Why"},
		bead{ID: "t-r.2", Title: "After", After: "t-r.1", Priority: 3, Labels: []string{"api", "model:opus"}},
		bead{ID: "t-r.3", Title: "Held parent", After: "t-out"},
		bead{ID: "t-r.4", Title: "Later", DeferUntil: time.Now().AddDate(1, 0, 0)},
		bead{ID: "t-r.5", Title: "Taken", Status: "in_progress", Assignee: "bob"},
		bead{ID: "t-r.6", Title: "Gated", After: "t-gate"},
		bead{ID: "t-r.1.1", Title: "Leaf", Criteria: "- a\n- b", Spec: "specs/a.md", Priority: 1},
		bead{ID: "t-r.3.1", Title: "Held leaf"},
		bead{ID: "t-moved", Title: "Moved", Parent: "t-r.1", Status: "closed"})
	k.run(t, "", "bd", "comments", "add", "t-r.1.1", "Mind the gap")
	source := open(t, k.request("reading", ""))
	list := load(t, source)
	assert.Equal(t, "[x] t-moved Moved; [ ] t-r.1.1 Leaf {a|b}; [ ] t-r.2 After <t-moved,t-r.1.1; [!] t-r.3.1 Held leaf; "+
		"[!] t-r.4 Later; [!] t-r.5 Taken; [!] t-r.6 Gated", outline(list))
	assert.Equal(t, tasks.Task{
		ID: "t-r.1.1", Title: "Leaf", Criteria: []string{"a", "b"}, Rank: 1, Priority: "P1", Spec: "specs/a.md",
		Extra: []tasks.Field{{Name: "comment", Value: "Mind the gap"}, {Name: "part of", Value: "t-r.1 Parent\nWhy"}},
	}, list.Tasks[1])
	assert.Equal(t, "opus", list.Tasks[2].Model)
	assert.Equal(t, "t-r.3 waits for t-out, which is outside the epic and not closed", list.Tasks[3].Blocked)

	k.run(t, "", "bd", "create", "Unrelated")
	assert.Same(t, list, load(t, source))
	k.run(t, "", "bd", "close", "t-out")
	assert.Empty(t, load(t, source).Tasks[3].Blocked)
}

func (k tracker) closesTasks(t *testing.T) {
	k.add(t,
		bead{ID: "t-c", Title: "Closing", Type: "epic"},
		bead{ID: "t-c.1", Title: "Parent"},
		bead{ID: "t-c.1.1", Title: "--db=/nowhere $(false)", Assignee: "bob"},
		bead{ID: "t-c.2", Title: "Second"})
	landed := load(t, open(t, k.request("closing", ""))).Tasks
	k.run(t, "", "bd", "update", "t-c.2", "--title=Rewritten")

	restarted := open(t, k.request("closing", ""))
	require.NoError(t, restarted.MarkDone(t.Context(), landed))
	require.NoError(t, restarted.MarkDone(t.Context(), landed))
	assert.Equal(t, []string{"t-c.1.1"}, doneIDs(load(t, restarted)))
	assert.True(t, k.isClosed(t, "t-c.1"))
	assert.False(t, k.isClosed(t, "t-c"))

	k.run(t, "", "bd", "create", "--parent=t-c", "Added")
	require.Len(t, ready(load(t, restarted)), 2)
	require.NoError(t, restarted.MarkDone(t.Context(), ready(load(t, restarted))))
	assert.True(t, k.isClosed(t, "t-c"))
	assert.Len(t, doneIDs(load(t, open(t, k.request("closing", "")))), 3, "a finished run can be started again")
}

func (k tracker) reopensTasks(t *testing.T) {
	k.add(t,
		bead{ID: "t-above", Title: "Above", Type: "epic", Status: "closed"},
		bead{ID: "t-o", Title: "Reopening", Type: "epic", Parent: "t-above"},
		bead{ID: "t-o.1", Title: "Parent"},
		bead{ID: "t-o.1.1", Title: "Reverted", Description: "Why", Criteria: "- a"},
		bead{ID: "t-o.2", Title: "Stays", After: "t-o.1"})
	source := open(t, k.request("main", "t-o"))
	before := load(t, source).Tasks
	require.NoError(t, source.MarkDone(t.Context(), before))
	require.True(t, k.isClosed(t, "t-o"))

	for range 2 {
		require.NoError(t, source.MarkOpen(t.Context(), before[:1]))
	}
	assert.Equal(t, before[0], load(t, source).Tasks[0])
	for id, closed := range map[string]bool{"t-o.1": false, "t-o": false, "t-o.2": true, "t-above": true} {
		assert.Equal(t, closed, k.isClosed(t, id), id)
	}
	require.NoError(t, source.MarkDone(t.Context(), before[:1]))
	assert.Len(t, doneIDs(load(t, source)), 2)
	assert.True(t, k.isClosed(t, "t-o"))
}

func (k tracker) tellsCancelledFromDone(t *testing.T) {
	k.add(t,
		bead{ID: "t-x", Title: "Cancelling", Type: "epic"},
		bead{ID: "t-x.1", Title: "Unwanted"},
		bead{ID: "t-x.2", Title: "Finished"},
		bead{ID: "t-x.3", Title: "Replaced"},
		bead{ID: "t-x.4", Title: "Twice"},
		bead{ID: "t-x.5", Title: "Waits", After: "t-x.1"},
		bead{ID: "t-x.6", Title: "Later", Status: "deferred"})
	k.run(t, "", "bd", "close", "t-x.1", "--reason=Won't fix: too slow")
	k.run(t, "", "bd", "close", "t-x.2", "--reason=Dropped the old table")
	k.run(t, "", "bd", "supersede", "t-x.3", "--with=t-x.2")
	k.run(t, "", "bd", "duplicate", "t-x.4", "--of=t-x.2")
	assert.Equal(t, "[-] t-x.1 Unwanted; [x] t-x.2 Finished; [-] t-x.3 Replaced; [-] t-x.4 Twice; [ ] t-x.5 Waits <t-x.1; [!] t-x.6 Later",
		outline(load(t, open(t, k.request("main", "t-x")))))
}

// Closing is slow, so this starts at the last task of each part. BenchmarkBeads closes all 150.
func (k tracker) runsALargeEpic(t *testing.T) {
	k.addLargeEpic(t, 9)
	source := open(t, k.request("main", "t-big"))
	require.Len(t, load(t, source).Tasks, 150)
	for stage := 1; stage <= 5; stage++ {
		list := load(t, source)
		require.Len(t, ready(list), 3)
		for _, task := range ready(list) {
			assert.Regexp(t, fmt.Sprintf(`^t-big\.%d\.\d\.10$`, stage), task.ID)
		}
		require.NoError(t, source.MarkDone(t.Context(), ready(list)))
	}
	assert.Len(t, doneIDs(load(t, source)), 150)
	assert.NotContains(t, k.run(t, "", "bd", "list", "--limit=0", "--json"), "t-big")
}

func (k tracker) leavesTheRepositoryAlone(t *testing.T) {
	k.add(t, bead{ID: "t-q", Title: "Quiet", Type: "epic"}, bead{ID: "t-q.1", Title: "Ours"}, bead{ID: "t-q.2", Title: "Control"})
	for _, setting := range []string{"export.auto=true", "export.git-add=true", "export.interval=1ms"} {
		name, value, _ := strings.Cut(setting, "=")
		k.run(t, "", "bd", "config", "set", name, value)
	}
	k.run(t, "", "git", "add", ".")
	k.run(t, "", "git", "-c", "core.hooksPath=/dev/null", "commit", "-qm", "Settings")
	for _, hook := range []string{"on_close", "on_update", "pre-commit", "post-index-change", "reference-transaction"} {
		script := fmt.Sprintf("#!/bin/sh\ntouch '%s/ran-%s'\n", k.dir, hook)
		require.NoError(t, os.WriteFile(filepath.Join(k.dir, ".beads", "hooks", hook), []byte(script), 0o755))
	}
	state := func() string {
		return k.run(t, "", "git", "--no-optional-locks", "status", "--porcelain") + k.run(t, "", "git", "for-each-ref")
	}
	before := state()

	source := open(t, k.request("quiet", ""))
	require.NoError(t, source.MarkDone(t.Context(), load(t, source).Tasks[:1]))
	assert.Equal(t, before, state())

	k.run(t, "", "bd", "close", "t-q.2")
	assert.NotEqual(t, before, state(), "by itself, bd does change the repository")
}

// BenchmarkBeads works through an epic of 150 tasks one at a time, as a run does.
func BenchmarkBeads(b *testing.B) {
	var opening, loading, marking time.Duration
	timed := func(total *time.Duration, step func()) {
		start := time.Now()
		step()
		*total += time.Since(start)
	}
	for b.Loop() {
		k := newTracker(b)
		k.addLargeEpic(b, 0)
		var source tasks.Source
		timed(&opening, func() { source = open(b, k.request("large", "")) })
		for range 150 {
			var list *tasks.List
			timed(&loading, func() { list = load(b, source) })
			timed(&marking, func() { require.NoError(b, source.MarkDone(b.Context(), ready(list)[:1])) })
		}
		require.True(b, k.isClosed(b, "t-big"))
	}
	b.ReportMetric(opening.Seconds()*1000/float64(b.N), "ms/open")
	b.ReportMetric(loading.Seconds()*1000/150/float64(b.N), "ms/load")
	b.ReportMetric(marking.Seconds()*1000/150/float64(b.N), "ms/mark")
}
