package orchestrator

import (
	"context"
	"errors"
	"slices"
	"sync"

	"ralph/internal/repo"
)

// errOvertaken ends the gates of a commit that was built on one which failed.
var errOvertaken = errors.New("a commit ahead in the queue was dropped")

// queue is the merge queue. Each commit in it is built on the one ahead, and
// they are all gated at once. They land in order, so a tree that lands is the
// very one that passed.
type queue struct {
	mu   sync.Mutex
	tip  repo.Commit
	line []*entry
	// done holds the keys of the tasks that are on the branch.
	done map[string]bool
	// commits counts what this run has landed.
	commits int
}

// entry is a commit in the queue.
type entry struct {
	commit repo.Commit
	// key is that of the task which the commit finishes, if it does.
	key string
	// ahead is closed once the commit's parent has landed or been dropped. It is nil if the parent was the tip.
	ahead <-chan struct{}
	// left is closed once the entry has left the queue.
	left chan struct{}
	// ctx ends with errOvertaken if the entry is dropped for another's fault.
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (q *queue) head() repo.Commit {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.tip
}

// builder makes a commit on parent, in which the tasks that done accepts are done. It returns the zero commit if it cannot.
type builder func(parent repo.Commit, done func(key string) bool) (repo.Commit, error)

// join adds a commit at the end of the line. If build cannot make one there,
// the entry has the zero commit and is not in the line, but it can await the others.
func (q *queue) join(ctx context.Context, key string, build builder) (*entry, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := &entry{key: key, left: make(chan struct{})}
	parent := q.tip
	coming := map[string]bool{key: true}
	for _, ahead := range q.line {
		parent, e.ahead, coming[ahead.key] = ahead.commit, ahead.left, true
	}
	var err error
	if e.commit, err = build(parent, func(key string) bool { return q.done[key] || coming[key] }); err != nil {
		return nil, err
	}
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	if !e.commit.Hash.IsZero() {
		q.line = append(q.line, e)
	}
	return e, nil
}

// await returns once nothing is ahead of the entry. An error means that it will never land.
func (e *entry) await() error {
	if e.ahead != nil {
		select {
		case <-e.ahead:
		case <-e.ctx.Done():
		}
	}
	return context.Cause(e.ctx)
}

// land takes the first entry out of the line, once move has put its tree on the tip.
func (q *queue) land(e *entry, move func(tip repo.Commit) (repo.Commit, error)) (repo.Hash, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	tip, err := move(q.tip)
	if err != nil {
		return repo.Hash{}, err
	}
	q.tip, q.line, q.done[e.key] = tip, q.line[1:], true
	q.commits++
	close(e.left)
	return tip.Hash, nil
}

// leave drops an entry that has not landed, and with it all that were built on it.
func (q *queue) leave(e *entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer e.cancel(nil)
	at := slices.Index(q.line, e)
	if at < 0 {
		return
	}
	// Last first, so that each knows that it was dropped before the one ahead wakes it.
	for _, dropped := range slices.Backward(q.line[at:]) {
		dropped.cancel(errOvertaken)
		close(dropped.left)
	}
	q.line = q.line[:at]
}
