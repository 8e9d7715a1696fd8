package invoke

import (
	"cmp"
	"fmt"
	"slices"

	"ralph/internal/agent"
	"ralph/internal/journal"
	"ralph/orchestrator/stop"
)

// Agents says who plays each role.
type Agents struct {
	// Default plays every role that Roles does not name.
	Default agent.Backend
	Roles   map[string]agent.Backend
	// WithModel returns the implementing agent with the model that a task names. It must be safe for concurrent use.
	WithModel func(model string) (agent.Backend, error)
	// Escalate, if set, implements every task of which an attempt has been rejected.
	Escalate agent.Backend
	// Fallback, if set, takes over from an agent whose provider is at its usage limit.
	Fallback agent.Backend
}

// choice is the agent for one call.
type choice struct {
	backend               agent.Backend
	escalated, isFallback bool
}

// Backend returns the agent that plays a role just now, for the task with that key. The key is empty for work that is no task's.
func (v *Invoker) Backend(key, role string) agent.Backend {
	chosen, _ := v.pick(key, role) // Wait reports the error.
	return chosen.backend
}

// pick returns the role's usual agent along with any error.
func (v *Invoker) pick(key, role string) (choice, error) {
	agents := v.opts.Agents
	chosen := choice{backend: cmp.Or(agents.Roles[role], agents.Default)}
	if role == RoleImplement {
		switch task, rejections := v.standing(key); {
		case rejections > 0 && agents.Escalate != nil:
			chosen = choice{backend: agents.Escalate, escalated: true}
		case task.Model != "":
			backend, err := agents.WithModel(task.Model)
			if err != nil {
				return chosen, stop.Permanent(fmt.Errorf("the model of task %s: %w", task.ID, err))
			}
			chosen.backend = backend
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.limitedUntil[chosen.backend.Name()].After(v.now()) {
		return choice{backend: agents.Fallback, isFallback: true}, nil
	}
	return chosen, nil
}

// standing reads a task from the journal, so that a run which is carried on chooses as the last one would have.
func (v *Invoker) standing(key string) (task journal.Listed, rejections int) {
	v.opts.Journal.View(func(s *journal.State) {
		if i := slices.IndexFunc(s.Listed, func(listed journal.Listed) bool { return listed.Key == key }); i >= 0 {
			task = s.Listed[i]
		}
		rejections = s.Records[key].Attempts
	})
	return task, rejections
}
