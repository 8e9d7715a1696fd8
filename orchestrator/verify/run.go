package verify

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
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/prompts"
)

// maxListed is how many of the files that the gates changed are named.
const maxListed = 20

// run starts the services, and runs the gates and then the criteria, in a container whose setup ended with setupErr.
func (v *Verifier) run(ctx context.Context, container *worktree.Container, request Request, setupErr error) (Report, error) {
	if failed, ok := errors.AsType[*worktree.SetupError](setupErr); ok {
		return Report{Failure: &Failure{failed.Error(), failed.Output}, setupFailed: true}, v.opts.Retrier.DiskFull()
	} else if setupErr != nil {
		return Report{}, setupErr
	}
	log := v.opts.Journal.Log(request.Tag.Iteration, journal.GatesLog)
	defer log.Close()
	r := &runner{opts: v.opts, container: container, request: request, log: log}
	for _, step := range []func(context.Context) error{r.services, r.gates, r.rewrites, r.criteria} {
		if err := step(ctx); err != nil || r.report.Failure != nil {
			return r.report, err
		}
	}
	return r.report, nil
}

// runner has the steps of one verification. Each adds to the report, and the first to set its Failure is the last.
type runner struct {
	opts      Options
	container *worktree.Container
	request   Request
	log       io.Writer
	report    Report
}

// services fails nothing: in a new project, the app that a service starts may not exist yet.
func (r *runner) services(ctx context.Context) (err error) {
	r.report.servicesDown, err = r.container.StartServices(ctx, r.opts.Config.Services, r.request.Tag, r.log)
	return err
}

func (r *runner) gates(ctx context.Context) error {
	for _, gate := range r.request.Gates {
		failure, err := r.command(ctx, "gate", gate.Name, gate.Cmd, worktree.Job{Timeout: gate.Timeout}, 0)
		excused := r.request.excuseAll || r.opts.Gates.isExcused(gate.Name)
		switch {
		case err != nil:
			return err
		case failure == nil && gate.Fatal:
			r.report.Passed = append(r.report.Passed, gate.Name)
		case failure != nil && (!r.container.Usable() || gate.Fatal && !excused):
			r.report.Failure = failure
			return nil
		case failure != nil && gate.Fatal:
			r.report.Excused = append(r.report.Excused, GateFailure{gate.Name, *failure})
		}
	}
	return nil
}

// rewrites fails a commit whose gates format or generate tracked files: they have passed on other files than those that would land.
func (r *runner) rewrites(ctx context.Context) (err error) {
	if len(r.request.Gates) == 0 {
		return nil
	} else if r.report.Rewritten, err = r.container.Modified(ctx); err != nil || r.request.mayRewrite {
		return err
	}
	known := r.opts.Gates.rewritten
	others := slices.DeleteFunc(slices.Clone(r.report.Rewritten), func(path string) bool { return slices.Contains(known, path) })
	if len(others) > 0 {
		r.report.Failure = &Failure{
			"the gates change tracked files, so they did not pass on these files as they are. " +
				"Run the gates, and keep what they write or have git ignore it",
			strings.Join(others[:min(len(others), maxListed)], "\n"),
		}
	}
	return nil
}

func (r *runner) criteria(ctx context.Context) (err error) {
	for _, check := range r.request.Checks {
		job := worktree.Job{Env: check.Env, Timeout: project.DefaultGateTimeout}
		r.report.Failure, err = r.command(ctx, "criterion", `"`+check.Criterion+`"`, check.Script, job, check.Exit)
		if err != nil || r.report.Failure != nil {
			break
		}
	}
	return err
}

// command runs the script of a gate or a criterion, which must exit with wantExit.
func (r *runner) command(ctx context.Context, kind, name, script string, job worktree.Job, wantExit int) (*Failure, error) {
	job.Step, job.Tag = policy.StepGate, r.request.Tag
	r.opts.Journal.Emit(journal.Event{Kind: journal.GateStarted, Tag: job.Tag, Name: name})
	began := time.Now()
	result, output, err := r.container.RunScript(ctx, script, job, r.log)
	if err != nil {
		return nil, err
	}
	var how string
	if result.Code != wantExit || result.Killed != "" {
		how = result.Failure()
	}
	r.opts.Journal.Emit(journal.Event{
		Kind: journal.GateFinished, Tag: job.Tag, Name: name, Exit: &result.Code, Message: how, Seconds: time.Since(began).Seconds(),
	})
	heading := fmt.Sprintf("the %s %s: it %s", kind, name, cmp.Or(how, "passed"))
	if r.report.Outputs = append(r.report.Outputs, prompts.Document{Name: heading, Text: output}); how == "" {
		return nil, nil
	}
	failure := &Failure{fmt.Sprintf("the %s %s %s", kind, name, how), strings.TrimSpace(output + "\n" + r.report.servicesDown)}
	return failure, r.opts.Retrier.DiskFull()
}
