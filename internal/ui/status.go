package ui

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"ralph/internal/gateway"
	"ralph/internal/journal"
)

// Status is the document of `ralph status --json`.
type Status struct {
	RunID      string               `json:"run_id"`
	State      journal.RunState     `json:"state"`
	Branch     string               `json:"branch"`
	Iterations int                  `json:"iterations"`
	CostUSD    float64              `json:"cost_usd"`
	Breaker    journal.BreakerState `json:"breaker"`
	Tasks      []journal.Task       `json:"tasks"`
	Usage      gateway.Usage        `json:"usage"`
	Models     gateway.UsageByModel `json:"models,omitempty"`
	// Reason is why the run ended early, or what it is waiting for.
	Reason       string    `json:"reason,omitempty"`
	WaitingUntil time.Time `json:"waiting_until,omitzero"`
	Paused       bool      `json:"paused,omitempty"`
	Guidance     []string  `json:"guidance,omitempty"`
}

// NewStatus sums up a state.
func NewStatus(s *journal.State, now time.Time) Status {
	status := Status{
		RunID: s.Run.ID, State: s.State, Branch: s.Run.Branch, Iterations: s.Iterations,
		CostUSD: s.Usage.CostUSD, Breaker: s.Breaker.State, Tasks: s.Tasks(), Usage: s.Usage, Models: maps.Clone(s.Models),
		Paused: s.Paused && s.State == journal.Running, Guidance: s.Guidance,
	}
	if s.Summary != nil {
		status.Reason = s.Summary.Reason
	} else if s.State == journal.Running && s.Waiting.Until.After(now) {
		status.Reason, status.WaitingUntil = "Waiting for "+s.Waiting.Message, s.Waiting.Until
	}
	return status
}

func (s Status) String() string {
	var text strings.Builder
	if s.State == journal.NotStarted {
		text.WriteString("There has been no run here yet. Start one with `ralph run`\n")
	} else {
		fmt.Fprintf(&text, "Run %s: %s\nBranch: %s\n", s.RunID, s.State, s.Branch)
		fmt.Fprintf(&text, "Iterations: %d. Cost: %s. Circuit breaker: %s\n", s.Iterations, Cost(s.Usage), s.Breaker)
		text.WriteString(costByModel(s.Models))
	}
	if !s.WaitingUntil.IsZero() {
		fmt.Fprintf(&text, "%s, until %s\n", s.Reason, s.WaitingUntil.Local().Format(time.DateTime))
	} else if s.Reason != "" {
		text.WriteString(s.Reason + "\n")
	}
	if s.Paused {
		text.WriteString("Paused, until `ralph resume`\n")
	}
	for _, guidance := range s.Guidance {
		fmt.Fprintf(&text, "Guidance: %s\n", Line(guidance))
	}
	width := len(journal.Pending)
	for _, task := range s.Tasks {
		width = max(width, len(task.State))
	}
	for _, task := range s.Tasks {
		fmt.Fprintf(&text, "  %-*s  %s  %s%s\n", width, task.State, task.ID, Line(task.Title), details(task)+proofLine("    ", task.Proof))
	}
	return text.String()
}

func details(task journal.Task) string {
	var parts []string
	if task.Commit != "" {
		parts = append(parts, short(task.Commit), describeEvidence(task.Evidence, task.Unchecked))
	}
	if task.Attempts > 1 {
		parts = append(parts, fmt.Sprintf("%d attempts", task.Attempts))
	}
	if task.Usage.CostUSD > 0 {
		parts = append(parts, fmt.Sprintf("$%.2f", task.Usage.CostUSD))
	}
	for _, text := range []string{Line(task.Reason), task.Ref} {
		if text != "" {
			parts = append(parts, text)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, "; ") + ")"
}
