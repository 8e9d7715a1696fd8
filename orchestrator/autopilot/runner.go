// Package autopilot takes a report to a pull request: it chooses the report,
// has a model choose its first item, and has agents plan and build that.
//
// A stranger may have written the report. So it, and all that a model derives
// from it, is only ever text: it names no path, command, ref or address that the host uses as given.
package autopilot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ralph/internal/config"
	"ralph/internal/forge"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/pullrequest"
	"ralph/prompts"
)

// Access is what a planning agent can see.
type Access int

const (
	// ReadRepository shows it the base commit.
	ReadRepository Access = iota
	// NoAccess shows it nothing of the user's.
	NoAccess
	// SearchWeb lets it use the provider's search, and therefore shows it nothing of the user's.
	SearchWeb
)

// Agents runs agents in sandboxes, on the checkout's Head.
type Agents interface {
	// CheckPrerequisites finds all that are missing, those of sandboxes too if asked. It starts nothing, and is safe to repeat.
	CheckPrerequisites(ctx context.Context, sandboxes bool) error
	// CheckBase runs setup and the gates, and returns an error if a run of the tasks would refuse to start.
	CheckBase(ctx context.Context) error
	// Ask puts a question to an agent. It is safe for concurrent use.
	Ask(ctx context.Context, access Access, q invoke.Question) (string, error)
	// Execute runs a plan as `ralph run` does.
	Execute(ctx context.Context, e Execution) (journal.Summary, error)
}

// Execution is a run of the tasks.
type Execution struct {
	Plan *plan.Plan
	// Began is when autopilot started, from which limits.max_duration counts.
	Began time.Time
	// Watch is given the run's events.
	Watch func(journal.Event)
}

// Options is what Run needs.
type Options struct {
	Config *config.Config
	// Checkout has its Head moved to the commit that the run starts from. Its files stay as they are.
	Checkout *repo.Checkout
	Store    *repo.Store
	Files    *Files
	Author   repo.Identity
	// Journal is for the phases before and after execution.
	Journal *journal.Journal
	Gateway *gateway.Gateway
	Prompts *prompts.Set
	Agents  Agents
	// Model is nil if the agent is to read the report.
	Model *Model
	// AskUser puts a question to the user.
	AskUser func(ctx context.Context, question string) (string, error)

	// Base names the base branch. Remote is nil if there is none, Forge if it is not known, and Sender if no pull request is wanted.
	Base   string
	Remote *repo.Remote
	Forge  *forge.Forge
	Sender *pullrequest.Sender

	// Reports is the absolute path of the reports' folder.
	Reports string
	// OwnReports is set if the repository had no say in which folder that is. Only then are files that git ignores read.
	OwnReports                   bool
	DryRun, Resume, WithResearch bool
	// AllowFailing lets the gates fail on the base commit.
	AllowFailing bool
	// ResumeCommand is what the user types to carry a run on. It has their flags, without which it could push what they meant to keep.
	ResumeCommand string
}

// runner has what the runs of several reports share.
type runner struct {
	opts  Options
	began time.Time
	// base is the base branch's commit, and pulled lists the branches that have had a pull request.
	base   repo.Hash
	pulled []string
	// checked is the commit whose gates have passed, so that several reports share one check.
	checked repo.Hash
}

// Run carries on a report's run that was cut short, or else starts one. The caller holds the checkout's lock.
// It returns how that ended. The error is nil if the reason has been shown.
func Run(ctx context.Context, opts Options) (journal.RunState, error) {
	rn := &runner{opts: opts, began: time.Now()}
	past, err := rn.opts.Files.records(func(name string, why error) { rn.opts.Journal.Warn("Passing over %s: %s", name, why) })
	if err == nil {
		err = rn.fetchBase(ctx)
	}
	if err != nil {
		return journal.Errored, err
	}
	if run := find(past, func(r *Record) bool { return r.cutShort() || rn.opts.Resume && r.Status == Failed }); run != nil && !rn.opts.DryRun {
		return (&reportRun{opts: opts, runner: rn, record: run, past: past}).run(ctx)
	} else if rn.opts.Resume {
		rn.say("Nothing to do: there is no unfinished run to carry on")
		return journal.Complete, nil
	}
	runs, err := rn.discover(ctx, past)
	if err != nil {
		return journal.Errored, err
	}
	// Without saved state, a report that yields no work comes first each time, and must not hold up the older ones.
	state, tried := journal.Complete, 0
	for run := range runs {
		if err != nil {
			rn.opts.Journal.Warn("Going on to the next report: %s", err)
		}
		rr := &reportRun{opts: opts, runner: rn, record: run, past: past}
		state, err = rr.run(ctx)
		past = append([]*Record{run}, past...)
		fruitless := rejects(err) || err == nil && rr.analysis.NothingToDo != ""
		if tried++; !fruitless || tried == maxReports || ctx.Err() != nil {
			break
		}
	}
	if tried == 0 {
		rn.say("Nothing to do: there is no new report")
		rn.mentionUnfinished(past)
	}
	return state, err
}

// mentionUnfinished names the run that --resume would take, so that "nothing to do" is not read as "all is done".
func (rn *runner) mentionUnfinished(past []*Record) {
	if run := find(past, func(r *Record) bool { return r.Status != Completed }); run != nil {
		rn.say("Run %s, for the report %s, stopped while %s\nCarry on: %s", run.RunID, run.ReportPath, run.phase(), rn.opts.ResumeCommand)
	}
}

// rejects reports whether err says that a model can make nothing valid of the report.
func rejects(err error) bool {
	_, unanswered := errors.AsType[*invoke.UnansweredError](err)
	return unanswered || errors.Is(err, errTooLong)
}

func (rn *runner) fetchBase(ctx context.Context) (err error) {
	switch {
	case rn.opts.Remote != nil:
		rn.base, err = rn.opts.Remote.Fetch(ctx, rn.opts.Base, rn.opts.Config.Autopilot.BranchPrefix)
	case rn.opts.Base != "":
		rn.base, err = rn.opts.Checkout.BranchTip(ctx, rn.opts.Base)
	default:
		rn.base = rn.opts.Checkout.Head
	}
	if err == nil && rn.base.IsZero() {
		return fmt.Errorf("the base branch %s has no commit: make one, or set git.base_branch", rn.opts.Base)
	}
	return err
}

func (rn *runner) say(format string, args ...any) {
	rn.opts.Journal.Notice(journal.Tag{}, format, args...)
}
