// Package verify runs the gates and the criteria on a tree, in a worktree that no agent has touched, and returns a Report.
// It judges by what each test did, beside what it did on the commit before. It lands nothing.
package verify

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/results"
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
	// Parent is what Commit is built on. AwaitParent is set if that has not landed, and returns once it has been verified.
	Parent      repo.Commit
	AwaitParent func() error
	// Task has the task's words. A failing test that they name is not excused.
	Task string
	// SetUpAgain has a failure tried once more after a new setup. Setup may generate code from files that are no manifests,
	// and then what is installed is out of date.
	SetUpAgain bool
}

// Report is what the gates and the criteria made of a commit.
type Report struct {
	// Failure is nil if the commit passed.
	Failure *Failure
	// Passed names the fatal gates that passed and are evidence, and Excused has those that failed but were allowed to.
	Passed  []string
	Excused []GateFailure
	Results Results
	// Outputs has what each gate and criterion printed.
	Outputs []prompts.Document
	// Rewritten lists the tracked files that the gates changed.
	Rewritten []string
	// Visits are the criteria that the browser carried out, in a final verification.
	Visits []Visit

	// Proof has what the tests show. Doubts say why that is not enough, so that a reviewer must approve, and
	// Breaches name the tests that they are about. Compare fills these in.
	Proof    evidence.Proof
	Doubts   []string
	Breaches []prompts.Document

	// failed has the tests that Failure is about. mayBeFlaky is set if a second run of the same tree may do.
	failed     []results.Test
	mayBeFlaky bool
	// took is how long each gate ran.
	took map[string]time.Duration
	// servicesDown describes the services that did not come up.
	servicesDown string
	setupFailed  bool
}

// Clean reports whether the gates ran, and all passed on the tree just as it is, but for tests that were excused.
func (r Report) Clean() bool {
	return r.Failure == nil && len(r.Results) > 0 && len(r.Excused)+len(r.Rewritten) == 0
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
	// Base is where the run's branch left the user's. TaskFile is the path of the task list, if each commit changes it.
	Base     repo.Commit
	TaskFile string
	// Worktree is the Verifier's own.
	Worktree *worktree.Worktree
}

// Verifier verifies one commit at a time. Each worker has one.
type Verifier struct {
	opts Options
	// prepared is the container that Prepare has started, and open the one that Verify has left for Finish.
	prepared *preparation
	open     *worktree.Transaction
	// before waits for the results of the commit that the one in open is built on.
	before func() (Results, error)
}

// New returns a Verifier.
func New(opts Options) *Verifier { return &Verifier{opts: opts} }

// Verify runs a request. An error means that the sandbox failed, and says nothing of the commit. Call Finish after it in any case.
func (v *Verifier) Verify(ctx context.Context, request Request) (Report, error) {
	if len(request.Gates)+len(request.Checks) == 0 {
		return Report{}, nil
	}
	if err := v.findParent(ctx, request); err != nil {
		return Report{}, err
	}
	tip, _ := v.opts.Gates.recall(request.Tip.Tree)
	return v.verify(ctx, request, rules{
		keepGoing: func(gate string) bool {
			return len(tip.Results[gate].With(results.Failed)) > 0 || v.opts.Gates.isExcused(gate)
		},
		excusedGate: v.opts.Gates.isExcused,
		standing: func(gate string) (func(results.Test) standing, error) {
			before, err := v.before()
			was := before[gate].Statuses()
			return func(test results.Test) standing {
				switch status := was[test.ID()]; {
				case status == results.Passed:
					return mayFlake
				case evidence.Names(request.Task, test):
					return mustPass
				case status == results.Failed || v.opts.Gates.isExcused(gate):
					return mayFail
				}
				return mustPass
			}, err
		},
	})
}

// findParent sets before. It runs the gates on a parent that has landed, if its results are not remembered.
func (v *Verifier) findParent(ctx context.Context, request Request) error {
	if request.AwaitParent == nil {
		known, err := v.resultsOf(ctx, request.Parent)
		v.before = func() (Results, error) { return known, nil }
		return err
	}
	v.before = sync.OnceValues(func() (Results, error) {
		if err := request.AwaitParent(); err != nil {
			return nil, err
		} else if parent, known := v.opts.Gates.recall(request.Parent.Tree); known {
			return parent.Results, nil
		}
		return nil, errors.New("the test results of the commit ahead in the queue have been removed from the cache")
	})
	return nil
}

// verify runs a request, and once more in a fresh container if the failure may not be the commit's fault.
func (v *Verifier) verify(ctx context.Context, request Request, judged rules) (Report, error) {
	report, err := v.verifyOnce(ctx, request, judged, (*worktree.Transaction).Load)
	setUpAgain := request.SetUpAgain && v.opts.Gates.pool.SetupKey(request.Commit.Tree) != ""
	if first := report; err == nil && first.Failure != nil && !first.setupFailed && (first.mayBeFlaky || setUpAgain) {
		load := (*worktree.Transaction).Load
		if setUpAgain {
			load = (*worktree.Transaction).LoadAnew
		}
		if err := v.Finish(ctx, repo.Hash{}); err != nil {
			return first, err
		}
		if first.mayBeFlaky {
			v.sayAgain(request.Tag, first)
		}
		if first.mayBeFlaky && judged.measuring {
			judged.keepGoing = always // Only so does a gate with failing tests show what its other steps do.
		}
		if report, err = v.verifyOnce(ctx, request, judged, load); report.setupFailed {
			report = first
		}
		v.noteFlakes(request.Tag, first, &report)
	}
	if err != nil || report.Failure != nil || len(request.Gates) == 0 {
		return report, err
	}
	return report, v.opts.Gates.remember(request.Commit.Tree, report)
}

func (v *Verifier) sayAgain(tag journal.Tag, first Report) {
	v.opts.Journal.Notice(tag, "Running the gates once more, in a fresh container, for %s", evidence.Few(evidence.IDs(first.failed), 3))
}

// noteFlakes names the tests that failed in the first run, and passed in a second that passed as a whole.
func (v *Verifier) noteFlakes(tag journal.Tag, first Report, second *Report) {
	now := results.Run{Tests: second.Results.With(results.Passed)}.Statuses()
	flaky := slices.DeleteFunc(evidence.IDs(first.failed), func(id string) bool { return now[id] == "" })
	if second.Failure == nil && len(flaky) > 0 {
		second.Proof.Flaky = flaky
		v.opts.Journal.Notice(tag, "Flaky, as the second run passed: %s", evidence.Few(flaky, 10))
	}
}

// Finish ends a verification. If its tree has landed, as that commit, what the gates wrote stays in the worktree, which keeps
// build caches warm. For the zero hash all of it is undone, so that rejected code cannot affect a later verification.
func (v *Verifier) Finish(ctx context.Context, landed repo.Hash) error {
	tx := v.open
	if v.open = nil; tx == nil {
		return nil
	} else if !landed.IsZero() && tx.Usable() {
		_ = tx.Keep(landed) // If that cannot be recorded, the worktree is emptied next time.
		return nil
	}
	ctx, cancel := stop.WithGrace(ctx)
	defer cancel()
	return tx.Rollback(ctx)
}

// loader brings a worktree to the commit that is to be verified.
type loader func(*worktree.Transaction, context.Context, worktree.View, journal.Tag) error

func (v *Verifier) verifyOnce(ctx context.Context, request Request, judged rules, load loader) (report Report, err error) {
	if v.open = v.takePrepared(); v.open == nil {
		if v.open, err = v.opts.Worktree.Begin(ctx, request.Tip, request.Tag); err != nil {
			return report, err
		}
	}
	setupErr := load(v.open, ctx, worktree.ViewOf(request.Commit), request.Tag)
	if report, err = v.run(ctx, v.open.Container, request, judged, setupErr); err != nil {
		return report, err
	}
	return report, v.open.StopServices(ctx)
}
