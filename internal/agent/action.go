package agent

import "strings"

const (
	maxSummaryBytes = 200
	// maxOpenCalls bounds the tool calls whose results are awaited.
	maxOpenCalls = 100
)

// Action is one step of an agent's work.
type Action struct {
	Kind string
	// Text is the whole message, call or result. It is as the agent printed it, so it may hold anything.
	Text string
	// Call is the start of the tool call that a result belongs to. It is empty if that call is the previous action.
	Call string
}

// The kinds of Action.
const (
	ActionMessage = "message"
	ActionTool    = "tool"
	// ActionResult is what a tool returned, and ActionError the same for one that failed.
	ActionResult = "result"
	ActionError  = "error"
)

// IsResult reports whether the action answers a tool call.
func (a Action) IsResult() bool { return a.Kind == ActionResult || a.Kind == ActionError }

// Summary returns the start of an action's text as one short, printable line. Redact the text first: half a key would not be recognised.
func Summary(text string) string { return oneLine(text, maxSummaryBytes) }

// announcer passes actions on to a listener, which may be nil, and pairs results with their calls.
type announcer struct {
	onAction func(Action)
	// open holds the start of each call that has no result yet, by its id.
	open map[string]string
	// latest is the id of the previous action, if that was a call.
	latest string
}

func (a *announcer) message(text string) {
	if strings.TrimSpace(text) != "" {
		a.announce(Action{Kind: ActionMessage, Text: text})
	}
}

// call takes an empty id if the result comes next, or not at all.
func (a *announcer) call(id, text string) {
	a.announce(Action{Kind: ActionTool, Text: strings.TrimSpace(text)})
	if id = clip(id, maxSummaryBytes); id != "" {
		if a.open == nil || len(a.open) >= maxOpenCalls {
			a.open = map[string]string{}
		}
		a.open[id], a.latest = clip(text, 4*maxSummaryBytes), id
	}
}

func (a *announcer) returned(id, output string, failed bool) {
	action := Action{Kind: ActionResult, Text: output}
	if failed {
		action.Kind = ActionError
	}
	if id = clip(id, maxSummaryBytes); id != a.latest {
		action.Call = a.open[id]
	}
	delete(a.open, id)
	a.announce(action)
}

func (a *announcer) announce(action Action) {
	if a.latest = ""; a.onAction != nil {
		a.onAction(action)
	}
}
