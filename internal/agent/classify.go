package agent

import "ralph/internal/gateway"

// Classify gives one verdict on whether the provider failed an invocation, from
// the agent's structured events and from what the gateway saw. No prose counts,
// so a file or a message that mentions a limit causes no wait.
//
// The gateway is believed first, as it is outside the sandbox.
func Classify(result Result, seen *gateway.Fault) *gateway.Fault {
	reported := result.Fault
	switch {
	case result.Succeeded:
		// Whatever failed was a side request that the agent could do without.
		return nil
	case seen == nil:
		return reported
	case seen.Kind == gateway.FaultLimit && seen.ResetAt.IsZero() && reported != nil:
		merged := *seen
		merged.ResetAt = reported.ResetAt
		return &merged
	}
	return seen
}
