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
	"ralph/orchestrator/mergequeue"
	"ralph/orchestrator/verify"
)

// landing is a commit on the branch, and what is known of it.
type landing struct {
	commit              repo.Hash
	evidence, unchecked []string
	// proof says in one line what was shown, and what was not.
	proof string
}

// verifyAndLand takes a candidate through the merge queue, again each time that a commit ahead of it fails.
func (w *worker) verifyAndLand(ctx context.Context, c *candidate) (l landing, v verdict, err error) {
	err = w.retrier.Do(ctx, c.assignment.tag, "Verification", func() (err error) {
		for {
			if l, v, err = w.tryToLand(ctx, c); !errors.Is(err, mergequeue.ErrRebuild) {
				return err
			}
		}
	})
	return l, v, err
}

func (w *worker) tryToLand(ctx context.Context, c *candidate) (l landing, v verdict, err error) {
	change := mergequeue.Change{Work: c.work, Subject: subjectOf(w.journal, c.assignment)}
	if c.finishes {
		change.Finishes = c.assignment.tag.Key
	}
	entry, err := w.queue.Join(ctx, change)
	if err != nil {
		return l, v, err
	}
	defer w.queue.Leave(entry)
	if len(entry.Conflicts) > 0 && entry.Stacked() {
		return l, v, cmp.Or(entry.Wait(), mergequeue.ErrRebuild) // A conflict with a commit that then fails is no conflict.
	} else if len(entry.Conflicts) > 0 {
		reason := "it conflicts with work that landed meanwhile, in " + strings.Join(entry.Conflicts, ", ")
		return l, verdict{outcome: journal.Raced, reason: reason}, nil
	}

	report, v, err := w.prove(ctx, c, entry)
	if err == nil && !v.decided() {
		if l, err = w.land(entry, c, report); c.finishes {
			v.outcome = journal.Landed
		} else {
			v.outcome = journal.Continued
		}
	}
	w.queue.Withdraw(entry)
	err = cmp.Or(err, w.verifier.Finish(ctx, l.commit))
	switch {
	case err != nil && errors.Is(context.Cause(entry.Context()), mergequeue.ErrRebuild):
		return l, v, mergequeue.ErrRebuild // An engine reports only that its work was cut short, and not why.
	case err == nil && report.Failure != nil && entry.Parent.Hash != c.base.Hash:
		v, err = w.blame(ctx, c, v)
	}
	return l, v, err
}

// prove has an entry verified and reviewed, and waits for its turn to land. The verdict is undecided if it may land.
func (w *worker) prove(ctx context.Context, c *candidate, entry *mergequeue.Entry) (report verify.Report, v verdict, err error) {
	request := w.requestFor(c, entry.Parent, entry.Commit)
	request.SetUpAgain = c.assignment.history.Record.Attempts > 0
	if entry.Stacked() {
		request.AwaitParent = entry.AwaitParent
	}
	if report, err = w.verifier.Verify(entry.Context(), request); err == nil && report.Failure == nil {
		entry.SetVerified()
		err = w.verifier.Compare(entry.Context(), request, &report)
	}
	if err != nil {
		return report, v, err
	}
	if v = verdictOf(report.Failure); !v.decided() && c.needsReview(w.config.Verify, report) {
		if v, err = w.adviser.review(ctx, c, report); err != nil {
			return report, v, err
		}
	}
	// Whoever is at fault, nothing that was built on this commit can land, so it is rebuilt at once.
	if v.decided() {
		w.queue.Withdraw(entry)
	}
	// A failure counts only once everything below it is known to be good.
	if err := entry.Wait(); err != nil || v.decided() {
		return report, v, err
	}
	report.Failure = w.gates.Accept(report)
	return report, verdictOf(report.Failure), nil
}

func (w *worker) requestFor(c *candidate, parent, commit repo.Commit) verify.Request {
	task := c.assignment.task
	words := append([]string{task.Title, task.Description, c.assignment.history.Why}, task.Criteria...)
	for _, field := range task.Extra {
		words = append(words, field.Value)
	}
	return verify.Request{
		Tag: c.assignment.tag, Commit: commit, Parent: parent, Tip: w.queue.Tip(), Task: strings.Join(words, "\n"),
		Gates: w.gates.For(parent.Tree, commit.Tree), Checks: c.checks,
	}
}

// blame finds out whether work that failed on top of other commits fails on its own too. If not, it costs no attempt.
func (w *worker) blame(ctx context.Context, c *candidate, together verdict) (verdict, error) {
	alone, err := w.verifier.Verify(ctx, w.requestFor(c, c.base, c.work))
	if err == nil && alone.Failure == nil {
		together.outcome = journal.Raced
		together.reason = "it passes on its own, but together with work that landed meanwhile " + together.reason
	}
	return together, cmp.Or(err, w.verifier.Finish(ctx, repo.Hash{}))
}

// land puts the tree that was verified on the branch, with its evidence in the message.
func (w *worker) land(entry *mergequeue.Entry, c *candidate, report verify.Report) (l landing, err error) {
	add := func(kind string, has bool) {
		if has {
			l.evidence = append(l.evidence, kind)
		}
	}
	add(evidence.Gates, len(report.Passed) > 0)
	add(evidence.Tests, report.Proof.ShowsChange())
	add(evidence.Criteria, len(c.checks) > 0)
	add(evidence.Review, c.review != nil)
	add(evidence.Unverified, len(l.evidence) == 0)
	if l.unchecked = c.deferred; c.review == nil {
		l.unchecked = slices.Concat(c.unchecked, c.deferred)
	}
	proof := report.Proof
	proof.Reviewed, proof.CriteriaRun, proof.CriteriaUnchecked = c.review != nil, len(c.checks), len(c.unchecked)
	if proof.Reviewed {
		proof.CriteriaReviewed, proof.CriteriaUnchecked = len(c.unchecked), 0
	}
	l.proof = inert(w.journal, proof.String())
	l.commit, err = w.queue.Land(entry, messageOf(w.journal, c, l), repo.Mark{Evidence: l.evidence, Proof: l.proof})
	return l, err
}
