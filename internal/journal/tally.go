package journal

import (
	"slices"

	"ralph/internal/gateway"
)

// maxTallied bounds the refusals that a Tally keeps.
const maxTallied = 200

// Tally is what work cost and what it was refused, over any number of runs.
type Tally struct {
	Usage    gateway.Usage `json:"usage"`
	Refusals []Refusal     `json:"refusals,omitempty"`
}

// Refusal is a host, a command or a change that a sandbox was denied.
type Refusal struct {
	Target string `json:"target"`
	Reason string `json:"reason"`
}

// Count takes in an event.
func (t *Tally) Count(e Event) {
	switch e.Kind {
	case AgentFinished:
		t.Add(Tally{Usage: e.Usage})
	case Refused:
		t.Add(Tally{Refusals: []Refusal{{e.Name, e.Message}}})
	}
}

// Add takes in another tally.
func (t *Tally) Add(other Tally) {
	t.Usage = t.Usage.Add(other.Usage)
	for _, refusal := range other.Refusals {
		if len(t.Refusals) < maxTallied && !slices.Contains(t.Refusals, refusal) {
			t.Refusals = append(t.Refusals, refusal)
		}
	}
}
