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
	c = &candidate{assignment: a, base: t.base, work: t.work, finishes: !a.repair && (!a.task.UntilSignal || t.claim.ExitSignal)}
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
	if len(changes) == 0 && !a.task.UntilSignal && (len(c.checks) == 0 || len(c.checks) < len(a.task.Criteria)) {
		doubt("the agent changed nothing")
	}
	// An explicit empty list is the user's choice to go without.
	if w.Config.Gates != nil && len(w.Config.Gates) == 0 {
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
