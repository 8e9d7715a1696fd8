package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/results"
	"ralph/internal/results/collect"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
	"ralph/prompts"
)

const (
	// shownBreaches is how many tests are named to the reviewer in one list.
	shownBreaches = 200
	// oldCodeTimeout is how long new tests may take on the old code, besides twice the gate's own time. There they may hang.
	oldCodeTimeout = 30 * time.Second
)

// Compare sets the tests of a commit that has passed Verify beside those of its parent, and adds to the report. Where the change
// edits tests, the old ones run on the new code. Where it adds some, those run on the old code. Call it before Finish.
func (v *Verifier) Compare(ctx context.Context, request Request, report *Report) error {
	if len(report.Results) == 0 {
		return nil
	}
	before, err := v.before()
	if err != nil {
		return err
	}
	store := v.opts.Gates.pool.Store
	diff, err := store.Diff(request.Parent.Tree, request.Commit.Tree)
	if err != nil {
		return err
	}
	diff = slices.DeleteFunc(diff, func(change repo.Change) bool { return change.Path == v.opts.TaskFile })
	c := comparison{opts: v.opts, tx: v.open, request: request, report: report, before: before}
	if c.parts, err = evidence.Separate(Describe(store, diff), before.With(results.Passed)); err != nil {
		return err
	}
	_, c.elsewhere = c.parts.In(slices.Concat(before.With(results.Passed), before.With(results.Failed)))
	fresh := c.count()
	c.judgeGates()
	if err := c.oldTestsOnNewCode(ctx); err != nil {
		return err
	} else if err := c.newTestsOnOldCode(ctx, fresh); err != nil || !c.moved || !c.tx.Usable() {
		return err
	}
	// The worktree may be kept for the next verification, and must then hold what has landed.
	return c.tx.Load(ctx, worktree.ViewOf(request.Commit), request.Tag)
}

// comparison has the steps of one call of Compare.
type comparison struct {
	opts    Options
	tx      *worktree.Transaction
	request Request
	report  *Report
	before  Results
	parts   evidence.Parts
	// mended has the tests of each gate that failed before, and pass now.
	mended map[string][]results.Test
	// elsewhere has the edited test files that hold no test which has a result, such as fixtures.
	elsewhere []string
	// moved is set once the workspace has held another tree than the commit's.
	moved bool
}

// count fills in the proof, notes the tests that are lost, and returns the new ones of each gate.
func (c *comparison) count() (fresh map[string][]results.Test) {
	fresh, c.mended = map[string][]results.Test{}, map[string][]results.Test{}
	proof, counted := &c.report.Proof, map[string]bool{}
	var lost []evidence.Loss
	for _, gate := range c.request.Gates {
		was, now := c.before[gate.Name], c.report.Results[gate.Name]
		// A test that fails may go on failing, but not go away.
		lost = append(lost, slices.DeleteFunc(evidence.Lost(slices.Concat(was.With(results.Passed), was.With(results.Failed)), now),
			func(loss evidence.Loss) bool { return loss.Now.Status == results.Failed })...)
		statuses := was.Statuses()
		for _, test := range now.Tests {
			// Two gates may run the same tests.
			if counted[test.ID()] || test.Status != results.Passed && test.Status != results.Failed {
				continue
			}
			switch counted[test.ID()] = true; {
			case test.Status == results.Failed:
				proof.Excused = append(proof.Excused, test.ID())
			case statuses[test.ID()] == results.Passed:
				proof.StillPass++
			case statuses[test.ID()] == results.Failed:
				proof.Mended, c.mended[gate.Name] = proof.Mended+1, append(c.mended[gate.Name], test)
			default:
				proof.New, fresh[gate.Name] = proof.New+1, append(fresh[gate.Name], test)
			}
		}
	}
	c.breach("tests are lost", "Tests that ran before, and no longer do", lost)
	return fresh
}

// breach requires a reviewer because of some tests, if there are any.
func (c *comparison) breach(doubt, heading string, lost []evidence.Loss) {
	var lines []string
	var text strings.Builder
	for i, loss := range lost {
		lines, c.report.Proof.Changed = append(lines, loss.String()), append(c.report.Proof.Changed, loss.ID)
		if i < shownFailures {
			fmt.Fprintln(&text, strings.TrimSpace(loss.String()+"\n"+loss.Now.Message))
		} else if i < shownBreaches {
			fmt.Fprintln(&text, loss)
		}
	}
	if len(lost) > shownBreaches {
		fmt.Fprintf(&text, "and %d more\n", len(lost)-shownBreaches)
	}
	if len(lost) > 0 {
		c.report.Proof.Changed = slices.Compact(slices.Sorted(slices.Values(c.report.Proof.Changed)))
		c.doubt(fmt.Sprintf("%s (%s)", doubt, evidence.Few(lines, 3)))
		c.report.Breaches = append(c.report.Breaches, prompts.Document{Name: heading, Text: text.String()})
	}
}

func (c *comparison) doubt(text string) { c.report.Doubts = append(c.report.Doubts, text) }

// judgeGates notes what the gates could not show.
func (c *comparison) judgeGates() {
	proof, anyResults := &c.report.Proof, len(c.report.Results.With(results.Passed)) > 0
	for _, gate := range c.request.Gates {
		switch run := c.report.Results[gate.Name]; {
		case !gate.Fatal || gate.CheckOnly:
		case run.Reported && len(run.With(results.Passed))+len(run.With(results.Failed)) == 0:
			proof.EmptyGates = append(proof.EmptyGates, gate.Name)
		// Beside a gate that has results, one that only builds or lints is not worth naming.
		case !run.Reported && (!anyResults || strings.Contains(gate.Name+gate.Cmd, "test")):
			proof.ExitCodeOnly = append(proof.ExitCodeOnly, gate.Name)
		}
		// Its tests that did not run before were let fail too.
		if c.opts.Gates.isExcused(gate.Name) && len(c.report.Results[gate.Name].With(results.Failed)) > 0 ||
			slices.ContainsFunc(c.report.Excused, func(excused GateFailure) bool { return excused.Gate == gate.Name }) {
			proof.ExcusedGates = append(proof.ExcusedGates, gate.Name)
			c.doubt("the gate " + gate.Name + " is let fail")
		}
	}
	if len(c.report.Passed) == 0 && len(proof.EmptyGates) > 0 {
		c.doubt("the gates ran no test")
	}
	if len(proof.ExitCodeOnly) > 0 && len(c.elsewhere) > 0 {
		c.doubt("it edits " + evidence.Few(c.elsewhere, 3) + ", and there is only an exit code to show what became of those tests")
	}
	if anyResults && len(c.parts.Inline) > 0 {
		c.doubt("it edits tests that are written among the code, in " + evidence.Few(c.parts.Inline, 3))
	}
}

// oldTestsOnNewCode finds the tests that pass only because they were edited.
func (c *comparison) oldTestsOnNewCode(ctx context.Context) error {
	editsTests := c.parts.ReachesAll || len(c.parts.Edited) > 0
	if !editsTests || !c.parts.ChangesCode && len(c.mended) == 0 || len(c.before.With(results.Passed))+len(c.mended) == 0 {
		return nil
	}
	all, wanted := c.parts.ReachesAll || len(c.elsewhere) > 0, map[string][]results.Test{}
	for gate := range c.report.Results {
		if wanted[gate] = slices.Concat(c.before[gate].With(results.Passed), c.mended[gate]); !all {
			wanted[gate], _ = c.parts.In(wanted[gate])
		}
	}
	tree, err := c.combine(c.request.Commit.Tree, c.request.Parent.Tree, c.parts.Tests, func(m evidence.Mixed) string { return m.OldTests })
	if err != nil {
		return err
	}
	gates := c.gatesFor(wanted)
	if len(c.elsewhere) > 0 {
		gates = c.request.Gates // A runner that ralph does not follow may read those files.
	}
	ran, err := c.probe(ctx, "the tests as they were on the new code", tree, gates, func(gate project.Gate) worktree.Job {
		options := collect.Options{KeepGoing: true}
		if !all {
			options.Only = wanted[gate.Name]
		}
		return jobFor(gate, options)
	})
	var lost []evidence.Loss
	for _, gate := range slices.Sorted(maps.Keys(wanted)) {
		run, found := ran[gate]
		lost = append(lost, evidence.Lost(wanted[gate], run.tests)...)
		if found && !run.OK() && len(c.elsewhere) > 0 && len(run.tests.With(results.Failed))+len(run.tests.With(results.Broken)) == 0 {
			c.doubt(fmt.Sprintf("with %s as before, the gate %s %s", evidence.Few(c.elsewhere, 3), gate, run.Failure()))
		}
	}
	// A test that passes only as it is now was rewritten, and not mended.
	mended := results.Run{Tests: slices.Concat(slices.Collect(maps.Values(c.mended))...)}.Statuses()
	for _, loss := range lost {
		delete(mended, loss.ID)
	}
	c.report.Proof.Mended = len(mended)
	c.breach("the tests as they were do not pass on the new code", "Tests that, as they were, do not pass on the new code", lost)
	return err
}

// newTestsOnOldCode finds the new tests that show something.
func (c *comparison) newTestsOnOldCode(ctx context.Context, fresh map[string][]results.Test) error {
	if !c.parts.ChangesCode || len(c.parts.Tests)+len(c.parts.Mixed) == 0 {
		return nil
	}
	// The new manifests go with the new tests, which may need a library that they add.
	paths := slices.Concat(c.parts.Tests, c.parts.Manifests)
	tree, err := c.combine(c.request.Parent.Tree, c.request.Commit.Tree, paths, func(m evidence.Mixed) string { return m.NewTests })
	if err != nil {
		return err
	}
	ran, err := c.probe(ctx, "the new tests on the old code", tree, c.gatesFor(fresh), func(gate project.Gate) worktree.Job {
		gate.Timeout = min(gate.Timeout, oldCodeTimeout+2*c.report.took[gate.Name])
		return jobFor(gate, collect.Options{KeepGoing: true, Only: fresh[gate.Name]})
	})
	for gate, execution := range ran {
		c.report.Proof.FailedBefore += evidence.FailedBefore(fresh[gate], execution.tests, execution.OK())
	}
	return err
}

// combine returns one tree with some paths as another has them, and with a version of each file that holds both tests and code.
func (c *comparison) combine(tree, from repo.Hash, paths []string, version func(evidence.Mixed) string) (_ repo.Hash, err error) {
	store := c.opts.Gates.pool.Store
	tree, _, err = store.Restore(tree, from, paths)
	for _, mixed := range c.parts.Mixed {
		if err == nil {
			tree, err = store.WithFile(tree, mixed.Path, []byte(version(mixed)))
		}
	}
	return tree, err
}

// gatesFor lists the gates that have some wanted tests, and before them those that may build what they need.
func (c *comparison) gatesFor(wanted map[string][]results.Test) []project.Gate {
	gates := slices.Clone(c.request.Gates)
	for len(gates) > 0 && len(wanted[gates[len(gates)-1].Name]) == 0 {
		gates = gates[:len(gates)-1]
	}
	return slices.DeleteFunc(gates, func(gate project.Gate) bool {
		return len(wanted[gate.Name]) == 0 && c.report.Results[gate.Name].Reported
	})
}

// probe runs gates on another tree, in the same container. Their failures are results, and fail nothing.
func (c *comparison) probe(
	ctx context.Context, what string, tree repo.Hash, gates []project.Gate, job func(project.Gate) worktree.Job,
) (ran map[string]execution, err error) {
	if len(gates) == 0 || !c.tx.Usable() {
		return nil, nil
	}
	c.opts.Journal.Notice(c.request.Tag, "Running %s", what)
	log := c.opts.Journal.Log(c.request.Tag.Iteration, journal.GatesLog)
	defer log.Close()
	fmt.Fprintf(log, "\nRunning %s:\n", what)
	r := &runner{opts: c.opts, container: c.tx.Container, request: c.request, log: log}
	c.moved = true
	if err := c.tx.Show(ctx, worktree.View{Head: c.request.Parent.Hash, Tree: tree}); err != nil {
		return nil, err
	} else if err := c.tx.EmptyTemporary(ctx); err != nil {
		return nil, err
	} else if err := r.services(ctx); err != nil {
		return nil, err
	}
	ran = map[string]execution{}
	for _, gate := range gates {
		if gate.Fatal && !gate.CheckOnly && c.tx.Usable() {
			if ran[gate.Name], err = r.execute(ctx, gate.Cmd, job(gate)); err != nil {
				return nil, err
			}
		}
	}
	return ran, nil
}
