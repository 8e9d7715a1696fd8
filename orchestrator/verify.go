package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/policy"
)

// proposal is a commit that could land, and what it must pass first.
type proposal struct {
	commit repo.Commit
	gates  []project.Gate
	// conflicts is set in place of the rest if the work does not apply.
	conflicts []string
}

// evidence is what will be known of the commit if it lands.
func (p proposal) evidence() []string {
	if slices.ContainsFunc(p.gates, func(gate project.Gate) bool { return gate.Fatal }) {
		return []string{"gates"}
	}
	return []string{"unverified"}
}

// gatesFor lists the gates for a change from one tree to another. A gate of
// either tree counts, so no change can switch off its own check.
func (r *Run) gatesFor(from, to repo.Hash) []project.Gate {
	gates := slices.Clone(r.Config.Gates)
	if gates == nil {
		// A gate that both trees have is run as the new one has it, which knows of a change of tools.
		gates = slices.Clone(r.Pool.Gates(to))
		for _, gate := range r.Pool.Gates(from) {
			if !slices.ContainsFunc(gates, func(other project.Gate) bool { return other.Name == gate.Name }) {
				gates = append(gates, gate)
			}
		}
	}
	return slices.DeleteFunc(gates, func(gate project.Gate) bool {
		return !gate.Applies(r.Plan.Store.FS(from)) && !gate.Applies(r.Plan.Store.FS(to))
	})
}

type preparedTrial struct {
	trial *worktree.Trial
	err   error
}

// prepareTrial gets the gates' container ready in the background, unless that is under way.
func (w *worker) prepareTrial(ctx context.Context, tag journal.Tag) {
	tip := w.queue.head()
	if w.trial != nil || len(w.gatesFor(tip.Tree, tip.Tree)) == 0 {
		return
	}
	ctx, w.cancelTrial = context.WithCancel(ctx)
	prepared := make(chan preparedTrial, 1)
	w.trial = prepared
	go func() {
		trial, err := w.gates.Begin(ctx, tip, tag)
		prepared <- preparedTrial{trial, err}
	}()
}

// takeTrial returns the prepared container, or nil if there is none that works.
func (w *worker) takeTrial() *worktree.Trial {
	if w.trial == nil {
		return nil
	}
	prepared := <-w.trial
	w.trial = nil
	w.cancelTrial()
	if prepared.err == nil && !prepared.trial.Usable() {
		prepared.trial.Close()
		return nil
	}
	return prepared.trial
}

// rest lets go of a container that was prepared for nothing.
func (w *worker) rest() {
	if w.trial != nil {
		w.cancelTrial()
	}
	if trial := w.takeTrial(); trial != nil {
		trial.Close()
	}
}

// verify runs a proposal's gates, and gives the verdict to conclude, which is
// undecided if they passed. What they wrote stays only if conclude lands the commit.
func (w *worker) verify(ctx context.Context, c candidate, p proposal, conclude func(verdict) (landed bool, err error)) (v verdict, err error) {
	if len(p.gates) == 0 {
		_, err = conclude(v)
		return v, err
	}
	trial := w.takeTrial()
	if trial == nil {
		if trial, err = w.gates.Begin(ctx, w.queue.head(), c.tag); err != nil {
			return v, err
		}
	}
	var landed bool
	if v, err = w.runGates(ctx, trial, c.tag, p); err == nil {
		landed, err = conclude(v)
	}
	ending, cancel := outliving(ctx, rescueTimeout)
	defer cancel()
	if landed {
		// If that cannot be recorded, the worktree is emptied next time, and the commit has landed all the same.
		_ = trial.Keep(p.commit.Hash)
		return v, nil
	}
	return v, cmp.Or(err, trial.Discard(ending))
}

func (w *worker) runGates(ctx context.Context, trial *worktree.Trial, tag journal.Tag, p proposal) (verdict, error) {
	err := trial.Load(ctx, worktree.ViewOf(p.commit), tag)
	if failed, ok := errors.AsType[*worktree.SetupError](err); ok {
		return rejected(failed.Error(), failed.Output), w.diskFull()
	} else if err != nil {
		return verdict{}, err
	}
	log := w.Journal.Log(tag.Iteration, journal.GatesLog)
	defer log.Close()
	for _, gate := range p.gates {
		w.Journal.Emit(journal.Event{Kind: journal.GateStarted, Tag: tag, Name: gate.Name})
		began := time.Now()
		result, output, err := trial.RunScript(ctx, gate.Cmd, worktree.Job{Step: policy.StepGate, Tag: tag, Timeout: gate.Timeout}, log)
		if err != nil {
			return verdict{}, err
		}
		finished := journal.Event{Kind: journal.GateFinished, Tag: tag, Name: gate.Name, Exit: &result.Code, Seconds: time.Since(began).Seconds()}
		if !result.OK() {
			finished.Message = result.Failure()
		}
		w.Journal.Emit(finished)
		if !result.OK() && gate.Fatal {
			return rejected("the gate "+gate.Name+" "+result.Failure(), output), w.diskFull()
		} else if !trial.Usable() {
			return rejected("the gate "+gate.Name+" "+result.Failure()+", and took its container with it", output), nil
		}
	}
	return verdict{}, nil
}
