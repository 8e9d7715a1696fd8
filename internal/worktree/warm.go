package worktree

import (
	"context"
	"errors"
	"fmt"

	"ralph/internal/journal"
)

// warming is a container that is started ahead of its job.
type warming struct {
	// hurry ends its wait for a turn, and cancel gives it up.
	hurry  chan struct{}
	cancel context.CancelFunc
	// box is set, unless the start failed, by the time that done is closed.
	done chan struct{}
	box  *Container
}

// Warm starts the worktree's next container, unless one is waiting already. The channel is closed once that is over.
func (w *Worktree) Warm(ctx context.Context) <-chan struct{} {
	return w.WarmFor(ctx, View{}, journal.Tag{})
}

// WarmFor is Warm for a job that will need about that view. Where each container
// has an empty worktree, it also brings that to the view.
func (w *Worktree) WarmFor(ctx context.Context, view View, tag journal.Tag) <-chan struct{} {
	if w.warm != nil {
		return w.warm.done
	}
	// It is for a later job than the caller's. Open or Cool ends it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	warm := &warming{hurry: make(chan struct{}), cancel: cancel, done: make(chan struct{})}
	w.warm = warm
	w.pool.background.Go(func() {
		defer close(warm.done)
		defer cancel()
		if warm.box = w.startInTurn(ctx, warm.hurry); warm.box != nil && w.fleeting() && !view.Head.IsZero() {
			warm.box.preload(ctx, view, tag)
		}
	})
	return warm.done
}

// startInTurn returns nil if the start fails. Open then tries again, and reports that.
func (w *Worktree) startInTurn(ctx context.Context, hurry <-chan struct{}) (box *Container) {
	select {
	case w.pool.turns <- struct{}{}:
		defer func() { <-w.pool.turns }()
	case <-hurry:
	case <-ctx.Done():
	}
	if ctx.Err() == nil {
		box, _ = w.start(ctx)
	}
	return box
}

// preload provisions a container while another still stands for the worktree.
// Until attach, its state is therefore kept apart, and in memory only.
func (b *Container) preload(ctx context.Context, view View, tag journal.Tag) {
	b.w = &Worktree{pool: b.pool, state: state{Format: stateFormat}}
	err := b.Provision(ctx, view, tag)
	if _, failed := errors.AsType[*SetupError](err); err != nil && !failed {
		b.busy = true
	}
}

// Open returns a fresh container on the worktree. The caller closes it before the next Open.
func (w *Worktree) Open(ctx context.Context) (*Container, error) {
	if w.lingering != nil {
		if err := w.lingering.container.Close(); err != nil {
			return nil, fmt.Errorf("the last container may still be running: %w", err)
		}
		w.lingering = nil
	}
	if warm := w.warm; warm != nil {
		w.warm = nil
		close(warm.hurry)
		defer context.AfterFunc(ctx, warm.cancel)()
		if <-warm.done; warm.box != nil && warm.box.Usable() && w.attach(ctx, warm.box) == nil {
			return warm.box, nil
		} else if warm.box != nil {
			w.pool.background.Go(warm.box.remove)
		}
	}
	box, err := w.start(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.attach(ctx, box); err != nil {
		box.remove()
		return nil, err
	}
	return box, nil
}

// Cool removes the containers that have no job.
func (w *Worktree) Cool() {
	if warm := w.warm; warm != nil {
		w.warm = nil
		warm.cancel()
		w.pool.background.Go(func() {
			if <-warm.done; warm.box != nil {
				warm.box.remove()
			}
		})
	}
}
