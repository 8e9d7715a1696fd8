package verify

import (
	"context"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
)

// preparation is a container for the gates that is got ready while the agent works.
type preparation struct {
	// wanted is closed once the gates wait for it.
	wanted chan struct{}
	cancel context.CancelFunc
	// ready gets nil if it could not be prepared.
	ready chan *worktree.Transaction
}

// Prepare gets the container for the next Verify ready in the background, unless that is under way.
func (v *Verifier) Prepare(ctx context.Context, tip repo.Commit, tag journal.Tag) {
	if v.prepared != nil || len(v.opts.Gates.Of(tip.Tree)) == 0 {
		return
	}
	started := v.opts.Worktree.Warm(ctx)
	ctx, cancel := context.WithCancel(ctx)
	p := &preparation{make(chan struct{}), cancel, make(chan *worktree.Transaction, 1)}
	v.prepared = p
	go func() {
		select {
		case <-started:
		case <-p.wanted:
		}
		var tx *worktree.Transaction
		if ctx.Err() == nil {
			tx, _ = v.opts.Worktree.Begin(ctx, tip, tag) // What fails here is tried again, and reported, by Verify.
		}
		p.ready <- tx
	}()
}

// takePrepared returns the prepared container, or nil if there is none that works.
func (v *Verifier) takePrepared() *worktree.Transaction {
	p := v.prepared
	if p == nil {
		return nil
	}
	v.prepared = nil
	defer p.cancel()
	close(p.wanted)
	tx := <-p.ready
	if tx != nil && !tx.Usable() {
		tx.Close()
		return nil
	}
	return tx
}

// Release removes the containers that were started ahead of a verification which will not come.
func (v *Verifier) Release() {
	v.dropPrepared()
	v.opts.Worktree.Cool()
}

func (v *Verifier) dropPrepared() {
	if v.prepared != nil {
		v.prepared.cancel()
	}
	if tx := v.takePrepared(); tx != nil {
		tx.Close()
	}
}
