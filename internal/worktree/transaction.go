package worktree

import (
	"context"
	"errors"
	"slices"
	"time"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/policy"
	"ralph/sandbox/guest"
)

// Transaction is a container for code that must leave no trace unless it is accepted, such as the gates on a candidate. End it
// with Keep or Rollback. If neither succeeds, the worktree is emptied before its next use.
type Transaction struct {
	*Container
	before state
	tree   repo.Hash
}

// FollowOnce has the worktree emptied if it was last used on a commit outside the history of tip. Only the first call checks,
// since within one run the branch only grows.
func (w *Worktree) FollowOnce(ctx context.Context, tip repo.Hash) {
	if !w.historyChecked {
		w.dropIfDiverged(ctx, tip)
	}
	w.historyChecked = true
}

// dropIfDiverged has the worktree emptied if it was last used on a commit outside the history of tip. Files from there must
// neither help this branch's gates nor be read by its agents.
func (w *Worktree) dropIfDiverged(ctx context.Context, tip repo.Hash) {
	if last := repo.ParseHash(w.state.Landed); !last.IsZero() && !w.pool.Store.Contains(ctx, tip, last) {
		w.state.Reusable = false
	}
}

// Begin starts a transaction on a commit that has landed. It is the slow part, and needs no candidate, so it can run while the
// agent works.
func (w *Worktree) Begin(ctx context.Context, landed repo.Commit, tag journal.Tag) (*Transaction, error) {
	w.dropIfDiverged(ctx, landed.Hash)
	container, err := w.Open(ctx)
	if err != nil {
		return nil, err
	}
	err = container.Provision(ctx, ViewOf(landed), tag)
	// A failing setup does not stop the transaction, as the candidate may fix it. If not, Load reports it.
	if _, failed := errors.AsType[*SetupError](err); failed || err == nil {
		err = container.call(ctx, container.client.Checkpoint)
	}
	if err != nil {
		container.Close()
		return nil, err
	}
	w.state.Landed = landed.Hash.String()
	return &Transaction{container, w.state, landed.Tree}, nil
}

// Load brings the workspace to a candidate, with its dependencies installed.
func (t *Transaction) Load(ctx context.Context, view View, tag journal.Tag) error {
	if err := t.Enter(); err != nil {
		return err
	}
	if err := t.Provision(ctx, view, tag); err != nil {
		return err
	}
	// What earlier gates built from a file that is now gone must neither help these nor fail them.
	changes, err := t.pool.Store.Diff(t.tree, view.Tree)
	if err != nil || !slices.ContainsFunc(changes, func(change repo.Change) bool { return change.New.Hash.IsZero() }) {
		return err
	}
	return t.call(ctx, func(ctx context.Context) error { return t.client.DropOutputs(ctx, t.w.state.Installed.At) })
}

// LoadAnew is Load, and then runs setup even if the manifests are unchanged, since its result may depend on other files too.
func (t *Transaction) LoadAnew(ctx context.Context, view View, tag journal.Tag) error {
	if err := t.Load(ctx, view, tag); err != nil {
		return err
	}
	return t.install(ctx, view, Job{Step: policy.StepInstall, Tag: tag})
}

// Show brings the workspace to a view, and runs none of its code: the dependencies stay as they are.
func (t *Transaction) Show(ctx context.Context, view View) error {
	if err := t.Enter(); err != nil {
		return err
	}
	return t.checkout(ctx, view)
}

// Enter must be called before any code runs in the transaction, so that Rollback, or the next run after a crash, undoes its
// writes. Load and Show call it.
func (t *Transaction) Enter() error {
	t.w.inTransaction = true
	return t.w.save()
}

// Keep ends a transaction whose commit has landed. What it left, such as build caches, stays.
func (t *Transaction) Keep(landed repo.Hash) error {
	defer t.Close()
	t.w.inTransaction, t.w.state.Landed = false, landed.String()
	return t.w.save()
}

// Rollback ends a transaction, and undoes whatever it wrote.
func (t *Transaction) Rollback(ctx context.Context) error {
	defer t.Close()
	w := t.w
	if !w.inTransaction {
		return nil
	}
	damaged := true
	// The guest restores tracked files from git objects, which a command may have altered, so those are checked first.
	if t.Usable() && !w.storage.ephemeral() && t.provideObjects(ctx, View{repo.ParseHash(t.before.Landed), t.tree}) == nil {
		// After a failure the worktree counts as damaged, and is filled from the seed again.
		_ = t.call(ctx, func(ctx context.Context) error {
			lost, err := t.client.Rollback(ctx, t.before.Installed.At)
			damaged = lost || err != nil
			return err
		})
	}
	w.inTransaction, w.state, w.tree = false, t.before, t.tree
	w.state.Reusable = !damaged
	return w.save()
}

// EmptyTemporary empties the folders that a fresh container would have empty, so that services can start there once more.
func (t *Transaction) EmptyTemporary(ctx context.Context) error {
	for _, dir := range []string{guest.Temp, guest.Home} {
		if _, err := t.Run(ctx, Job{Step: policy.StepGate, Args: Shell(":"), Empty: dir, Timeout: time.Minute}); err != nil {
			return err
		}
	}
	return nil
}
