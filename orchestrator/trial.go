package orchestrator

import (
	"context"

	"ralph/internal/journal"
	"ralph/internal/worktree"
)

// prepareTrial gets the gates' container ready in the background, unless that is under way.
func (w *worker) prepareTrial(ctx context.Context, tag journal.Tag) {
	tip := w.queue.head()
	if w.trial != nil || len(w.gatesFor(tip.Tree, tip.Tree)) == 0 {
		return
	}
	ctx, w.cancelTrial = context.WithCancel(ctx)
	prepared := make(chan *worktree.Trial, 1)
	w.trial = prepared
	go func() {
		trial, _ := w.gates.Begin(ctx, tip, tag) // What fails here is tried again, and reported, when the gates need it.
		prepared <- trial
	}()
}

// takeTrial returns the prepared container, or nil if there is none that works.
func (w *worker) takeTrial() *worktree.Trial {
	if w.trial == nil {
		return nil
	}
	trial := <-w.trial
	w.trial = nil
	w.cancelTrial()
	if trial != nil && !trial.Usable() {
		trial.Close()
		return nil
	}
	return trial
}

// rest lets go of a container that was prepared for nothing.
func (w *worker) rest() {
	if w.trial != nil {
		w.cancelTrial()
	}
	if trial := w.takeTrial(); trial != nil {
		trial.Close()
	}
}
