package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/journal"
)

// panel lays out how a run stands at one moment.
type panel struct {
	*journal.State
	activity        *activity
	now             time.Time
	columns, height int
}

// rows returns at most height rows, the last of which is footer.
func (p panel) rows(footer row) []row {
	head, notes := []row{p.title(), p.progress(), p.limits()}, p.notes()
	rows := slices.Concat(head, p.workerRows(p.height-len(head)-len(notes)-1), notes)
	return append(rows[:max(0, min(len(rows), p.height-1))], footer)
}

func (p panel) title() row {
	state := span{green, "running"}
	if p.Paused {
		state = span{yellow, "paused"}
	}
	elapsed := p.now.Sub(p.Started)
	left := time.Duration(p.Run.MaxSeconds*float64(time.Second)) - elapsed
	times := fmt.Sprintf(" for %s, %s left ", clock(elapsed), clock(left))
	if p.Paused {
		times = fmt.Sprintf(", %s left ", clock(left))
	}
	title := row{{faint, "── "}, {bold, cut(p.Run.Branch, p.columns/2) + " "}, state, {plain, times}}
	return append(title, span{faint, strings.Repeat("─", max(0, p.columns-cells(title.render(p.columns, false))))})
}

func (p panel) progress() row {
	const bar = 20
	count := map[journal.TaskState]int{}
	for _, task := range p.Listed {
		count[p.StateOf(task)]++
	}
	total := max(1, len(p.Listed))
	done := bar * count[journal.Done] / total
	parked := bar*(count[journal.Done]+count[journal.Failed]+count[journal.Blocked])/total - done
	line := row{
		{green, strings.Repeat("█", done)}, {red, strings.Repeat("▒", parked)}, {faint, strings.Repeat("░", bar-done-parked)},
		{bold, fmt.Sprintf(" %d/%d done", count[journal.Done], len(p.Listed))},
	}
	for _, state := range []journal.TaskState{journal.Failed, journal.Blocked} {
		if count[state] > 0 {
			line = append(line, span{red, fmt.Sprintf("  %d %s", count[state], state)})
		}
	}
	return append(line, span{plain, fmt.Sprintf("  iteration %d/%d", p.Iterations, p.Run.MaxIterations)})
}

func (p panel) limits() row {
	cost := fmt.Sprintf("cost $%.2f", p.Usage.CostUSD)
	if p.Run.BudgetUSD > 0 {
		cost += fmt.Sprintf(" of $%.2f", p.Run.BudgetUSD)
	}
	recent := slices.DeleteFunc(slices.Clone(p.Calls), func(call time.Time) bool { return p.now.Sub(call) > time.Hour })
	calls, breaker := fmt.Sprint(len(recent)), span{red, string(p.Breaker.State)}
	// A safety level with no limit on calls has no breaker either.
	if p.Run.CallsPerHour == 0 {
		breaker = span{plain, "off"}
	} else if calls += fmt.Sprint("/", p.Run.CallsPerHour); p.Breaker.State == journal.BreakerClosed {
		breaker.style = plain
	}
	return row{{plain, cost + "  calls " + calls + " this hour  breaker "}, breaker}
}

func (p panel) workerRows(room int) (rows []row) {
	numbers := p.activity.first(len(p.activity.workers))
	for i, number := range numbers {
		if i >= room-1 && len(numbers) > room {
			return append(rows, row{{faint, fmt.Sprintf("   and %d more", len(numbers)-i)}})
		}
		s := p.activity.workers[number]
		label := fmt.Sprintf("%2d ", number)
		phase, action := s.doing()
		if number == 0 {
			label = "   "
		}
		if s.retry.After(p.now) {
			action = "in " + clock(s.retry.Sub(p.now)) + ": " + action
		}
		rows = append(rows, row{
			{faint, label}, {plain, column(s.Task+" "+s.title, p.columns*3/8)}, {cyan, column(phase, 9)},
			{plain, column(clock(p.now.Sub(s.since)), 6)}, {faint, action},
		})
	}
	return rows
}

func (p panel) notes() (rows []row) {
	if left := p.Waiting.Until.Sub(p.now); left > 0 {
		rows = append(rows, row{{yellow, "waiting " + clock(left) + " for " + p.Waiting.Message}})
	}
	if p.Paused {
		rows = append(rows, row{{yellow, "paused: iterations in hand finish, and no new one starts"}})
	}
	if p.activity.refusals > 0 {
		rows = append(rows, row{{yellow, fmt.Sprintf("refused %d", p.activity.refusals)}, {plain, ", last: " + p.activity.refused}})
	}
	if count := len(p.Guidance); count > 0 {
		rows = append(rows, row{{cyan, fmt.Sprintf("guidance %d", count)}, {plain, ", last: " + p.Guidance[count-1]}})
	}
	return rows
}
