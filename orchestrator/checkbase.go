package orchestrator

import (
	"context"
	"fmt"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/worktree"
)

// CheckBase runs the gates on a commit outside a run, and returns an error if a run would refuse to start there.
// passed has the digests of the trees that are known to pass. What the gates write is undone, so agents may use the worktree next.
func (c *Crew) CheckBase(ctx context.Context, place *worktree.Worktree, base repo.Commit, passed []string) error {
	w := &worker{Run: &Run{Crew: c, Plan: &Plan{Store: c.Pool.Store, List: &tasks.List{}}}, gates: place}
	w.queue.tip = base
	x := exam{commit: base, gates: w.gatesFor(base.Tree, base.Tree), landed: true, thorough: true}
	if len(x.gates) == 0 || slices.Contains(passed, w.digest(base.Tree)) {
		return nil
	}
	c.Journal.Emit(journal.Event{Kind: journal.Notice, Message: "Running the gates on the base commit, before any planning"})
	var found findings
	err := c.persist(ctx, x.tag, "Running the gates", func() error {
		return w.verify(ctx, x, func(f findings) (repo.Hash, error) {
			found = f
			return repo.Hash{}, nil
		})
	})
	if err != nil || !found.decided() {
		return err
	}
	return fmt.Errorf("before any planning, %s. Mend that, or pass --allow-failing if the tasks are meant to. It printed:\n%s",
		found.reason, found.output)
}
