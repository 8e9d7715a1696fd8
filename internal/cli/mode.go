package cli

import (
	"fmt"
	"time"

	"ralph/internal/agent"
	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/orchestrator"
)

// The values of --mode. In script mode each iteration has a fresh conversation, and in hook mode all share one.
const (
	modeScript = "script"
	modeHook   = "hook"
	modeAuto   = "auto"
)

// A run below both of these is short enough for one conversation.
const (
	shortTasks    = 10
	shortDuration = 2 * time.Hour
)

// chooseMode returns the mode of a run. notice gives the reason, unless it is simply the one asked for.
func (o *runOptions) chooseMode(backend agent.Backend, plan *orchestrator.Plan, memory journal.Memory) (mode, notice string) {
	if o.mode == "" || o.mode == modeScript {
		return modeScript, ""
	}
	open := len(plan.Rounds(plan.Standing(memory), 1))
	seconds := ui.NewEstimate(memory.History, open, open).Seconds
	size := fmt.Sprintf("%d open tasks take an estimated %s", open, ui.Duration(seconds))
	var reason string
	mode = modeScript
	switch {
	case o.overnight:
		reason = "--overnight gives each iteration a fresh context"
	case o.workers > 1:
		reason = "parallel workers cannot share a conversation"
	case backend != nil && !backend.Resumes():
		reason = "this agent cannot resume a conversation"
	case o.mode == modeHook:
		return modeHook, ""
	case open < shortTasks && seconds < shortDuration.Seconds():
		mode, reason = modeHook, size+", which one conversation can hold"
	default:
		reason = size + ", which is too much for one conversation"
	}
	return mode, fmt.Sprintf("Mode: %s, as %s", mode, reason)
}
