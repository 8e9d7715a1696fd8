package app

import (
	"fmt"
	"time"

	"ralph/internal/agent"
	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/orchestrator/plan"
)

// The values of --mode. In script mode each iteration has a fresh conversation, and in hook mode all share one.
const (
	ModeScript = "script"
	ModeHook   = "hook"
	ModeAuto   = "auto"
)

// A run below both of these is short enough for one conversation.
const (
	shortTasks    = 10
	shortDuration = 2 * time.Hour
)

// chooseMode returns the mode of a run. notice gives the reason, unless it is simply the one asked for.
func (o RunOptions) chooseMode(backend agent.Backend, p *plan.Plan, memory journal.Memory) (mode, notice string) {
	if o.Mode == "" || o.Mode == ModeScript {
		return ModeScript, ""
	}
	open := len(p.Rounds(p.Standing(memory), 1))
	seconds := ui.NewEstimate(memory.History, open, open, o.Config.Verify.Reviews()).Seconds
	size := fmt.Sprintf("%d open tasks take an estimated %s", open, ui.Duration(seconds))
	if open == 1 {
		size = "1 open task takes an estimated " + ui.Duration(seconds)
	}
	var reason string
	mode = ModeScript
	switch {
	case o.Overnight:
		reason = "--overnight gives each iteration a fresh context"
	case o.Workers > 1:
		reason = "parallel workers cannot share a conversation"
	case backend != nil && !backend.Resumes():
		reason = "this agent cannot resume a conversation"
	case o.Mode == ModeHook:
		return ModeHook, ""
	case open < shortTasks && seconds < shortDuration.Seconds():
		mode, reason = ModeHook, size+", which one conversation can hold"
	default:
		reason = size + ", which is too much for one conversation"
	}
	return mode, fmt.Sprintf("Mode: %s, as %s", mode, reason)
}
