package worktree

import (
	"context"
	"errors"
	"fmt"

	"ralph/internal/journal"
)

// warmStart is a container that is started ahead of its job.
type warmStart struct {
	// Closing hurry makes it start without waiting for Pool.warmStarts. cancel abandons it.
	hurry  chan struct{}
	cancel context.CancelFunc
	// container is set before done is closed, unless the start failed.
	done      chan struct{}
	container *Container
}

// Warm starts the worktree's next container in the background, unless one is waiting already. The channel is closed once the
// start has succeeded or failed.
func (w *Worktree) Warm(ctx context.Context) <-chan struct{} {
	return w.WarmFor(ctx, View{}, journal.Tag{})
}

// WarmFor is Warm for a job that will need that view, or one close to it. An ephemeral worktree is also brought to the view,
// since it would otherwise be empty when the job comes.
func (w *Worktree) WarmFor(ctx context.Context, view View, tag journal.Tag) <-chan struct{} {
	if w.warm != nil {
		return w.warm.done
	}
	// The container is for a later job, so it outlives the caller's context. Open or Cool ends the start.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	warm := &warmStart{hurry: make(chan struct{}), cancel: cancel, done: make(chan struct{})}
	w.warm = warm
	w.pool.background.Go(func() {
		defer close(warm.done)
		defer cancel()
		if warm.container = w.startWarm(ctx, warm.hurry); warm.container != nil && w.storage.ephemeral() && !view.Head.IsZero() {
			warm.container.preload(ctx, view, tag)
		}
	})
	return warm.done
}

// startWarm returns nil if the start fails. Open then tries again, and reports the error.
func (w *Worktree) startWarm(ctx context.Context, hurry <-chan struct{}) (container *Container) {
	select {
	case w.pool.warmStarts <- struct{}{}:
		defer func() { <-w.pool.warmStarts }()
	case <-hurry:
	case <-ctx.Done():
	}
	if ctx.Err() == nil {
		container, _ = w.storage.start(ctx, w.pool.spec())
	}
	return container
}

// preload provisions a container of an ephemeral worktree while the previous one is still in use. The worktree's state
// describes that previous one, so until storage.attach this container has a state of its own, in memory only.
func (c *Container) preload(ctx context.Context, view View, tag journal.Tag) {
	c.w = &Worktree{pool: c.pool, state: state{Format: stateFormat}}
	c.w.storage = c.pool.backend.newStorage(c.w, "")
	err := c.Provision(ctx, view, tag)
	if _, failed := errors.AsType[*SetupError](err); err != nil && !failed {
		c.busy = true
	}
}

// Open returns a fresh container on the worktree. The caller closes it before the next Open.
func (w *Worktree) Open(ctx context.Context) (*Container, error) {
	if w.unremoved != nil {
		if err := w.unremoved.sandbox.Close(); err != nil {
			return nil, fmt.Errorf("the last container may still be running: %w", err)
		}
		w.unremoved = nil
	}
	if warm := w.warm; warm != nil {
		w.warm = nil
		close(warm.hurry)
		defer context.AfterFunc(ctx, warm.cancel)()
		if <-warm.done; warm.container != nil && warm.container.Usable() && w.storage.attach(ctx, warm.container) == nil {
			return warm.container, nil
		} else if warm.container != nil {
			w.pool.background.Go(warm.container.remove)
		}
	}
	container, err := w.storage.start(ctx, w.pool.spec())
	if err != nil {
		return nil, err
	}
	if err := w.storage.attach(ctx, container); err != nil {
		container.remove()
		return nil, err
	}
	return container, nil
}

// Reopen is Open for saving the work that an earlier container left. It gives ErrVanished if that went with the container.
func (w *Worktree) Reopen(ctx context.Context) (*Container, error) {
	if w.storage.ephemeral() {
		return nil, ErrVanished
	}
	return w.Open(ctx)
}

// Cool removes the container that Warm started, if it has not been used.
func (w *Worktree) Cool() {
	if warm := w.warm; warm != nil {
		w.warm = nil
		warm.cancel()
		w.pool.background.Go(func() {
			if <-warm.done; warm.container != nil {
				warm.container.remove()
			}
		})
	}
}
