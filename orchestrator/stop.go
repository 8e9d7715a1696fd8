package orchestrator

import (
	"errors"
	"fmt"

	"ralph/internal/journal"
)

// Stop is a reason for a run to end early, other than an unforeseen error.
// Cancel a run's context with one to say why.
type Stop struct {
	State journal.RunState
	// Reason says what happened and, where there is one, the remedy.
	Reason string
}

func (s *Stop) Error() string { return s.Reason }

func stopf(state journal.RunState, format string, args ...any) error {
	return &Stop{state, fmt.Sprintf(format, args...)}
}

// StateOf is the state of a run that ended with err.
func StateOf(err error) journal.RunState {
	if stop, ok := errors.AsType[*Stop](err); ok {
		return stop.State
	}
	return journal.Errored
}

// giveUp marks an error as one that trying again cannot mend.
func giveUp(err error) error {
	_, crashed := errors.AsType[*crashError](err)
	if _, stop := errors.AsType[*Stop](err); stop || crashed || err == nil {
		return err
	}
	return &Stop{journal.Errored, err.Error()}
}
