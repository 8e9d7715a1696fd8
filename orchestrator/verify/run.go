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
	"ralph/internal/results"
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/prompts"
)

// maxListed is how many of the files that the gates changed are named.
const maxListed = 20

// standing is what follows if a test fails.
type standing int

const (
	// mustPass fails the gate.
	mustPass standing = iota
	// mayFlake fails it too, but the test passed before, so the gates get a second run.
	mayFlake
	// mayFail is excused.
	mayFail
)

// rules say which failures a verification allows.
type rules struct {
	// standing judges the tests of a gate. It is asked only once one has failed.
	standing func(gate string) (func(results.Test) standing, error)
	// keepGoing is collect.Options.KeepGoing for a gate, and excusedGate lets it fail for more than its tests.
	keepGoing, excusedGate func(gate string) bool
	// measuring is set where the aim is only to learn which tests fail.
	measuring bool
	// mayRewrite lets the gates change any tracked file.
	mayRewrite bool
}

func always(string) bool { return true }

func never(string) bool { return false }

// run starts the services, and runs the gates and then the criteria, in a container whose setup ended with setupErr.
func (v *Verifier) run(ctx context.Context, container *worktree.Container, request Request, judged rules, setupErr error) (Report, error) {
	if failed, ok := errors.AsType[*worktree.SetupError](setupErr); ok {
		return Report{Failure: &Failure{failed.Error(), failed.Output}, setupFailed: true}, v.opts.Retrier.DiskFull()
	} else if setupErr != nil {
		return Report{}, setupErr
	}
	log := v.opts.Journal.Log(request.Tag.Iteration, journal.GatesLog)
	defer log.Close()
	r := &runner{opts: v.opts, container: container, request: request, rules: judged, log: log}
	r.report.Results, r.report.took = Results{}, map[string]time.Duration{}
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
	rules     rules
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
		if err := r.gate(ctx, gate); err != nil || r.report.Failure != nil {
			return err
		}
	}
	return nil
}

// rewrites fails a commit whose gates format or generate tracked files: they have passed on other files than those that would land.
func (r *runner) rewrites(ctx context.Context) (err error) {
	if len(r.request.Gates) == 0 {
		return nil
	} else if r.report.Rewritten, err = r.container.Modified(ctx); err != nil || r.rules.mayRewrite {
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

func (r *runner) criteria(ctx context.Context) error {
	for _, check := range r.request.Checks {
		name := `"` + check.Criterion + `"`
		r.opts.Journal.Emit(journal.Event{Kind: journal.GateStarted, Tag: r.request.Tag, Name: name})
		ran, err := r.execute(ctx, check.Script, worktree.Job{Env: check.Env, Timeout: project.DefaultGateTimeout})
		if err != nil {
			return err
		} else if ran.Code == check.Exit && ran.Killed == "" {
			r.finished("criterion", name, ran, "")
			continue
		}
		r.report.Failure = r.finished("criterion", name, ran, ran.Failure())
		return r.opts.Retrier.DiskFull()
	}
	return nil
}

// execution is how a gate or a criterion ran.
type execution struct {
	worktree.Result
	output string
	tests  results.Run
	took   time.Duration
}

func (r *runner) execute(ctx context.Context, script string, job worktree.Job) (ran execution, err error) {
	job.Step, job.Tag = policy.StepGate, r.request.Tag
	began := time.Now()
	ran.Result, ran.output, err = r.container.RunScript(ctx, script, job, r.log)
	if ran.took = time.Since(began); err == nil && job.Tests != nil && r.container.Usable() {
		ran.tests, err = r.container.Tests(ctx)
	}
	return ran, err
}

// finished records the end of a gate or a criterion. how says how it failed, and is empty if it did not.
func (r *runner) finished(kind, name string, ran execution, how string) *Failure {
	r.opts.Journal.Emit(journal.Event{
		Kind: journal.GateFinished, Tag: r.request.Tag, Name: name, Exit: &ran.Code, Message: how, Seconds: ran.took.Seconds(),
	})
	heading := fmt.Sprintf("the %s %s: it %s", kind, name, cmp.Or(how, "passed"))
	r.report.Outputs = append(r.report.Outputs, prompts.Document{Name: heading, Text: ran.output})
	return &Failure{fmt.Sprintf("the %s %s %s", kind, name, how), strings.TrimSpace(ran.output + "\n" + r.report.servicesDown)}
}
