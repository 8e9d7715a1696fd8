package orchestrator

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/agent"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/work"
)

func TestJudge(t *testing.T) {
	said := func(status agent.Status) invoke.Reply { return invoke.Reply{Claim: agent.Claim{Status: status}} }
	signal := invoke.Reply{Claim: agent.Claim{ExitSignal: true}}
	changed := work.Saved{Commit: repo.Commit{Tree: repo.ParseHash(strings.Repeat("a", 40))}}
	inSubmodule := work.Saved{Submodules: []string{"vendor/lib"}, SubmodulesRef: "refs/kept"}
	loop := assignment{task: tasks.Task{UntilSignal: true}}
	const verified journal.Outcome = ""
	for name, c := range map[string]struct {
		turn       turn
		assignment assignment
		want       journal.Outcome
		reason     string
	}{
		"complete":                 {turn: turn{reply: said(agent.Complete), saved: changed}, want: verified},
		"a change and no status":   {turn: turn{saved: changed}, want: verified},
		"complete with no change":  {turn: turn{reply: said(agent.Complete), idle: true}, want: verified},
		"nothing at all":           {turn: turn{idle: true}, want: journal.Rejected, reason: "changed nothing"},
		"silent on earlier work":   {turn: turn{saved: changed, idle: true}, want: journal.Rejected, reason: "changed nothing"},
		"in progress":              {turn: turn{reply: said(agent.InProgress), saved: changed}, want: journal.Continued},
		"an unknown status":        {turn: turn{reply: said(agent.Unfinished), saved: changed}, want: journal.Rejected, reason: "did not call"},
		"blocked":                  {turn: turn{reply: said(agent.Blocked)}, want: journal.Parked, reason: "gave no reason"},
		"blocked by a submodule":   {turn: turn{reply: said(agent.Blocked), saved: inSubmodule}, want: journal.Parked},
		"complete, in a submodule": {turn: turn{reply: said(agent.Complete), saved: inSubmodule}, want: journal.Rejected, reason: "refs/kept"},
		"files that are refused":   {turn: turn{reply: said(agent.Complete), unusable: "too large"}, want: journal.Rejected, reason: "too large"},
		"failed":                   {turn: turn{reply: invoke.Reply{Failure: "exited with 1"}, saved: changed}, want: journal.Rejected, reason: "with 1"},
		"an empty repair":          {turn: turn{reply: said(agent.Complete)}, assignment: assignment{repair: true}, want: journal.Rejected},
		"a loop's step":            {turn: turn{reply: said(agent.InProgress), saved: changed}, assignment: loop, want: verified},
		"a loop's empty step":      {turn: turn{reply: said(agent.InProgress), idle: true}, assignment: loop, want: journal.Continued},
		"a loop's end":             {turn: turn{reply: signal, idle: true}, assignment: loop, want: verified},
		"a signal outside a loop":  {turn: turn{reply: signal, idle: true}, want: journal.Rejected},
	} {
		v := judge(c.turn, c.assignment)
		assert.Equal(t, c.want, v.outcome, name)
		assert.Contains(t, v.reason, c.reason, name)
	}
}

func TestACrashIsBlamedOnTheTaskOnlyOnceTheAgentHasWorked(t *testing.T) {
	var c crashes
	assert.Equal(t, blameUnknown, c.record("a", c.retries(false)))
	assert.True(t, c.waits("a"))
	assert.Zero(t, c.retries(false), "the next task only shows whether the agent works")
	c.agentWorked()
	assert.False(t, c.waits("a"))
	assert.Equal(t, blameTask, c.record("a", c.retries(false)))

	var broken crashes
	for i := range maxSuspects {
		assert.Equal(t, blameUnknown, broken.record(strconv.Itoa(i), broken.retries(false)))
	}
	assert.Equal(t, blameAgent, broken.record("last", broken.retries(false)))

	var only crashes
	assert.Equal(t, blameAgent, only.record("a", only.retries(true)))
}

func TestNeedsPlan(t *testing.T) {
	for field, want := range map[tasks.Field]bool{
		{Name: "complexity", Value: "TINY"}: false, {Name: "size", Value: "Small"}: false, {Name: "complexity", Value: "3"}: false,
		{Name: "complexity", Value: "STANDARD"}: true, {Name: "Size", Value: "large"}: true, {Name: "complexity", Value: "8"}: true,
		{Name: "font", Value: "large"}: false,
	} {
		assert.Equal(t, want, needsPlan(tasks.Task{Extra: []tasks.Field{field}}), field)
	}
}
