// Package verify runs the gates and the criteria on a tree, in a worktree that no agent has touched, and returns a Report.
// It lands nothing.
package verify

import (
	"context"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
	"ralph/orchestrator/retry"
	"ralph/orchestrator/stop"
	"ralph/prompts"
)

// Request is a commit, and what it must pass.
type Request struct {
	Tag    journal.Tag
	Commit repo.Commit
	// Tip is the last commit that has landed. The worktree is set up for it first, so that what Commit changes can be undone.
	Tip    repo.Commit
	Gates  []project.Gate
	Checks []evidence.Check
	// SetUpAgain has a failure tried once more after a new setup. Setup may generate code from files that are no manifests,
	// and then what is installed is out of date.
	SetUpAgain bool

	// excuseAll lets every gate fail, and mayRewrite lets the gates change any tracked file.
	excuseAll, mayRewrite bool
}

// Report is what the gates and the criteria made of a commit.
type Report struct {
	// Failure is nil if the commit passed.
	Failure *Failure
	// Passed names the fatal gates that passed, and Excused has those that failed but were allowed to.
	Passed  []string
	Excused []GateFailure
	// Outputs has what each gate and criterion printed.
	Outputs []prompts.Document
	// Rewritten lists the tracked files that the gates changed.
	Rewritten []string
	// Visits are the criteria that the browser carried out, in a final verification.
	Visits []Visit

	// servicesDown describes the services that did not come up.
	servicesDown string
	setupFailed  bool
}

// Clean reports whether the gates ran, and all passed on the tree just as it is.
func (r Report) Clean() bool {
	return r.Failure == nil && len(r.Passed) > 0 && len(r.Excused)+len(r.Rewritten) == 0
}

// Failure is why a commit did not pass. Both parts go to the user, and into the task's next prompt.
type Failure struct{ Reason, Output string }

// GateFailure is the failure of one gate.
type GateFailure struct {
	Gate    string
	Failure Failure
}

// Options is what a Verifier needs.
type Options struct {
	Config  *config.Config
	Journal *journal.Journal
	Retrier *retry.Retrier
	Gates   *Gates
	// Worktree is the Verifier's own.
	Worktree *worktree.Worktree
}

// Verifier verifies one commit at a time. Each worker has one.
type Verifier struct {
	opts Options
	// prepared is the container that Prepare has started, and open the one that Verify has left for Finish.
	prepared *preparation
	open     *worktree.Transaction
}

// New returns a Verifier.
func New(opts Options) *Verifier { return &Verifier{opts: opts} }

// Verify runs a request. An error means that the sandbox failed, and says nothing of the commit. Call Finish after it in any case.
func (v *Verifier) Verify(ctx context.Context, request Request) (Report, error) {
	if len(request.Gates)+len(request.Checks) == 0 {
		return Report{}, nil
	}
	first, err := v.verifyOnce(ctx, request, (*worktree.Transaction).Load)
	if err != nil || first.Failure == nil || first.setupFailed || !request.SetUpAgain ||
		v.opts.Gates.pool.SetupKey(request.Commit.Tree) == "" {
		return first, err
	}
	if err := v.Finish(ctx, repo.Hash{}); err != nil {
		return first, err
	}
	second, err := v.verifyOnce(ctx, request, (*worktree.Transaction).LoadAnew)
	if second.setupFailed {
		return first, err
	}
	return second, err
}

// Finish ends a verification. If its tree has landed, as that commit, what the gates wrote stays in the worktree, which keeps
// build caches warm. For the zero hash all of it is undone, so that rejected code cannot affect a later verification.
func (v *Verifier) Finish(ctx context.Context, landed repo.Hash) error {
	tx := v.open
	if v.open = nil; tx == nil {
		return nil
	} else if !landed.IsZero() {
		_ = tx.Keep(landed) // If that cannot be recorded, the worktree is emptied next time.
		return nil
	}
	ctx, cancel := stop.WithGrace(ctx)
	defer cancel()
	return tx.Rollback(ctx)
}

// loader brings a worktree to the commit that is to be verified.
type loader func(*worktree.Transaction, context.Context, worktree.View, journal.Tag) error

func (v *Verifier) verifyOnce(ctx context.Context, request Request, load loader) (report Report, err error) {
	if v.open = v.takePrepared(); v.open == nil {
		if v.open, err = v.opts.Worktree.Begin(ctx, request.Tip, request.Tag); err != nil {
			return report, err
		}
	}
	setupErr := load(v.open, ctx, worktree.ViewOf(request.Commit), request.Tag)
	if report, err = v.run(ctx, v.open.Container, request, setupErr); err != nil {
		return report, err
	}
	return report, v.open.StopServices(ctx)
}
