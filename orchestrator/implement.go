package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"ralph/internal/agent"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
)

const roleImplement = "implement"

// rescueTimeout bounds the saving of an agent's work once the run has been told to end.
const rescueTimeout = time.Minute

// turn is what an agent made of an assignment.
type turn struct {
	reply reply
	claim agent.Claim
	// base is the tip that it worked on, and work a commit of its files on that.
	base, work repo.Commit
	// progressed is set if its files make a tree that was not seen before.
	progressed bool
	// unusable says why the store would not take its files.
	unusable string
}

// startingPoint is the branch's tip, with any earlier work on the task put on top.
type startingPoint struct {
	base              repo.Commit
	tree              repo.Hash
	landed, conflicts []string
}

// implement has the agent work on the task, through any faults of the provider or the engine.
func (w *worker) implement(ctx context.Context, a assignment) (t turn, err error) {
	progressed := false
	err = w.persist(ctx, a.tag, w.agentFor(roleImplement).Name()+" invocation", func() (err error) {
		t, err = w.takeTurn(ctx, a)
		progressed = progressed || t.progressed
		return err
	})
	t.progressed = progressed
	return t, err
}

func (w *worker) takeTurn(ctx context.Context, a assignment) (turn, error) {
	// An engine that failed may have left the last try's work in the worktree.
	if err := w.rescue(ctx, w.agents); err != nil {
		return turn{}, err
	}
	if err := w.pace(ctx, a.tag, roleImplement); err != nil {
		return turn{}, err
	}
	start, err := w.startingPoint(ctx, a)
	if err != nil {
		return turn{}, err
	}
	prompt, err := w.implementPrompt(a, start)
	if err != nil {
		return turn{}, &Stop{journal.Errored, err.Error()}
	}
	box, err := w.enter(ctx, a, start)
	if err != nil {
		return turn{}, err
	}
	w.agents.Warm(ctx)
	w.prepareTrial(ctx, a.tag)

	t := turn{base: start.base}
	t.reply, err = w.ask(ctx, box, call{tag: a.tag, role: roleImplement, attempt: a.attempt(), prompt: prompt})
	var saveErr error
	t.work, saveErr = w.save(ctx, w.agents, box, a.tag)
	if refused, ok := errors.AsType[*repo.RejectedError](saveErr); ok {
		t.unusable = refused.Reason
		return t, err
	} else if saveErr != nil {
		return t, cmp.Or(err, saveErr)
	}
	t.progressed = w.firstSight(t.work.Tree)
	t.claim = agent.ReadClaim(t.reply.said.Final, prompt)
	return t, cmp.Or(err, t.reply.asFault(t.work.Tree != start.tree))
}

func (w *worker) startingPoint(ctx context.Context, a assignment) (start startingPoint, err error) {
	start.base = w.queue.head()
	start.tree = start.base.Tree
	work, err := w.Plan.Store.Work(w.Plan.Branch.Name, a.workName())
	if err == nil && !work.Hash.IsZero() {
		start.tree, start.conflicts, err = w.Plan.Store.Rebase(ctx, work, start.base)
		if err == nil && work.Parent != start.base.Hash {
			start.landed, err = w.Plan.Store.Subjects(ctx, work.Parent, start.base.Hash)
		}
	}
	w.firstSight(start.base.Tree)
	w.firstSight(start.tree)
	return start, err
}

// enter returns a container whose workspace is at the starting point.
func (w *worker) enter(ctx context.Context, a assignment, start startingPoint) (*worktree.Box, error) {
	if err := w.seedApproved(ctx, start.base); err != nil {
		return nil, err
	}
	box, err := w.agents.Open(ctx)
	if err != nil {
		return nil, err
	}
	err = box.Provision(ctx, worktree.View{Head: start.base.Hash, Tree: start.tree}, a.tag)
	// Mending a setup that fails is part of the agent's job. The gates will tell it so.
	if _, failed := errors.AsType[*worktree.SetupError](err); failed || err == nil {
		err = w.agents.SetUnsaved(&worktree.Unsaved{Branch: w.Plan.Branch.Name, Work: a.workName(), Head: start.base.Hash.String(), Tree: start.tree.String()})
	}
	if err != nil {
		box.Close()
		return nil, err
	}
	return box, nil
}

// rescue saves the work that a crash or a lost container left in a worktree.
func (r *Run) rescue(ctx context.Context, tree *worktree.Worktree) error {
	if tree.Unsaved() == nil {
		return nil
	}
	_, err := r.save(ctx, tree, nil, journal.Tag{})
	if refused, ok := errors.AsType[*repo.RejectedError](err); ok {
		r.warn("Unfinished work could not be kept: " + refused.Reason)
		return nil
	}
	return err
}

// save snapshots an agent's work, less its edits to ralph's own files, and keeps
// it under a ref. It uses box if that still works, and closes it.
func (r *Run) save(ctx context.Context, tree *worktree.Worktree, box *worktree.Box, tag journal.Tag) (work repo.Commit, err error) {
	ctx, cancel := outliving(ctx, rescueTimeout)
	defer cancel()
	if box != nil && !box.Usable() {
		box.Close()
		box = nil
	}
	if box == nil {
		if box, err = tree.Open(ctx); err != nil {
			return work, err
		}
	}
	defer box.Close()
	unsaved, store := tree.Unsaved(), r.Plan.Store
	from := worktree.View{Head: repo.ParseHash(unsaved.Head), Tree: repo.ParseHash(unsaved.Tree)}
	base, err := store.Commit(from.Head)
	if err != nil {
		return work, err
	}
	files, err := box.Snapshot(ctx, from)
	if _, refused := errors.AsType[*repo.RejectedError](err); refused {
		return work, cmp.Or(tree.SetUnsaved(nil), err)
	} else if err != nil {
		return work, err
	}
	files, dropped, err := r.withoutOwnFiles(files, base.Tree)
	if err != nil {
		return work, err
	} else if len(dropped) > 0 {
		r.Journal.Emit(journal.Event{Kind: journal.Notice, Tag: tag, Message: "Dropped the agent's edits to " + strings.Join(dropped, " and ")})
	}
	if work, err = store.NewCommit(base.Hash, files, r.Author, "Unfinished work on "+unsaved.Work+"\n"); err != nil {
		return work, err
	}
	kept := work.Hash
	if files == base.Tree {
		kept = repo.Hash{}
	}
	if err := store.KeepWork(unsaved.Branch, unsaved.Work, kept); err != nil {
		return work, err
	}
	return work, tree.SetUnsaved(nil)
}

// outliving returns a context that ends some time after ctx does.
func outliving(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = sleep(later, grace)
		cancel(context.Cause(ctx))
	})
	return later, func() { stop(); cancel(nil) }
}
