package invoke

import (
	"cmp"
	"fmt"

	"ralph/internal/agent"
	"ralph/internal/bounded"
	"ralph/internal/gateway"
	"ralph/internal/worktree"
)

// Reply is how an agent's process ended, and what it said.
type Reply struct {
	// Failure says how the agent failed, as in "exited with 1". It is empty if the agent ended normally.
	Failure string
	// Killed says which limit ended it, if one did.
	Killed string
	// Output is an excerpt of its standard error, or else the end of its last message.
	Output string
	Claim  agent.Claim

	// fault is what went wrong with its last request to the provider, if anything.
	fault *gateway.Fault
	// refused is set if the provider stopped the agent on policy. That is a failure of this task, and not of the provider.
	refused    bool
	agent      string
	isFallback bool
}

func newReply(result worktree.Result, said agent.Result, prompt, stderr string) Reply {
	r := Reply{Killed: result.Killed, Claim: agent.ReadClaim(said.Final, prompt), fault: agent.Classify(said, result.Fault)}
	r.Output = cmp.Or(stderr, bounded.End(said.Final, 4<<10))
	if !result.OK() {
		r.Failure = result.Failure()
	} else if said.Failed {
		r.Failure = "reported an error"
	}
	if r.fault == nil {
		return r
	}
	// Agents make side requests to a small model, which the key may not cover. One that says "complete" has had its main model.
	complete := r.OK() && r.Claim.Status == agent.Complete
	switch kind := r.fault.Kind; {
	case complete && (kind == gateway.FaultKey || kind == gateway.FaultRefusal):
		r.fault = nil
	case kind == gateway.FaultRefusal:
		r.Failure, r.refused, r.fault = "was stopped: "+r.fault.Message, true, nil
	}
	return r
}

// OK reports whether the agent ended normally.
func (r Reply) OK() bool { return r.Failure == "" }

// Finished reports whether the agent ended normally, and was not cut off by its provider.
func (r Reply) Finished() bool { return r.OK() && r.fault == nil }

// Err returns an error for Retry if the agent had no fair try at its task: its provider failed, or it crashed before it had
// done any work. worked says whether it had.
func (r Reply) Err(worked bool) error {
	switch {
	case r.fault != nil:
		fault := faultError{*r.fault, r.agent, r.isFallback}
		if r.Killed != "" && fault.Kind == gateway.FaultPassing {
			fault.Message += ", and the agent " + r.Killed
		}
		return fault
	case !r.OK() && !worked && r.Killed == "" && !r.refused:
		return &CrashError{r.Failure, r.Output}
	}
	return nil
}

// faultError is a failure of the provider.
type faultError struct {
	gateway.Fault
	agent      string
	isFallback bool
}

func (e faultError) Error() string { return e.Message }

// CrashError is an agent that failed by itself before it changed anything.
type CrashError struct{ failure, output string }

func (e *CrashError) Error() string {
	return fmt.Sprintf("it %s and changed nothing. %s", e.failure, e.output)
}
