package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator/evidence"
)

// candidate is work that is ready for the gates.
type candidate struct {
	assignment
	base, work repo.Commit
	// finishes is false for a commit that is no task's last, such as one step of a prompt loop.
	finishes bool
	// checks are the criteria that ralph runs now, deferred those for the browser at the end, and unchecked the others.
	checks              []evidence.Check
	deferred, unchecked []string
	// doubts say why the gates are not enough, so that a reviewer must approve.
	doubts []string
	// review is the reviewer's verdict, once there is one. It holds wherever the work ends up in the queue.
	review *verdict
}

// landing is a commit on the branch, and what is known of it.
type landing struct {
	Commit    repo.Hash
	Evidence  []string
	unchecked []string
	// digest is set if its tree passed every gate.
	digest string
}

// land takes a candidate through the merge queue, again each time that a commit ahead of it fails.
func (w *worker) land(ctx context.Context, c *candidate) (l landing, v verdict, err error) {
	err = w.persist(ctx, c.tag, "Verification", func() (err error) {
		for {
			if l, v, err = w.tryToLand(ctx, c); !errors.Is(err, errOvertaken) {
				return err
			}
		}
	})
	return l, v, err
}

func (w *worker) tryToLand(ctx context.Context, c *candidate) (l landing, v verdict, err error) {
	var x exam
	var conflicts []string
	key := c.tag.Key
	if !c.finishes {
		key = ""
	}
	e, err := w.queue.join(ctx, key, func(parent repo.Commit, coming map[string]repo.Mark) (_ repo.Commit, err error) {
		x, conflicts, err = w.propose(ctx, c, parent, coming)
		return x.commit, err
	})
	if err != nil {
		return l, v, err
	}
	defer e.cancel(nil)
	defer w.queue.leave(e)
	if len(conflicts) > 0 && e.ahead != nil {
		// A conflict with a commit that then fails is no conflict.
		return l, v, cmp.Or(e.await(), errOvertaken)
	} else if len(conflicts) > 0 {
		return l, verdict{outcome: journal.Raced, reason: "it conflicts with work that landed meanwhile, in " + strings.Join(conflicts, ", ")}, nil
	}

	failedExam := false
	err = w.verify(e.ctx, x, func(f findings) (_ repo.Hash, err error) {
		defer w.queue.leave(e)
		if v, failedExam = f.verdict, f.decided(); !failedExam {
			v, err = w.review(ctx, c, f)
		}
		// Whoever is at fault, nothing that was built on this commit can land, so that need not wait to be built again.
		if v.decided() {
			w.queue.leave(e)
		}
		// A failure counts only once everything below it is known to be good.
		if err == nil {
			err = e.await()
		}
		if err == nil && !v.decided() {
			v = w.nowRequired(f.tolerated)
			failedExam = v.decided()
		}
		if err == nil && !v.decided() {
			l, err = w.commit(e, c, f)
			v.outcome = journal.Landed
		}
		return l.Commit, err
	})
	// An engine does not pass on why its work was cut short, and that is no failure of its own.
	if err != nil && errors.Is(context.Cause(e.ctx), errOvertaken) {
		return l, v, errOvertaken
	}
	if err == nil && failedExam && x.commit.Parent != c.base.Hash {
		v, err = w.blame(ctx, c, v)
	}
	return l, v, err
}

// propose builds the tree that would land a candidate on parent, or lists the files in which that fails.
func (w *worker) propose(ctx context.Context, c *candidate, parent repo.Commit, coming map[string]repo.Mark) (x exam, conflicts []string, err error) {
	tree, conflicts, err := w.Plan.Store.Rebase(ctx, c.work, parent)
	if err == nil && len(conflicts) == 0 && parent.Hash != c.base.Hash {
		conflicts, err = w.filteredPaths(ctx, parent.Tree, tree)
	}
	if err != nil || len(conflicts) > 0 {
		return x, conflicts, err
	}
	if tree, err = w.withTaskFile(ctx, tree, coming); err != nil {
		return x, nil, err
	}
	x = exam{tag: c.tag, gates: w.gatesFor(parent.Tree, tree), checks: c.checks, thorough: c.record.Attempts > 0}
	x.commit, err = w.Plan.Store.NewCommit(parent.Hash, tree, w.Author, w.subject(c)+"\n")
	return x, nil, err
}

// filteredPaths lists the changed files to which a task that landed meanwhile has given a filter.
func (r *Run) filteredPaths(ctx context.Context, from, to repo.Hash) (paths []string, err error) {
	filtered, err := r.Plan.Store.Filtered(ctx, from, to)
	for _, file := range filtered {
		paths = append(paths, file.Path)
	}
	return paths, err
}

// blame finds out whether work that failed on top of other commits fails on its own too.
func (w *worker) blame(ctx context.Context, c *candidate, together verdict) (verdict, error) {
	alone := exam{tag: c.tag, commit: c.work, gates: w.gatesFor(c.base.Tree, c.work.Tree), checks: c.checks}
	err := w.verify(ctx, alone, func(f findings) (repo.Hash, error) {
		if !f.decided() {
			together.outcome = journal.Raced
			together.reason = "it passes on its own, but together with work that landed meanwhile " + together.reason
		}
		return repo.Hash{}, nil
	})
	return together, err
}

// commit puts the tree that was examined on the branch, with its evidence in the message.
func (w *worker) commit(e *entry, c *candidate, f findings) (l landing, err error) {
	add := func(kind string, has bool) {
		if has {
			l.Evidence = append(l.Evidence, kind)
		}
	}
	add(evidence.Gates, len(f.passed) > 0)
	add(evidence.Criteria, len(c.checks) > 0)
	add(evidence.Review, c.review != nil)
	add(evidence.Unverified, len(l.Evidence) == 0)
	if l.unchecked = c.deferred; c.review == nil {
		l.unchecked = slices.Concat(c.unchecked, c.deferred)
	}
	if len(f.passed) > 0 && len(f.tolerated)+len(f.rewritten) == 0 {
		l.digest = w.digest(e.commit.Tree)
	}
	message := w.message(c, l)
	l.Commit, err = w.queue.land(e, func(tip repo.Commit) (repo.Commit, error) {
		commit, err := w.Plan.Store.NewCommit(tip.Hash, e.commit.Tree, w.Author, message)
		if err == nil {
			err = w.Plan.Store.Land(w.Plan.Branch.Name, commit.Hash)
		}
		if err == nil && c.finishes {
			w.mu.Lock()
			w.Plan.Marks[c.tag.Key] = repo.Mark{Kind: repo.Landed, Commit: commit.Hash, Evidence: l.Evidence}
			w.mu.Unlock()
		}
		w.require(f.passed)
		return commit, err
	})
	return l, err
}
