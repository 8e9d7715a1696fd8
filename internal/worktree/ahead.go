package worktree

import (
	"context"

	"ralph/internal/journal"
)

// StartEarly starts the worktree's container while the pool's Checkout, Env, Settings and
// registries are still being found out. No container is spoken to until complete is called.
func (w *Worktree) StartEarly(ctx context.Context) (complete func()) {
	w.pool.incomplete.Add(1)
	w.Warm(ctx)
	return w.pool.incomplete.Done
}

// Ready brings the worktree to a view before a job needs it, and keeps the container
// for that job. What fails is tried again, and reported, by the job's own Provision.
func (w *Worktree) Ready(ctx context.Context, view View) {
	if w.fleeting() || !w.pool.Seeded(view) {
		return
	}
	box, err := w.Open(ctx)
	if err != nil {
		return
	}
	if box.Provision(ctx, view, journal.Tag{}) != nil {
		box.Close()
		return
	}
	w.warm = &warming{hurry: make(chan struct{}), cancel: func() {}, done: make(chan struct{}), box: box}
	close(w.warm.done)
}
