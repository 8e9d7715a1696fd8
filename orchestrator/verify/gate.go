package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/results"
	"ralph/internal/results/collect"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
)

// shownFailures is how many failed tests have their message in a Failure.
const shownFailures = 12

// jobFor collects the tests of a gate that can block a task, unless the user has ruled that out.
func jobFor(gate project.Gate, options collect.Options) worktree.Job {
	job := worktree.Job{Timeout: gate.Timeout}
	if options.Report = gate.Report; gate.Fatal && !gate.CheckOnly && gate.Report != collect.NoReport {
		job.Tests = &options
	}
	return job
}

// gate runs one gate. It fails if any test does that is not excused, whatever its exit code.
func (r *runner) gate(ctx context.Context, gate project.Gate) error {
	r.opts.Journal.Emit(journal.Event{Kind: journal.GateStarted, Tag: r.request.Tag, Name: gate.Name})
	ran, err := r.execute(ctx, gate.Cmd, jobFor(gate, collect.Options{KeepGoing: r.rules.keepGoing(gate.Name)}))
	if err != nil {
		return err
	}
	failed, broken := ran.tests.With(results.Failed), ran.tests.With(results.Broken)
	unexcused, mayBeFlaky, err := r.judge(gate, failed)
	if err != nil {
		return err
	}
	// A runner that ralph follows exits with 0 if it keeps going. One that writes a report does not, and may have been all there was to run.
	explained := gate.Report != "" && len(failed) > 0 && ran.Killed == "" &&
		evidence.OneStep(gate.Cmd, r.opts.Gates.pool.Store.FS(r.request.Commit.Tree))
	failsBesides := len(broken) > 0 || !ran.OK() && !explained

	var how []string
	if shown := unexcused; failsBesides || len(shown) > 0 || r.rules.measuring && len(failed) > 0 {
		if !ran.OK() {
			how = append(how, ran.Failure())
		}
		if r.rules.measuring {
			shown = failed
		}
		if shown = slices.Concat(broken, shown); len(shown) > 0 {
			how, ran.output = append(how, "failed at "+evidence.Few(evidence.IDs(shown), 3)), describeFailures(shown, ran.output)
		}
	}
	failure := r.finished("gate", gate.Name, ran, strings.Join(how, " and "))
	if gate.Fatal {
		r.report.Results[gate.Name], r.report.took[gate.Name] = ran.tests, ran.took
	}
	switch {
	case !r.container.Usable() || gate.Fatal && (len(unexcused) > 0 || failsBesides && !r.rules.excusedGate(gate.Name)):
		r.report.Failure, r.report.failed, r.report.mayBeFlaky = failure, unexcused, mayBeFlaky
		if r.rules.measuring {
			r.report.failed, r.report.mayBeFlaky = failed, len(failed) > 0
		}
	case gate.Fatal && failsBesides:
		r.report.Excused = append(r.report.Excused, GateFailure{gate.Name, *failure})
	// A test runner that passed no test is no evidence.
	case gate.Fatal && (!ran.tests.Reported || len(ran.tests.With(results.Passed)) > 0):
		r.report.Passed = append(r.report.Passed, gate.Name)
	}
	if len(how) > 0 {
		return r.opts.Retrier.DiskFull()
	}
	return nil
}

// judge returns the failed tests that are not excused, and whether all of those passed before.
func (r *runner) judge(gate project.Gate, failed []results.Test) (unexcused []results.Test, mayBeFlaky bool, err error) {
	if len(failed) == 0 || r.rules.measuring {
		return nil, false, nil
	}
	standingOf, err := r.rules.standing(gate.Name)
	if err != nil {
		return nil, false, err
	}
	unexcused = slices.DeleteFunc(slices.Clone(failed), func(test results.Test) bool { return standingOf(test) == mayFail })
	anyNew := slices.ContainsFunc(unexcused, func(test results.Test) bool { return standingOf(test) == mustPass })
	return unexcused, len(unexcused) > 0 && !anyNew, nil
}

// describeFailures gives each test's name and message. The gate's output is added only where a message is missing.
func describeFailures(tests []results.Test, output string) string {
	var text strings.Builder
	for _, test := range tests[:min(len(tests), shownFailures)] {
		fmt.Fprintf(&text, "FAILED %s\n%s\n\n", test.ID(), test.Message)
	}
	if len(tests) > shownFailures {
		fmt.Fprintf(&text, "These failed too: %s\n\n", evidence.Few(evidence.IDs(tests[shownFailures:]), 50))
	}
	if slices.ContainsFunc(tests, func(test results.Test) bool { return test.Message == "" || test.Status == results.Broken }) {
		text.WriteString(output)
	}
	return strings.TrimSpace(text.String())
}
