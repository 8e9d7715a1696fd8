package orchestrator

import (
	"errors"
	"slices"

	"ralph/internal/project"
	"ralph/orchestrator/evidence"
	"ralph/policy"
)

// candidateOf works out what a turn's work must pass.
func (w *worker) candidateOf(a assignment, t turn, changes []policy.Change) (c *candidate, err error) {
	c = &candidate{assignment: a, base: t.base, work: t.work, finishes: !a.repair && (!a.task.UntilSignal || endsLoop(t.claim))}
	c.checks, c.unchecked = evidence.Split(a.task.Criteria)
	for _, criterion := range c.unchecked {
		if _, ok := evidence.ParseVisit(criterion, ""); ok && w.Config.UI.AgentBrowser.Enabled {
			c.deferred = append(c.deferred, criterion)
		}
	}
	c.unchecked = slices.DeleteFunc(c.unchecked, func(criterion string) bool { return slices.Contains(c.deferred, criterion) })
	doubt := func(text string) {
		if text != "" {
			c.doubts = append(c.doubts, text)
		}
	}
	switch allRun := len(c.checks) > 0 && len(c.checks) == len(a.task.Criteria); {
	case len(changes) == 0 && a.undone != "":
		doubt("the agent changed nothing, although " + a.undone)
	case a.task.UntilSignal || allRun:
	case len(changes) == 0:
		doubt("the agent changed nothing")
	case t.idle:
		doubt("the agent added nothing to work that an earlier one left unfinished")
	}
	// An explicit empty list is the user's choice to go without.
	if w.Config.Gates != nil && len(w.Config.Gates) == 0 && w.list().TestCommand == "" {
		return c, nil
	}
	before, after := w.gatesFor(t.base.Tree, t.base.Tree), w.gatesFor(t.work.Tree, t.work.Tree)
	if !slices.ContainsFunc(slices.Concat(before, after), func(gate project.Gate) bool { return gate.Fatal }) {
		doubt("no gate checks this project")
	}
	var commands []string
	for _, gate := range before {
		if commands = append(commands, gate.Cmd); !slices.Contains(after, gate) {
			doubt("it alters or removes the gate " + gate.Name)
		}
	}
	for _, check := range c.checks {
		commands = append(commands, check.Script)
	}
	weakened, testsErr := evidence.TestsWeakened(changes)
	edited, gatesErr := evidence.GatesEdited(commands, w.Plan.Store.FS(t.base.Tree), changes)
	doubt(weakened)
	doubt(edited)
	return c, errors.Join(testsErr, gatesErr)
}
