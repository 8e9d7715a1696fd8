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
	"ralph/orchestrator"
	"ralph/orchestrator/pullrequest"
	"ralph/prompts"
)

// Sight is what an agent is shown.
type Sight int

const (
	// Repository is the base commit.
	Repository Sight = iota
	// Blind is nothing of the user's.
	Blind
	// Web is the provider's search, and therefore nothing of the user's.
	Web
)

// Workshop runs agents in sandboxes, on the checkout's Head.
type Workshop interface {
	// Equip finds every missing prerequisite, those of sandboxes too if asked. It starts nothing, and is safe to repeat.
	Equip(ctx context.Context, sandboxes bool) error
	// CheckBase runs setup and the gates, and returns an error if a run of the tasks would refuse to start.
	CheckBase(ctx context.Context) error
	// Consult puts a question in a worktree of its choosing. It is safe for concurrent use.
	Consult(ctx context.Context, sight Sight, q orchestrator.Question) (string, error)
	// Execute runs a plan as `ralph run` does.
	Execute(ctx context.Context, e Execution) (journal.Summary, error)
}

// Execution is a run of the tasks.
type Execution struct {
	Plan *orchestrator.Plan
	// Limit ends a context when autopilot's time is up. It is for the run and not
	// for its preparations, so that there is always a run to report on.
	Limit func(context.Context) (context.Context, context.CancelFunc)
	// Watch is given the run's events.
	Watch func(journal.Event)
}

// Pilot does the work of one report. Fill in the exported fields, hold the checkout's lock, and call Fly once.
type Pilot struct {
	Config *config.Config
	// Checkout has its Head moved to the commit that the run starts from. Its files stay as they are.
	Checkout *repo.Checkout
	Store    *repo.Store
	Shelf    *Shelf
	Author   repo.Identity
	// Journal is for the phases before and after execution.
	Journal  *journal.Journal
	Gateway  *gateway.Gateway
	Prompts  *prompts.Set
	Workshop Workshop
	// Model is nil if the agent is to read the report.
	Model *Model
	// Ask puts a question to the user.
	Ask func(ctx context.Context, question string) (string, error)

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

	// base is the base branch's commit, and pulled lists the branches that have had a pull request.
	base   repo.Hash
	pulled []string
	// checked is the commit whose gates have passed, so that several reports share one check.
	checked repo.Hash
}

// Fly carries on a run that was cut short, or else starts one. It returns how that ended.
// The error is nil if the reason has been shown.
func (p *Pilot) Fly(ctx context.Context) (journal.RunState, error) {
	past, err := p.Shelf.records(func(name string, why error) { p.emit(journal.Warning, "Passing over %s: %s", name, why) })
	if err == nil {
		err = p.fetchBase(ctx)
	}
	if err != nil {
		return journal.Errored, err
	}
	began := time.Now()
	if run := find(past, func(r *Record) bool { return r.cutShort() || p.Resume && r.Status == Failed }); run != nil && !p.DryRun {
		return (&flight{Pilot: p, Record: run, past: past, began: began}).fly(ctx)
	} else if p.Resume {
		p.say("Nothing to do: there is no unfinished run to carry on")
		return journal.Complete, nil
	}
	runs, err := p.discover(ctx, past)
	if err != nil {
		return journal.Errored, err
	}
	// Without saved state, a report that yields no work comes first each time, and must not hold up the older ones.
	state, tried := journal.Complete, 0
	for run := range runs {
		if err != nil {
			p.emit(journal.Warning, "Going on to the next report: %s", err)
		}
		f := &flight{Pilot: p, Record: run, past: past, began: began}
		state, err = f.fly(ctx)
		past = append([]*Record{run}, past...)
		fruitless := rejects(err) || err == nil && f.analysis.NothingToDo != ""
		if tried++; !fruitless || tried == maxReports || ctx.Err() != nil {
			break
		}
	}
	if tried == 0 {
		p.say("Nothing to do: there is no new report")
		p.mentionUnfinished(past)
	}
	return state, err
}

// mentionUnfinished names the run that --resume would take, so that "nothing to do" is not read as "all is done".
func (p *Pilot) mentionUnfinished(past []*Record) {
	if run := find(past, func(r *Record) bool { return r.Status != Completed }); run != nil {
		p.say("Run %s, for the report %s, stopped while %s\nCarry on: %s", run.RunID, run.ReportPath, run.phase(), p.ResumeCommand)
	}
}

// rejects reports whether err says that a model can make nothing valid of the report.
func rejects(err error) bool {
	_, unanswered := errors.AsType[*orchestrator.UnansweredError](err)
	return unanswered || errors.Is(err, errTooLong)
}

func (p *Pilot) fetchBase(ctx context.Context) (err error) {
	switch {
	case p.Remote != nil:
		p.base, err = p.Remote.Fetch(ctx, p.Base, p.Config.Autopilot.BranchPrefix)
	case p.Base != "":
		p.base, err = p.Checkout.BranchTip(ctx, p.Base)
	default:
		p.base = p.Checkout.Head
	}
	if err == nil && p.base.IsZero() {
		return fmt.Errorf("the base branch %s has no commit: make one, or set git.base_branch", p.Base)
	}
	return err
}

func (p *Pilot) say(format string, args ...any) { p.emit(journal.Notice, format, args...) }

func (p *Pilot) emit(kind journal.Kind, format string, args ...any) {
	p.Journal.Emit(journal.Event{Kind: kind, Message: fmt.Sprintf(format, args...)})
}
