package live

import (
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"ralph/internal/journal"
	"ralph/internal/ui"
)

// board is what the view knows beyond the journal's state.
type board struct {
	// seats are by worker. Seat 0 is the run's own work, such as the gates on the base commit.
	seats map[int]*seat
	// refusals counts them, and refused is the last.
	refusals int
	refused  string
}

// seat is what one worker is doing.
type seat struct {
	journal.Tag
	title, phase, action string
	since                time.Time
	// retry is when a failed step is tried again.
	retry time.Time
}

func (b *board) apply(e journal.Event) {
	switch e.Kind {
	case journal.Refused:
		b.refusals++
		b.refused = e.Name
	case journal.IterationStarted:
		delete(b.seats, 0)
		b.seats[e.Worker] = &seat{Tag: e.Tag, title: e.Title, phase: "starting", since: e.Time}
	case journal.IterationFinished:
		delete(b.seats, e.Worker)
	case journal.SetupStarted:
		b.enter(e, "setup", e.Name)
	case journal.AgentStarted:
		b.enter(e, e.Role, "")
	case journal.AgentFinished:
		b.enter(e, "checking", "")
	case journal.GateStarted:
		b.enter(e, "gate", e.Name)
	case journal.Retrying:
		b.enter(e, "retry", e.Message).retry = e.Time.Add(time.Duration(e.Seconds * float64(time.Second)))
	}
}

func (b *board) enter(e journal.Event, phase, action string) *seat {
	s := cmp.Or(b.seats[e.Worker], &seat{title: "the whole branch", since: e.Time})
	s.phase, s.action, s.retry = phase, action, time.Time{}
	b.seats[e.Worker] = s
	return s
}

var actionLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d (\w+: .*)$`) })

// first returns the numbers of up to so many seats, in order.
func (b *board) first(count int) []int {
	return slices.Sorted(maps.Keys(b.seats))[:max(0, min(count, len(b.seats)))]
}

// readActions takes each working agent's latest action from its log, since the journal has none. It reads for no
// more seats than a screen of that height can show.
func (b *board) readActions(runDir string, height int) {
	for _, number := range b.first(height) {
		s := b.seats[number]
		switch s.phase {
		case "starting", "setup", "checking", "gate", "retry":
			continue
		}
		end := endOf(filepath.Join(journal.LogsDir(runDir, s.Iteration), journal.AgentLog))
		if found := actionLine().FindAllStringSubmatch(end, -1); found != nil {
			s.action = ui.Plain(found[len(found)-1][1])
		}
	}
}

// endOf returns the last few lines of a file, if it can be read.
func endOf(path string) string {
	const size = 8 << 10
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // A shorter file is read from its start.
	end, _ := io.ReadAll(io.LimitReader(file, size))
	return string(end)
}
