package worktree

import (
	"context"
	"sync"
)

// activity counts the starts, checkouts and snapshots that are being waited for.
type activity struct {
	mu    sync.Mutex
	count int
	// over is closed when count falls to zero.
	over chan struct{}
}

func (a *activity) begin() (end func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.count++; a.count == 1 {
		a.over = make(chan struct{})
	}
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.count--; a.count == 0 {
			close(a.over)
		}
	}
}

// lull returns a channel that is closed once nothing is under way.
func (a *activity) lull() <-chan struct{} {
	defer a.begin()()
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.over
}

// warming is a container that is started ahead of its job.
type warming struct {
	// hurry ends its wait for a turn, and cancel keeps it from starting if it still waits.
	hurry  chan struct{}
	cancel context.CancelFunc
	// box is set, unless the start failed, by the time that done is closed.
	done chan struct{}
	box  *Box
}

// Warm starts the worktree's next container, unless one is waiting already.
// Such starts take turns, and wait for a lull, so that they leave the processors
// to the work between agents. The channel is closed once it is over.
func (w *Worktree) Warm(ctx context.Context) <-chan struct{} {
	if w.removeRetired(); w.warm != nil {
		return w.warm.done
	}
	ctx, cancel := context.WithCancel(ctx)
	warm := &warming{hurry: make(chan struct{}), cancel: cancel, done: make(chan struct{})}
	w.warm = warm
	w.pool.background.Go(func() {
		defer close(warm.done)
		defer cancel()
		select {
		case w.pool.turns <- struct{}{}:
			defer func() { <-w.pool.turns }()
		case <-warm.hurry:
		case <-ctx.Done():
		}
		select {
		case <-w.pool.chores.lull():
		case <-warm.hurry:
		case <-ctx.Done():
		}
		if ctx.Err() == nil {
			warm.box, _ = w.start(ctx) // Open tries again, and reports what fails.
		}
	})
	return warm.done
}

// Open returns a fresh container on the worktree. The caller closes it before the next Open.
func (w *Worktree) Open(ctx context.Context) (*Box, error) {
	if warm := w.warm; warm != nil {
		w.warm = nil
		close(warm.hurry)
		if <-warm.done; warm.box != nil && warm.box.Usable() {
			return warm.box, nil
		} else if warm.box != nil {
			warm.box.remove()
		}
	}
	defer w.pool.chores.begin()()
	return w.start(ctx)
}

// Cool removes the containers that have no job.
func (w *Worktree) Cool() {
	w.removeRetired()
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

// Retire is Close for a container that another will follow. Removing it is left
// until that one is being prepared, to keep the processors free for the next agent's start.
func (b *Box) Retire() {
	if b.w.removeRetired(); b.Usable() && !b.serving {
		b.w.retired = b
	} else {
		b.Close()
	}
}

func (w *Worktree) removeRetired() {
	if w.retired != nil {
		w.pool.background.Go(w.retired.remove)
		w.retired = nil
	}
}
