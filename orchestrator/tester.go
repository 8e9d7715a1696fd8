package orchestrator

import (
	"context"

	"ralph/internal/config"
	"ralph/internal/repo"
	"ralph/orchestrator/evidence"
	"ralph/prompts"
)

// addTests has a second agent write tests for a turn's work, where that is turned on. It returns the turn with them.
func (w *worker) addTests(ctx context.Context, a assignment, t turn) (turn, verdict, error) {
	if !config.On(w.Config.Verify.Tests) || t.work.Tree == t.base.Tree {
		return t, verdict{}, nil
	}
	tested, err := w.takeTurns(ctx, a, roleTest, func() (startingPoint, prompts.Prompt, error) {
		instructions, _, err := w.brief(a.task, t.base.Tree, roleTest)
		prompt := prompts.Test{Project: w.project(), Task: a.task, Instructions: instructions, Gates: w.gatesFor(t.base.Tree, t.work.Tree), Services: w.services(), Limits: w.limits(t.base.Tree)}
		return startingPoint{base: t.base, tree: t.work.Tree, kept: repo.Work{Commit: t.work}}, prompt, err
	})
	switch {
	case err != nil:
		return t, verdict{}, err
	case tested.unusable != "":
		return t, rejected("the tests could not be kept: "+tested.unusable, ""), nil
	case len(tested.submodules) > 0:
		return t, w.submoduleVerdict(a, tested), nil
	case !tested.reply.ok():
		return t, rejected("the test agent "+tested.reply.failure(), tested.reply.tail), nil
	}
	t.work = tested.work
	return t, verdict{}, nil
}

// onlyTests undoes the changes from one tree to another that are not to test files, and names what it undid.
func (r *Run) onlyTests(tree, from repo.Hash) (repo.Hash, []string, error) {
	diff, err := r.Plan.Store.Diff(from, tree)
	if err != nil {
		return tree, nil, err
	}
	var others []string
	for _, change := range diff {
		if !evidence.IsTest(change.Path) {
			others = append(others, change.Path)
		}
	}
	return r.Plan.Store.Restore(tree, from, others)
}
