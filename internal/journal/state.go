package journal

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"ralph/internal/gateway"
)

// maxNotes is how many notes a run carries. The journal keeps them all.
const maxNotes = 200

// State is what a run's events add up to.
type State struct {
	Run              Run
	State            RunState
	Started, Updated time.Time
	Iterations       int
	Usage            gateway.Usage
	Models           gateway.UsageByModel
	// Waiting is the wait that the run is in, if its Until has not passed.
	Waiting Event
	// Paused is set while the user wants no new iteration to start.
	Paused bool
	Listed []Listed
	// TaskFile is the path of the task file, if that is committed with each task.
	TaskFile string
	Summary  *Summary
	// Failure is why the last verification of the whole branch failed.
	Failure string
	Memory

	running map[string]bool
}

// Memory is the part of the state that a run hands to the next one on its branch.
type Memory struct {
	// Records are by task key.
	Records map[string]Record `json:"records,omitempty"`
	Notes   []Note            `json:"notes,omitempty"`
	Breaker Breaker           `json:"breaker"`
	// Guidance is what the user has told the coming iterations, oldest first.
	Guidance []string `json:"guidance,omitempty"`
	// Calls are the starts of agents in the last hour.
	Calls      []time.Time `json:"calls,omitempty"`
	LimitUntil time.Time   `json:"limit_until,omitzero"`
	// Approved are the trees whose dependencies the user allowed.
	Approved []string `json:"approved,omitempty"`

	// Unverified is set from the first iteration until the branch passes its final verification.
	Unverified bool `json:"unverified,omitempty"`
	// Tip is the last commit that ralph landed or verified. If the branch has another, somebody else has moved it.
	Tip     string  `json:"tip,omitempty"`
	History History `json:"history,omitzero"`
}

// Verified reports whether the whole branch has passed its final verification at that commit.
func (m Memory) Verified(tip string) bool { return !m.Unverified && m.Tip == tip }

// Note is what an agent left for later iterations.
type Note struct {
	Task string `json:"task"`
	Text string `json:"text"`
}

// History sums up the work done so far, for estimates.
type History struct {
	Tasks   int     `json:"tasks"`
	Seconds float64 `json:"seconds"`
	CostUSD float64 `json:"cost_usd"`
	// Reviewed counts the tasks that a reviewer approved.
	Reviewed int `json:"reviewed,omitempty"`
}

// NewState is the state before any event.
func NewState() *State {
	return &State{
		State: NotStarted, running: map[string]bool{}, Records: map[string]Record{}, Breaker: Breaker{State: BreakerClosed},
	}
}

// Apply adds an event to the state.
func (s *State) Apply(e Event) {
	s.Updated = e.Time
	switch e.Kind {
	case RunStarted:
		if e.Run != nil {
			s.Run, s.State, s.Started = *e.Run, Running, e.Time
		}
		if e.Memory != nil {
			records := s.Records
			maps.Copy(records, e.Memory.Records)
			s.Memory, s.Records = *e.Memory, records
		}
	case Planned:
		s.TaskFile = e.Name
		s.plan(e.Tasks)
	case IterationStarted:
		s.Iterations++
		s.Unverified = true
	case BranchChecked:
		s.Unverified, s.Tip, s.Failure = e.Passed == nil || !*e.Passed, cmp.Or(e.Tip, e.Commit), e.Message
	case AgentStarted:
		s.Waiting = Event{}
		hourAgo := e.Time.Add(-time.Hour)
		for len(s.Calls) > 0 && !s.Calls[0].After(hourAgo) {
			s.Calls = s.Calls[1:]
		}
		s.Calls = append(s.Calls, e.Time)
	case AgentFinished:
		s.Usage = s.Usage.Add(e.Usage)
		for model, usage := range e.Models {
			s.Models.Add(model, usage)
		}
		s.History.CostUSD += e.Usage.CostUSD
	case Waiting:
		s.Waiting = e
	case UsageLimited:
		if e.Until.After(s.LimitUntil) {
			s.LimitUntil = e.Until
		}
	case IterationFinished:
		s.History.Seconds += e.Seconds
		if e.Note != "" {
			s.Notes = append(s.Notes[max(0, len(s.Notes)+1-maxNotes):], Note{e.Task, e.Note})
		}
	case TaskDone:
		if s.History.Tasks++; slices.Contains(e.Evidence, "review") {
			s.History.Reviewed++
		}
	case TaskRetried:
		if e.Deps != "" && !slices.Contains(s.Approved, e.Deps) {
			s.Approved = append(s.Approved, e.Deps)
		}
	case RunFinished:
		if e.Summary != nil {
			s.State, s.Summary, s.Tip = e.Summary.State, e.Summary, cmp.Or(e.Summary.Tip, s.Tip)
		}
	}
	s.steer(e)
	if e.Breaker != nil {
		s.Breaker = *e.Breaker
	}
	if e.Key != "" {
		s.applyToTask(e)
	}
}
