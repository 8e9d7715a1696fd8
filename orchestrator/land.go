package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"ralph/internal/journal"
	"ralph/internal/repo"
)

// candidate is work that is ready for the gates.
type candidate struct {
	assignment
	work repo.Commit
	// finishes is false for one step of a prompt loop.
	finishes bool
}

// land takes a candidate through the merge queue, again each time that a commit ahead of it fails.
func (w *worker) land(ctx context.Context, c candidate) (landing repo.Landing, v verdict, err error) {
	err = w.persist(ctx, c.tag, "Verification", func() (err error) {
		for {
			if landing, v, err = w.tryToLand(ctx, c); !errors.Is(err, errOvertaken) {
				return err
			}
		}
	})
	return landing, v, err
}

func (w *worker) tryToLand(ctx context.Context, c candidate) (repo.Landing, verdict, error) {
	var p proposal
	key := c.tag.Key
	if !c.finishes {
		key = ""
	}
	e, err := w.queue.join(ctx, key, func(parent repo.Commit, done func(string) bool) (_ repo.Commit, err error) {
		p, err = w.propose(ctx, c, parent, done)
		return p.commit, err
	})
	if err != nil {
		return repo.Landing{}, verdict{}, err
	}
	defer w.queue.leave(e)

	if len(p.conflicts) > 0 {
		// A conflict with a commit that then fails is no conflict.
		if e.ahead != nil {
			return repo.Landing{}, verdict{}, cmp.Or(e.await(), errOvertaken)
		}
		return repo.Landing{}, verdict{outcome: journal.Raced, reason: "it conflicts with work that landed meanwhile, in " + strings.Join(p.conflicts, ", ")}, nil
	}

	v, err := w.verify(e.ctx, c, p, func(v verdict) (landed bool, err error) {
		// A failure counts only once everything below it is known to be good.
		if err := e.await(); err != nil || v.decided() {
			w.queue.leave(e)
			return false, err
		}
		err = w.queue.land(e, func(commit repo.Hash) error { return w.Plan.Store.Land(w.Plan.Branch.Name, commit) })
		return err == nil, err
	})
	switch {
	case err != nil:
		return repo.Landing{}, verdict{}, err
	case !v.decided():
		return repo.Landing{Commit: p.commit.Hash, Evidence: p.evidence()}, verdict{outcome: journal.Landed}, nil
	case p.commit.Parent != c.work.Parent:
		v, err = w.blame(ctx, c, v)
	}
	return repo.Landing{}, v, err
}

// blame finds out whether work that failed on top of other commits fails on its own too.
func (w *worker) blame(ctx context.Context, c candidate, together verdict) (verdict, error) {
	base, err := w.Plan.Store.Commit(c.work.Parent)
	if err != nil {
		return verdict{}, err
	}
	alone := proposal{commit: c.work, gates: w.gatesFor(base.Tree, c.work.Tree)}
	v, err := w.verify(ctx, c, alone, func(verdict) (bool, error) { return false, nil })
	if err == nil && !v.decided() {
		together.outcome = journal.Raced
		together.reason = "it passes on its own, but together with work that landed meanwhile " + together.reason
	}
	return together, err
}

// propose builds the commit that would land a candidate on parent.
func (w *worker) propose(ctx context.Context, c candidate, parent repo.Commit, done func(key string) bool) (p proposal, err error) {
	tree, conflicts, err := w.Plan.Store.Rebase(ctx, c.work, parent)
	if err != nil || len(conflicts) > 0 {
		return proposal{conflicts: conflicts}, err
	}
	if tree, err = w.withTaskFile(tree, done); err != nil {
		return p, err
	}
	p.gates = w.gatesFor(parent.Tree, tree)
	p.commit, err = w.Plan.Store.NewCommit(parent.Hash, tree, w.Author, w.message(c, p.evidence()))
	return p, err
}

func (w *worker) message(c candidate, evidence []string) string {
	var run string
	w.Journal.View(func(s *journal.State) { run = s.Run.ID })
	subject := c.task.ID + ": " + c.task.Title
	if c.task.UntilSignal {
		subject = fmt.Sprintf("%s (step %d)", c.task.Title, c.attempt())
	}
	lines := []string{subjectLine(w.Gateway.Redact(subject)), "", repo.TrailerRun + ": " + run, repo.TrailerTask + ": " + oneLine(c.task.ID)}
	if c.finishes {
		lines = append(lines, repo.TrailerKey+": "+c.tag.Key)
	}
	return strings.Join(append(lines, repo.TrailerEvidence+": "+strings.Join(evidence, ", "), ""), "\n")
}

// oneLine keeps text from adding lines, such as trailers, or terminal escapes to a commit.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func subjectLine(text string) string {
	const longest = 120
	if runes := []rune(oneLine(text)); len(runes) > longest {
		return string(runes[:longest-3]) + "..."
	}
	return oneLine(text)
}
