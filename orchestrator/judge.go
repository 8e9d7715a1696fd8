package orchestrator

import (
	"cmp"
	"fmt"
	"strings"

	"ralph/internal/agent"
	"ralph/internal/journal"
	"ralph/internal/repo"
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
	case claim.Status == agent.Unfinished:
		return rejected("the agent did not call the task complete: its status was "+cmp.Or(claim.Said, "empty"), claim.Recommendation)
	case t.idle && claim.Status == "" && !(a.task.UntilSignal && claim.ExitSignal):
		return rejected("the agent changed nothing", "")
	case a.task.UntilSignal && (changed || endsLoop(claim)):
		return verdict{}
	case claim.Status == agent.InProgress:
		return verdict{outcome: journal.Continued}
	case !changed && (claim.Status == "" || a.repair):
		return rejected("the agent changed nothing", "")
	}
	return verdict{}
}

// endsLoop reports whether the agent says that a prompt loop has reached its goal.
func endsLoop(claim agent.Claim) bool { return claim.ExitSignal && !claim.Unfinished() }

// submoduleVerdict rejects a turn that edited files in submodules, and says where those edits are.
func (r *Run) submoduleVerdict(a assignment, t turn) verdict {
	reason := fmt.Sprintf("it edits files in the submodule %s, which no commit of this repository can hold. Those edits are undone, and kept under %s",
		strings.Join(t.submodules, ", "), repo.WorkRef(r.Plan.Branch.Name, a.workName()+submodulesSuffix))
	return rejected(reason, "")
}
