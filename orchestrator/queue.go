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
	// commits counts what this run has landed.
	commits int
}

// entry is a commit in the queue.
type entry struct {
	commit repo.Commit
	// key is that of the task which the commit finishes, if it does.
	key string
	// ahead is the fate of the commit's parent. It is nil if the parent was the tip.
	ahead, fate *fate
	// ctx ends with errOvertaken if the entry is dropped for another's fault.
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// fate is what becomes of an entry.
type fate struct {
	// known is closed once the entry has left the line, having landed or not.
	known  chan struct{}
	landed bool
}

func (q *queue) head() repo.Commit {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.tip
}

// lastLanded is the tip if this run has landed anything, and zero otherwise.
func (q *queue) lastLanded() repo.Hash {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.commits == 0 {
		return repo.Hash{}
	}
	return q.tip.Hash
}

// builder makes a commit on parent, with which the tasks of the keys in coming will have landed.
// It returns the zero commit if it cannot.
type builder func(parent repo.Commit, coming map[string]repo.Mark) (repo.Commit, error)

// join adds a commit at the end of the line. If build cannot make one there,
// the entry has the zero commit and is not in the line, but it can await the others.
func (q *queue) join(ctx context.Context, key string, build builder) (*entry, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := &entry{key: key, fate: &fate{known: make(chan struct{})}}
	parent := q.tip
	coming := map[string]repo.Mark{key: {Kind: repo.Landed}}
	for _, ahead := range q.line {
		parent, e.ahead, coming[ahead.key] = ahead.commit, ahead.fate, repo.Mark{Kind: repo.Landed}
	}
	var err error
	if e.commit, err = build(parent, coming); err != nil {
		return nil, err
	}
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	if !e.commit.Hash.IsZero() {
		q.line = append(q.line, e)
	}
	return e, nil
}

// await returns once all that was ahead of the entry has landed. An error means that this will never be.
func (e *entry) await() error {
	if e.ahead != nil {
		select {
		case <-e.ahead.known:
			if !e.ahead.landed {
				e.cancel(errOvertaken)
			}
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
	q.tip, q.line, q.commits = tip, q.line[1:], q.commits+1
	e.fate.landed = true
	close(e.fate.known)
	return tip.Hash, nil
}

// leave takes an entry that has not landed out of the line, and drops all that were built on it. The entry can still
// await those ahead.
func (q *queue) leave(e *entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.line, e)
	if at < 0 {
		return
	}
	for _, dropped := range q.line[at:] {
		if dropped != e {
			dropped.cancel(errOvertaken)
		}
		close(dropped.fate.known)
	}
	q.line = q.line[:at]
}
