package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ralph/internal/gateway"
	"ralph/internal/journal"
)

func busyPanel(title string) panel {
	start := time.Unix(1e9, 0)
	p := panel{journal.NewState(), &activity{workers: map[int]*worker{}}, start.Add(90 * time.Second), 80, 22}
	tag := func(n int) journal.Tag { return journal.Tag{Task: fmt.Sprint("T-", n), Key: fmt.Sprint(n), Worker: n} }
	for _, e := range []journal.Event{
		{Kind: journal.RunStarted, Run: &journal.Run{Branch: "ralph/shop", MaxIterations: 50, MaxSeconds: 7200, CallsPerHour: 100, BudgetUSD: 10}},
		{Kind: journal.Planned, Tasks: []journal.Listed{{Key: "1"}, {Key: "2"}, {Key: "3", Done: true}, {Key: "4", Blocked: "held"}}},
		{Kind: journal.IterationStarted, Tag: tag(1), Title: title},
		{Kind: journal.AgentStarted, Tag: tag(1), Role: "implement"},
		{Kind: journal.AgentFinished, Tag: tag(1), Usage: gateway.Usage{CostUSD: 1.5}},
		{Kind: journal.GateStarted, Tag: tag(1), Name: title},
		{Kind: journal.IterationStarted, Tag: tag(2), Title: "Pay"},
		{Kind: journal.Retrying, Tag: tag(2), Seconds: 100, Message: "overloaded"},
		{Kind: journal.Waiting, Until: start.Add(5 * time.Minute), Message: "the provider's usage limit"},
		{Kind: journal.Refused, Name: title},
	} {
		e.Time = start
		p.Apply(e)
		p.activity.apply(e)
	}
	return p
}

func rendered(p panel, colour bool) (lines []string) {
	for _, r := range p.rows(row{{faint, "keys"}}) {
		lines = append(lines, r.render(p.columns, colour))
	}
	return lines
}

func TestPanel(t *testing.T) {
	assert.Equal(t, []string{
		"── ralph/shop running for 1m30s, 1h58m left " + strings.Repeat("─", 36),
		"█████▒▒▒▒▒░░░░░░░░░░ 1/4 done  1 blocked  iteration 2/50",
		"cost $1.50 of $10.00  calls 1/100 this hour  breaker CLOSED",
		" 1 T-1 Cart                       gate      1m30s  Cart",
		" 2 T-2 Pay                        retry     1m30s  in 10s: overloaded",
		"waiting 3m30s for the provider's usage limit",
		"refused 1, last: Cart",
		"keys",
	}, rendered(busyPanel("Cart"), false))
	assert.Contains(t, rendered(busyPanel("Cart"), true)[0], "\x1b[32mrunning\x1b[m")
}

func TestPanelFitsAnyWindowAndPassesNoEscape(t *testing.T) {
	p := busyPanel(strings.Repeat("\x1b[2J漢字\r\n\t\u202e", 30))
	for p.columns = 1; p.columns < 130; p.columns += 3 {
		for p.height = -1; p.height < 10; p.height++ {
			lines := rendered(p, false)
			assert.LessOrEqual(t, len(lines), max(1, p.height))
			for _, line := range lines {
				assert.LessOrEqual(t, cells(line), p.columns, line)
				assert.False(t, strings.ContainsAny(line, "\x1b\r\n\t\u202e"), line)
			}
		}
	}
}

func TestARowLeavesAStepThatHasEnded(t *testing.T) {
	const setup, setupEnds, gate, gateEnds = journal.SetupStarted, journal.SetupFinished, journal.GateStarted, journal.GateFinished
	for _, c := range []struct {
		worker int
		events []journal.Kind
		// want is empty for no row.
		want string
	}{
		{0, []journal.Kind{setup}, "setup"},
		{0, []journal.Kind{setup, setupEnds}, ""},
		{0, []journal.Kind{setup, setupEnds, gate}, "gate"},
		{0, []journal.Kind{gate, gateEnds}, ""},
		{1, []journal.Kind{journal.IterationStarted, setup}, "setup"},
		{1, []journal.Kind{journal.IterationStarted, setup, setupEnds}, "starting"},
		{1, []journal.Kind{journal.IterationStarted, journal.AgentStarted, setup, setupEnds}, "implement"},
		{1, []journal.Kind{journal.IterationStarted, gate, gateEnds}, "checking"},
		{1, []journal.Kind{journal.IterationStarted, setup, journal.IterationFinished, setupEnds}, ""},
	} {
		b, got := activity{workers: map[int]*worker{}}, ""
		for _, kind := range c.events {
			b.apply(journal.Event{Kind: kind, Worker: c.worker, Name: "make", Role: "implement"})
		}
		if s := b.workers[c.worker]; s != nil {
			got, _ = s.doing()
			assert.NotEmpty(t, got, c.events)
		}
		assert.Equal(t, c.want, got, c.events)
	}
}

func TestKeys(t *testing.T) {
	for want, reads := range map[string][]string{
		"paused ;resumed ;":  {"p", "x", "r"},
		"steered café p q;":  {"s", "cafx\x7f\xc3", "\xa9 p", "\x1b[A", " q", "\n"},
		"steered one two;":   {"s", "junk\x15", "one\ntwo\n"},
		"paused ;":           {"s", "never mind", "\x1b", "s", " \n", "p"},
		"":                   {"pasted by mistake", "sk-a-pasted-key\n"},
		"steered at once;q;": {"sat once", "\n", "q"},
	} {
		k, got := keys{canLeave: true}, ""
		for _, input := range reads {
			requests, leave := k.press([]byte(input))
			for _, e := range requests {
				got += fmt.Sprintf("%s %s;", e.Kind, e.Message)
			}
			if leave {
				got += "q;"
			}
		}
		assert.Equal(t, want, got)
	}
}
