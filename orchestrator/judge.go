package orchestrator

import (
	"cmp"

	"ralph/internal/agent"
	"ralph/internal/journal"
)

// verdict is how an iteration ends. The zero verdict means "not decided yet".
type verdict struct {
	outcome journal.Outcome
	// reason and output go to the user, and into the task's next prompt.
	reason, output string
	// deps is the tree whose dependencies wait for approval.
	deps string
}

func (v verdict) decided() bool { return v.outcome != "" }

func rejected(reason, output string) verdict {
	return verdict{outcome: journal.Rejected, reason: reason, output: output}
}

// judge decides what an agent's turn leads to. It leaves undecided the work
// that is worth verifying: nothing that an agent says can finish a task.
func judge(t turn, a assignment) verdict {
	claim := t.claim
	changed := t.work.Tree != t.base.Tree
	switch {
	case t.unusable != "":
		return rejected("the work could not be kept: "+t.unusable, "")
	case !t.reply.ok():
		return rejected("the agent "+t.reply.failure(), t.reply.tail)
	case claim.Status == agent.Blocked:
		return verdict{outcome: journal.Parked, reason: cmp.Or(claim.Recommendation, lastPart(claim.Notes, 300), "the agent gave no reason")}
	case a.task.UntilSignal && (changed || claim.ExitSignal):
		return verdict{}
	case claim.Status == agent.InProgress && claim.TasksCompleted == 0:
		return verdict{outcome: journal.Continued}
	case !changed && (!claim.Found || a.repair):
		return rejected("the agent changed nothing", "")
	}
	return verdict{}
}
