package orchestrator

import (
	"cmp"
	"fmt"
	"strings"

	"ralph/internal/agent"
	"ralph/internal/bounded"
	"ralph/internal/journal"
	"ralph/orchestrator/verify"
	"ralph/orchestrator/work"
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

// verdictOf rejects work that has failed its verification, and is undecided for nil.
func verdictOf(failure *verify.Failure) verdict {
	if failure == nil {
		return verdict{}
	}
	return rejected(failure.Reason, failure.Output)
}

// judge decides what an agent's turn leads to. It leaves undecided the work
// that is worth verifying: nothing that an agent says can finish a task.
func judge(t turn, a assignment) verdict {
	switch claim, loop := t.reply.Claim, a.task.UntilSignal; {
	case t.unusable != "":
		return rejected("the work could not be kept: "+t.unusable, "")
	case t.reply.OK() && claim.Status == agent.Blocked:
		return verdict{outcome: journal.Parked, reason: cmp.Or(claim.Recommendation, bounded.End(claim.Notes, 300), "the agent gave no reason")}
	case len(t.saved.Submodules) > 0:
		return editsSubmodules(t.saved)
	case !t.reply.OK():
		return rejected("the agent "+t.reply.Failure, t.reply.Output)
	case claim.Status == agent.Unfinished:
		return rejected("the agent did not call the task complete: its status was "+cmp.Or(claim.Said, "empty"), claim.Recommendation)
	case t.idle && claim.Status == "" && (!loop || !claim.ExitSignal):
		return rejected("the agent changed nothing", "")
	case loop && (t.changed() || endsLoop(claim)):
		return verdict{}
	case claim.Status == agent.InProgress:
		return verdict{outcome: journal.Continued}
	case !t.changed() && (claim.Status == "" || a.repair):
		return rejected("the agent changed nothing", "")
	}
	return verdict{}
}

// judgeTests is judge for the turn of the agent that writes tests, whose own status does not matter.
func judgeTests(t turn) verdict {
	switch {
	case t.unusable != "":
		return rejected("the tests could not be kept: "+t.unusable, "")
	case len(t.saved.Submodules) > 0:
		return editsSubmodules(t.saved)
	case !t.reply.OK():
		return rejected("the test agent "+t.reply.Failure, t.reply.Output)
	}
	return verdict{}
}

// endsLoop reports whether the agent says that a prompt loop has reached its goal.
func endsLoop(claim agent.Claim) bool { return claim.ExitSignal && !claim.Unfinished() }

func editsSubmodules(saved work.Saved) verdict {
	const format = "it edits files in the submodule %s, which no commit of this repository can hold. Those edits are undone, and kept under %s"
	return rejected(fmt.Sprintf(format, strings.Join(saved.Submodules, ", "), saved.SubmodulesRef), "")
}
