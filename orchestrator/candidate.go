package orchestrator

import (
	"slices"

	"ralph/internal/config"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/orchestrator/evidence"
	"ralph/orchestrator/verify"
	"ralph/policy"
)

// candidate is work that has passed the guard, and what it must pass to land.
type candidate struct {
	assignment assignment
	// work is one commit, on base.
	base, work repo.Commit
	// finishes is false for a commit that is no task's last, such as one step of a prompt loop.
	finishes bool
	// checks are the criteria that ralph runs now, deferred those for the browser at the end, and unchecked the others.
	checks              []evidence.Check
	deferred, unchecked []string
	// doubts say why the gates are not enough, so that a reviewer must approve.
	doubts []string
	// review is the reviewer's verdict, once there is one, and reviewed the doubts that it was told of.
	// It holds wherever the work ends up in the queue, unless that raises another.
	review   *verdict
	reviewed []string
}

// needsReview reports whether a reviewer's verdict counts. One that has been given always does.
// By default, the steps of a prompt loop are judged together, at its end.
func (c *candidate) needsReview(settings config.Verify, report verify.Report) bool {
	return c.review != nil || len(c.doubts)+len(report.Doubts) > 0 ||
		config.On(settings.Review) || settings.Reviews() && (c.finishes || c.assignment.repair)
}

// candidateOf works out what a turn's work must pass.
func (g guard) candidateOf(a assignment, t turn, changes []policy.Change) (c *candidate, err error) {
	c = &candidate{assignment: a, base: t.base, work: t.saved.Commit}
	c.finishes = !a.repair && (!a.task.UntilSignal || endsLoop(t.reply.Claim))
	c.checks, c.unchecked = evidence.Split(a.task.Criteria)
	for _, criterion := range c.unchecked {
		if _, ok := evidence.ParseVisit(criterion, ""); ok && g.config.UI.AgentBrowser.Enabled {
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
	case len(changes) == 0 && a.history.Undone != "":
		doubt("the agent changed nothing, although " + a.history.Undone)
	case a.task.UntilSignal || allRun:
	case len(changes) == 0:
		doubt("the agent changed nothing")
	case t.idle:
		doubt("the agent added nothing to work that an earlier one left unfinished")
	}
	if g.gates.Waived() {
		return c, nil
	}
	before, after := g.gates.Of(c.base.Tree), g.gates.Of(c.work.Tree)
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
	edited, err := evidence.GatesEdited(commands, g.store.FS(t.base.Tree), changes)
	doubt(edited)
	return c, err
}
