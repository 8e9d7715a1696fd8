package orchestrator

import (
	"context"

	"ralph/internal/journal"
	"ralph/internal/worktree"
)

// preparation is a container for the gates that is got ready while the agent works.
type preparation struct {
	// wanted is closed once the gates wait for it.
	wanted chan struct{}
	cancel context.CancelFunc
	trial  chan *worktree.Transaction
}

// prepareTrial gets the gates' container ready in the background, unless that is under way.
func (w *worker) prepareTrial(ctx context.Context, tag journal.Tag) {
	tip := w.queue.head()
	if w.preparing != nil || len(w.gatesFor(tip.Tree, tip.Tree)) == 0 {
		return
	}
	warmed := w.gates.Warm(ctx)
	ctx, cancel := context.WithCancel(ctx)
	p := &preparation{make(chan struct{}), cancel, make(chan *worktree.Transaction, 1)}
	w.preparing = p
	go func() {
		select {
		case <-warmed:
		case <-p.wanted:
		}
		var trial *worktree.Transaction
		if ctx.Err() == nil {
			trial, _ = w.gates.Begin(ctx, tip, tag) // What fails here is tried again, and reported, when the gates need it.
		}
		p.trial <- trial
	}()
}

// takeTrial returns the prepared container, or nil if there is none that works.
func (w *worker) takeTrial() *worktree.Transaction {
	p := w.preparing
	if p == nil {
		return nil
	}
	w.preparing = nil
	defer p.cancel()
	close(p.wanted)
	trial := <-p.trial
	if trial != nil && !trial.Usable() {
		trial.Close()
		return nil
	}
	return trial
}

// rest lets go of a container that was prepared for nothing.
func (w *worker) rest() {
	if w.preparing != nil {
		w.preparing.cancel()
	}
	if trial := w.takeTrial(); trial != nil {
		trial.Close()
	}
}
