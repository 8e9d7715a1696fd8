// Package mergequeue orders the work of parallel workers, and lands it.
//
// Each commit in the queue is built on the one ahead of it, and all are verified at once. They land in order, so
// the tree that lands is the very one that passed. When a commit fails, those behind it are built again without it.
package mergequeue

import (
	"context"
	"errors"
	"slices"
	"sync"

	"ralph/internal/repo"
	"ralph/orchestrator/plan"
)

// ErrRebuild ends the context of an entry that was built on a commit which has left the queue. Its work must join again.
var ErrRebuild = errors.New("a commit ahead in the queue was dropped")

// Queue is the merge queue of one branch. It is safe for concurrent use.
type Queue struct {
	plan   *plan.Plan
	author repo.Identity

	mu      sync.Mutex
	tip     repo.Commit
	entries []*Entry
	landed  int
}

// New returns an empty queue for a plan's branch, which is at tip.
func New(p *plan.Plan, author repo.Identity, tip repo.Commit) *Queue {
	return &Queue{plan: p, author: author, tip: tip}
}

// Tip is the last commit that has landed.
func (q *Queue) Tip() repo.Commit {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.tip
}

// Landed counts the commits that have landed through the queue.
func (q *Queue) Landed() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.landed
}

// Change is work that is to land.
type Change struct {
	// Work is one commit, on an earlier tip.
	Work repo.Commit
	// Finishes is the key of the task that it finishes, if it does.
	Finishes string
	Subject  string
}

// Entry is a change in the queue.
type Entry struct {
	// Commit has the tree that would land, and Parent is what it is built on.
	Commit, Parent repo.Commit
	// Conflicts lists the files in which the change cannot be put on Parent. Commit is then zero.
	Conflicts []string

	finishes string
	ctx      context.Context
	cancel   context.CancelCauseFunc
	// outcome is this entry's, and ahead that of Parent. ahead is nil if Parent had landed already.
	outcome, ahead *outcome
}

// outcome is what has become of an entry. It is kept apart so that an entry does not hold on to all those before it.
type outcome struct {
	// verified is closed once the entry's gates have passed.
	verified chan struct{}
	// known is closed once the entry has left the queue, having landed or not.
	known  chan struct{}
	landed bool
}

// Join builds a change on the last commit in the queue. The caller must call Leave, even after Land.
func (q *Queue) Join(ctx context.Context, change Change) (*Entry, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := &Entry{Parent: q.tip, finishes: change.Finishes}
	e.outcome = &outcome{verified: make(chan struct{}), known: make(chan struct{})}
	coming := map[string]repo.MarkKind{change.Finishes: repo.Landed}
	for _, ahead := range q.entries {
		e.Parent, e.ahead, coming[ahead.finishes] = ahead.Commit, ahead.outcome, repo.Landed
	}
	tree, conflicts, err := q.rebase(ctx, change.Work, e.Parent)
	if e.Conflicts = conflicts; err == nil && len(conflicts) == 0 {
		if tree, err = q.plan.WithTaskFile(ctx, tree, coming); err == nil {
			e.Commit, err = q.plan.Store.NewCommit(e.Parent.Hash, tree, q.author, change.Subject+"\n")
		}
	}
	if err != nil {
		return nil, err
	}
	if e.ctx, e.cancel = context.WithCancelCause(ctx); len(conflicts) == 0 {
		q.entries = append(q.entries, e)
	}
	return e, nil
}

// rebase puts work on parent. A changed file to which parent has given a git filter meanwhile counts as a conflict.
func (q *Queue) rebase(ctx context.Context, work, parent repo.Commit) (tree repo.Hash, conflicts []string, err error) {
	if tree, conflicts, err = q.plan.Store.Rebase(ctx, work, parent); err != nil || len(conflicts) > 0 || work.Parent == parent.Hash {
		return tree, conflicts, err
	}
	filtered, err := q.plan.Store.Filtered(ctx, parent.Tree, tree)
	for _, file := range filtered {
		conflicts = append(conflicts, file.Path)
	}
	return tree, conflicts, err
}

// Context ends with ErrRebuild once the entry can no longer land. Verify the entry's commit within it.
func (e *Entry) Context() context.Context { return e.ctx }

// Stacked reports whether the entry was built on a commit that had not landed yet.
func (e *Entry) Stacked() bool { return e.ahead != nil }

// SetVerified says that the entry's gates have passed, so that the next one can compare its tests with these.
func (e *Entry) SetVerified() { close(e.outcome.verified) }

// AwaitParent returns once the entry that a Stacked one is built on has called SetVerified. An error means that it never will.
func (e *Entry) AwaitParent() error {
	select {
	case <-e.ahead.verified:
	case <-e.ctx.Done():
	}
	return context.Cause(e.ctx)
}

// Wait returns once everything that was ahead of the entry has landed. An error means that this will never happen.
func (e *Entry) Wait() error {
	if e.ahead != nil {
		select {
		case <-e.ahead.known:
			if !e.ahead.landed {
				e.cancel(ErrRebuild)
			}
		case <-e.ctx.Done():
		}
	}
	return context.Cause(e.ctx)
}

// Land puts an entry's tree on the branch, in the store, once Wait has returned nil. proof has its Evidence and Proof.
func (q *Queue) Land(e *Entry, message string, proof repo.Mark) (repo.Hash, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	commit, err := q.plan.Store.NewCommit(q.tip.Hash, e.Commit.Tree, q.author, message)
	if err == nil {
		err = q.plan.Store.Land(q.plan.Branch.Name, commit.Hash)
	}
	if err != nil {
		return repo.Hash{}, err
	}
	// The mark is set under the lock, so whoever sees the new tip also sees that its task is done.
	if e.finishes != "" {
		proof.Kind, proof.Commit = repo.Landed, commit.Hash
		q.plan.SetMark(e.finishes, proof)
	}
	q.tip, q.entries, q.landed = commit, q.entries[1:], q.landed+1
	e.outcome.landed = true
	close(e.outcome.known)
	return commit.Hash, nil
}

// Withdraw takes an entry that will not land out of the queue, and sends all that were built on it back to be
// built again. The entry can still Wait for those that were ahead of it.
func (q *Queue) Withdraw(e *Entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.entries, e)
	if at < 0 {
		return
	}
	for _, dropped := range q.entries[at:] {
		if dropped != e {
			dropped.cancel(ErrRebuild)
		}
		close(dropped.outcome.known)
	}
	q.entries = q.entries[:at]
}

// Leave withdraws an entry unless it has landed, and ends its context.
func (q *Queue) Leave(e *Entry) {
	q.Withdraw(e)
	e.cancel(nil)
}
