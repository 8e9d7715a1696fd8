package orchestrator

import (
	"cmp"
	"fmt"
	"time"

	"ralph/internal/agent"
	"ralph/internal/journal"
)

func (c *Crew) agentFor(role string) agent.Backend {
	backend, _ := c.pick(role)
	return backend
}

// pick returns the agent that plays a role just now, and whether that is the fallback.
func (c *Crew) pick(role string) (backend agent.Backend, standIn bool) {
	backend = cmp.Or(c.Roles[role], c.Agent)
	c.restMu.Lock()
	defer c.restMu.Unlock()
	if c.resting[backend.Name()].After(c.Journal.Now().Round(0)) {
		return c.Fallback, true
	}
	return backend, false
}

// limited deals with a usage limit: the fallback takes over if it can, and otherwise every worker waits.
func (c *Crew) limited(tag journal.Tag, fault faultError, until time.Time) {
	e := journal.Event{Kind: journal.UsageLimited, Tag: tag, Message: fault.Message, Until: until.Round(0)}
	c.restMu.Lock()
	if c.Fallback != nil && !fault.standIn {
		if c.resting == nil {
			c.resting = map[string]time.Time{}
		}
		c.resting[fault.agent] = e.Until
		e.Kind = journal.Notice
		e.Message = fmt.Sprintf("Usage limit: %s\n%s takes over until %s", fault.Message, c.Fallback.Name(), until.Local().Format(time.TimeOnly))
	} else {
		// Whichever agent is back first goes on.
		for _, back := range c.resting {
			if back.Before(e.Until) && back.After(c.Journal.Now().Round(0)) {
				e.Until = back
			}
		}
	}
	c.restMu.Unlock()
	c.Journal.Emit(e)
}
