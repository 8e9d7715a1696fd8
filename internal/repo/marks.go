package repo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
)

// MarkKind is what a branch's history last says of a task.
type MarkKind int

// The kinds of mark. The zero value stands for a task that the history does not mention.
const (
	// Landed means that a commit finished the task.
	Landed MarkKind = iota + 1
	// Reverted means that a later commit undid that one.
	Reverted
	// Removed means that a reset or a rebase took the task's commit off the branch.
	Removed
	// Reopened and Dropped come from `ralph redo` and `ralph drop`.
	Reopened
	Dropped
)

// Mark is how a task stands on a branch.
type Mark struct {
	Kind MarkKind
	// Commit is the one that gave the task this mark.
	Commit Hash
	// Evidence names the checks that a landed task passed, and Proof says what they showed.
	// Why is the reason for which a task was reopened.
	Evidence []string
	Proof    string
	Why      string
	// Standing has the commits that finished the task and are not reverted, oldest first. After a redo there are several.
	Standing []Hash
	// Shared is set if one of those also finished another task, as a squashed commit does.
	Shared bool
}

// MarkQuery is what Marks needs to know of the tasks.
type MarkQuery struct {
	// TaskFile is the path of the task file, if that is committed.
	TaskFile string
	// Renamed gives the present key for each former one.
	Renamed map[string]string
	// Recorded has, by key, the commit with which an earlier run saw a task finished or dropped.
	Recorded map[string]Hash
}

// Marks reads from a branch, as it is now, how its tasks stand, by their keys.
//
// A commit that HEAD lacks can mark any task. One that HEAD has can mark only the tasks in q.Recorded: a
// task that was merged long ago must not keep a new list from asking for the same again.
func (s *Store) Marks(ctx context.Context, b Branch, q MarkQuery) (map[string]Mark, error) {
	g, marks := s.withStore(), map[string]Mark{}
	if b.Continued || !b.Diverged.IsZero() {
		log, err := readLog(ctx, g, revisions([]Hash{b.Tip, b.Diverged}, s.checkout.Head))
		linkBySubject(log)
		if err := cmp.Or(err, linkByContent(ctx, g, log, q.TaskFile)); err != nil {
			return nil, err
		}
		marks = marksOf(log, q.Renamed)
	}
	missing := maps.Clone(q.Recorded)
	maps.DeleteFunc(missing, func(key string, _ Hash) bool { return marks[key].Kind != 0 })
	if len(missing) == 0 || b.Tip.IsZero() {
		return marks, nil
	}
	log, err := s.logSince(ctx, b, slices.Collect(maps.Values(missing)))
	if err != nil {
		return nil, err
	}
	merged := marksOf(log, q.Renamed)
	for key, commit := range missing {
		if mark, found := merged[key]; found {
			marks[key] = mark
		} else if s.removedFrom(ctx, b, commit) {
			marks[key] = Mark{Kind: Removed, Commit: commit}
		}
	}
	return marks, nil
}

// logSince reads the history of the branch and of HEAD, from where the oldest of some commits was made.
func (s *Store) logSince(ctx context.Context, b Branch, commits []Hash) ([]logEntry, error) {
	g := s.withStore()
	names := strings.Fields(revisions(commits))
	for i := range names {
		names[i] += "^"
	}
	// Git may have pruned some of the commits.
	parents, err := g.resolve(ctx, names...)
	if names = strings.Fields(revisions(parents)); err != nil || len(names) == 0 {
		return nil, err
	}
	start, err := g.run(ctx, append([]string{"merge-base", "--octopus"}, names...)...)
	if exitedWith(err, 1) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	log, err := readLog(ctx, g, revisions([]Hash{b.Tip, s.checkout.Head}, ParseHash(start)))
	linkBySubject(log)
	return log, err
}

// removedFrom reports whether a commit that the history no longer mentions was taken off the branch. The other
// explanation is a squash merge under a new message, after which the branch is deleted or moved to the base.
func (s *Store) removedFrom(ctx context.Context, b Branch, commit Hash) bool {
	if b.newest.IsZero() || b.Continued {
		return b.Continued
	}
	movedBack, _ := s.withStore().contains(ctx, commit, b.newest) // A pruned commit tells nothing.
	return movedBack && commit != b.newest
}

// marksOf works out each task's mark from a log. A reverted commit is ignored, unless its revert is reverted in turn.
func marksOf(log []logEntry, renamed map[string]string) map[string]Mark {
	reverted := map[Hash]bool{}
	for _, entry := range slices.Backward(log) {
		if !reverted[entry.hash] {
			for _, target := range entry.reverts {
				reverted[target] = true
			}
		}
	}
	marks, finishes := map[string]Mark{}, map[Hash][]string{}
	say := func(key string, mark Mark) {
		mark.Standing, mark.Shared = marks[key].Standing, marks[key].Shared
		marks[key] = mark
	}
	for _, entry := range log {
		for _, said := range entry.statements {
			if key := cmp.Or(renamed[said.key], said.key); said.mark.Kind == Landed && !slices.Contains(finishes[entry.hash], key) {
				finishes[entry.hash] = append(finishes[entry.hash], key)
			}
		}
		if reverted[entry.hash] {
			continue
		}
		for _, target := range entry.reverts {
			for _, key := range finishes[target] {
				say(key, Mark{Kind: Reverted, Commit: entry.hash})
			}
		}
		for _, said := range entry.statements {
			say(cmp.Or(renamed[said.key], said.key), said.mark)
		}
		for _, key := range finishes[entry.hash] {
			mark := marks[key]
			mark.Standing, mark.Shared = append(mark.Standing, entry.hash), mark.Shared || len(finishes[entry.hash]) > 1
			marks[key] = mark
		}
	}
	return marks
}
