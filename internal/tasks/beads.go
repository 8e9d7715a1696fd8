package tasks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"ralph/internal/tasks/bd"
)

// beadsMaxAge is how long a list is reused when no issue has changed. It must expire, since a deferred issue becomes ready with time.
const beadsMaxAge = time.Minute

// beads is one epic of a Beads database.
type beads struct {
	client *bd.Client
	epic   string

	mu    sync.Mutex
	tree  *beadTree
	stamp string
	list  *List
	// listedAt is when list was made from tree. It is zero if tree is newer.
	listedAt time.Time
}

func hasBeads(root string) bool {
	info, err := os.Stat(filepath.Join(root, ".beads"))
	return err == nil && info.IsDir()
}

func openBeads(ctx context.Context, req Request) (Source, error) {
	client, err := bd.Open(ctx, req.Root)
	if err != nil {
		return nil, err
	}
	b := &beads{client: client, epic: req.Epic}
	if err := b.read(ctx); err != nil {
		return nil, err
	}
	if b.epic == "" {
		if b.epic, err = b.tree.epicOf(req.Branch); err != nil {
			return nil, err
		}
	}
	if err := b.tree.checkClarified(b.epic); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *beads) Name() string { return "epic " + b.epic }

func (b *beads) Path() string { return "" }

func (b *beads) Load(ctx context.Context) (*List, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.load(ctx)
}

func (b *beads) load(ctx context.Context) (*List, error) {
	if b.stamp == "" || b.stamp != b.client.Stamp() {
		if err := b.read(ctx); err != nil {
			return nil, err
		}
	}
	// The wall clock goes on while the machine sleeps.
	if now := time.Now().Round(0); now.Sub(b.listedAt).Abs() > beadsMaxAge {
		list, err := b.tree.list(b.epic, now)
		if err != nil {
			return nil, err
		}
		b.listedAt = now
		if !reflect.DeepEqual(list, b.list) {
			b.list = list
		}
	}
	return b.list, nil
}

func (b *beads) read(ctx context.Context) error {
	// The stamp is taken first, so that a write during the call is seen next time.
	stamp := b.client.Stamp()
	issues, err := b.client.Issues(ctx)
	if err != nil {
		return err
	}
	b.tree, b.stamp, b.listedAt = newBeadTree(issues), stamp, time.Time{}
	return nil
}

func (b *beads) MarkDone(ctx context.Context, done []Task) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	list, err := b.load(ctx)
	if err != nil {
		return err
	}
	// A cancelled bead is not done, and yet may be closed already.
	unclosed := slices.DeleteFunc(list.among(done, stateOpen), func(id string) bool { return !b.tree.isOpen(id) })
	ids := b.tree.toClose(b.epic, unclosed)
	if len(ids) == 0 {
		return nil
	}
	b.stamp = ""
	if err := b.client.Close(ctx, "Verified and landed by ralph", ids); err != nil {
		return fmt.Errorf("%w; the work has landed, and the next run closes its tasks", err)
	}
	if err := b.read(ctx); err != nil {
		return err
	}
	if i := slices.IndexFunc(ids, b.tree.isOpen); i >= 0 {
		return fmt.Errorf("bd left %s open, although its work has landed; `bd close %[1]s` shows why", ids[i])
	}
	return nil
}

func (b *beads) MarkOpen(ctx context.Context, open []Task) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	list, err := b.load(ctx)
	if err != nil {
		return err
	}
	ids := b.tree.toReopen(b.epic, list.among(open, stateDone))
	if len(ids) == 0 {
		return nil
	}
	b.stamp = ""
	if err := b.client.Reopen(ctx, ids); err != nil {
		return err
	}
	if err := b.read(ctx); err != nil {
		return err
	}
	if i := slices.IndexFunc(ids, func(id string) bool { return !b.tree.isOpen(id) }); i >= 0 {
		return fmt.Errorf("bd left %s closed, although its work is to be done again; `bd reopen %[1]s` shows why", ids[i])
	}
	return nil
}
