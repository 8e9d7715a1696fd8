package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
	"ralph/policy"
	"ralph/prompts"
)

// exam is a commit, and what it must pass.
type exam struct {
	tag    journal.Tag
	commit repo.Commit
	gates  []project.Gate
	checks []evidence.Check
	// tolerant lets every gate fail.
	tolerant bool
	// landed is set for a commit that is on the branch, whose gates may rewrite what they like.
	landed bool
	// thorough has a failure tried once more, after a new setup.
	thorough bool
}

// findings are the results of an exam. The verdict is undecided if it was passed.
type findings struct {
	verdict
	// passed names the fatal gates that passed, and tolerated has those that were let fail.
	passed    []string
	tolerated []gateFailure
	// outputs has what each gate and criterion printed.
	outputs []prompts.Document
	// down describes the services that did not come up.
	down string
	// rewritten lists the tracked files that the gates changed.
	rewritten   []string
	setupFailed bool
}

type gateFailure struct {
	name string
	verdict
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
	gates = slices.DeleteFunc(gates, func(gate project.Gate) bool {
		return !gate.Applies(r.Plan.Store.FS(from)) && !gate.Applies(r.Plan.Store.FS(to))
	})
	command := r.list().TestCommand
	if command == "" || slices.ContainsFunc(gates, func(gate project.Gate) bool { return gate.Fatal && gate.Cmd == command }) {
		return gates
	}
	return append(gates, project.Gate{Name: "test_command", Cmd: command, Fatal: true, Timeout: project.DefaultGateTimeout})
}

// verify holds an exam, and gives the findings to conclude. What the exam wrote
// stays only if conclude returns a commit that has landed.
func (w *worker) verify(ctx context.Context, x exam, conclude func(findings) (landed repo.Hash, err error)) (err error) {
	if len(x.gates)+len(x.checks) == 0 {
		_, err = conclude(findings{})
		return err
	}
	trial, f, err := w.sit(ctx, x, (*worktree.Transaction).Load)
	if trial == nil {
		return err
	}
	// Setup may generate code from files that are no manifests, and then what is installed is out of date.
	if err == nil && f.decided() && x.thorough && w.Pool.SetupKey(x.commit.Tree) != "" && !f.setupFailed {
		if err := trial.Rollback(ctx); err != nil {
			return err
		}
		first := f
		if trial, f, err = w.sit(ctx, x, (*worktree.Transaction).LoadAnew); trial == nil {
			return err
		} else if f.setupFailed {
			f = first
		}
	}
	var landed repo.Hash
	if err == nil {
		landed, err = conclude(f)
	}
	if !landed.IsZero() {
		// If that cannot be recorded, the worktree is emptied next time, and the commit has landed all the same.
		_ = trial.Keep(landed)
		return nil
	}
	ending, cancel := outliving(ctx, rescueTimeout)
	defer cancel()
	return cmp.Or(err, trial.Rollback(ending))
}

// sit holds an exam once. The trial is nil if none could be begun.
func (w *worker) sit(ctx context.Context, x exam, load func(*worktree.Transaction, context.Context, worktree.View, journal.Tag) error) (trial *worktree.Transaction, f findings, err error) {
	if trial = w.takeTrial(); trial == nil {
		if trial, err = w.gates.Begin(ctx, w.queue.head(), x.tag); err != nil {
			return nil, f, err
		}
	}
	if f, err = w.examine(ctx, trial.Container, x, load(trial, ctx, worktree.ViewOf(x.commit), x.tag)); err == nil {
		err = trial.StopServices(ctx)
	}
	return trial, f, err
}

// examine starts the services, and runs the gates and then the criteria, in a
// container whose setup ended with setupErr.
func (r *Run) examine(ctx context.Context, box *worktree.Container, x exam, setupErr error) (f findings, err error) {
	if failed, ok := errors.AsType[*worktree.SetupError](setupErr); ok {
		return findings{verdict: rejected(failed.Error(), failed.Output), setupFailed: true}, r.diskFull()
	} else if setupErr != nil {
		return f, setupErr
	}
	log := r.Journal.Log(x.tag.Iteration, journal.GatesLog)
	defer log.Close()
	// In a new project the app that a service starts may not exist yet, so that alone fails nothing.
	if f.down, err = box.StartServices(ctx, r.Config.Services, x.tag, log); err != nil {
		return f, err
	}
	run := func(kind, name, script string, job worktree.Job, exit int) (v verdict) {
		var output, failure string
		if output, failure, err = r.runCheck(ctx, box, name, script, job, exit, log); failure != "" {
			v = rejected(fmt.Sprintf("the %s %s %s", kind, name, failure), strings.TrimSpace(output+"\n"+f.down))
			err = r.diskFull()
		}
		f.outputs = append(f.outputs, prompts.Document{Name: fmt.Sprintf("the %s %s: it %s", kind, name, cmp.Or(failure, "passed")), Text: output})
		return v
	}
	for _, gate := range x.gates {
		v := run("gate", gate.Name, gate.Cmd, worktree.Job{Tag: x.tag, Timeout: gate.Timeout}, 0)
		switch {
		case err != nil:
			return f, err
		case !v.decided() && gate.Fatal:
			f.passed = append(f.passed, gate.Name)
		case v.decided() && (!box.Usable() || gate.Fatal && !x.tolerant && !r.mayFail(gate.Name)):
			f.verdict = v
			return f, nil
		case v.decided() && gate.Fatal:
			f.tolerated = append(f.tolerated, gateFailure{gate.Name, v})
		}
	}
	if len(x.gates) > 0 {
		if f.rewritten, err = box.Modified(ctx); err != nil {
			return f, err
		}
	}
	// Gates that format or generate code have passed on other files than those that would land.
	if others := slices.DeleteFunc(slices.Clone(f.rewritten), func(path string) bool { return slices.Contains(r.rewritten, path) }); len(others) > 0 && !x.landed {
		f.verdict = rejected("the gates change tracked files, so they did not pass on these files as they are. Run the gates, and keep what they write or have git ignore it", strings.Join(others[:min(len(others), maxListed)], "\n"))
		return f, nil
	}
	for _, check := range x.checks {
		job := worktree.Job{Tag: x.tag, Env: check.Env, Timeout: project.DefaultGateTimeout}
		if f.verdict = run("criterion", `"`+check.Criterion+`"`, check.Script, job, check.Exit); err != nil || f.decided() {
			break
		}
	}
	return f, err
}

// runCheck runs a script that must exit with exit. failure says how it did not.
func (r *Run) runCheck(ctx context.Context, box *worktree.Container, name, script string, job worktree.Job, exit int, log io.Writer) (output, failure string, err error) {
	r.Journal.Emit(journal.Event{Kind: journal.GateStarted, Tag: job.Tag, Name: name})
	began := time.Now()
	job.Step = policy.StepGate
	result, output, err := box.RunScript(ctx, script, job, log)
	if err != nil {
		return "", "", err
	}
	if result.Code != exit || result.Killed != "" {
		failure = result.Failure()
	}
	r.Journal.Emit(journal.Event{Kind: journal.GateFinished, Tag: job.Tag, Name: name, Exit: &result.Code, Message: failure, Seconds: time.Since(began).Seconds()})
	return output, failure, nil
}
