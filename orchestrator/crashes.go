package orchestrator

import (
	"ralph/orchestrator/retry"
)

const (
	// firstRetries is how often a crash is retried before the task gives way to the others.
	firstRetries = 3
	// maxSuspects is how many tasks may crash the agent in a row before the agent itself is taken to be broken.
	maxSuspects = 5
)

// crashes tells a task that crashes the agent from an agent that crashes on any task. Only the second ends the run.
type crashes struct {
	// successes counts the turns that an agent has ended normally.
	successes int
	// suspects has, by key, the tasks that have crashed the agent, with the count of successes at the time.
	suspects map[string]int
}

func (c *crashes) agentWorked() { c.successes++ }

// waits reports whether a task must let another one show first that the agent works.
func (c *crashes) waits(key string) bool {
	successes, suspect := c.suspects[key]
	return suspect && successes == c.successes
}

func (c *crashes) waiting() (count int) {
	for key := range c.suspects {
		if c.waits(key) {
			count++
		}
	}
	return count
}

// retries is how often a crash at a task is retried. alone says that no other task could run in its place.
func (c *crashes) retries(alone bool) int {
	switch waiting := c.waiting(); {
	case alone || waiting >= maxSuspects:
		return retry.Max
	case waiting > 0:
		return 0
	}
	return firstRetries
}

// crashBlame is whose fault a crash is.
type crashBlame int

const (
	blameUnknown crashBlame = iota
	blameTask
	blameAgent
)

// record takes in that a task has crashed the agent through all of its retries.
func (c *crashes) record(key string, retries int) crashBlame {
	before, suspect := c.suspects[key]
	delete(c.suspects, key)
	switch {
	case suspect && before < c.successes:
		return blameTask
	case retries == retry.Max && c.successes > 0 && c.waiting() == 0:
		return blameTask
	case retries == retry.Max:
		return blameAgent
	}
	if c.suspects == nil {
		c.suspects = map[string]int{}
	}
	c.suspects[key] = c.successes
	return blameUnknown
}
