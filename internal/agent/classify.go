package agent

import "ralph/internal/gateway"

// Classify decides whether an invocation failed because of the provider, from the agent's structured events and from what the gateway saw.
// Free text is ignored, so a file or message that merely mentions a rate limit causes no wait.
//
// The gateway is believed first, as it is outside the sandbox.
func Classify(result Result, seen *gateway.Fault) *gateway.Fault {
	reported := result.Fault
	switch {
	case seen != nil && seen.Kind == gateway.FaultRefusal:
		// Some agents take a reply that was stopped on policy for a normal end.
		return seen
	case result.Succeeded:
		// The agent succeeded, so any failed request was one that it could do without.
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
