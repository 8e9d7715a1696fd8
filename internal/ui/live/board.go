package live

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ralph/internal/journal"
	"ralph/internal/ui/agentlog"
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
	// setup is the setup command that is running. It interrupts the phase, which goes on afterwards.
	setup string
	// logRead is how much of the agent's log has been searched for actions.
	logRead int64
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
		b.seatOf(e).setup = e.Name
	case journal.SetupFinished:
		if s := b.seatOf(e); s.phase == "" {
			delete(b.seats, e.Worker)
		} else {
			s.setup = ""
		}
	case journal.AgentStarted:
		b.enter(e, e.Role, "")
	case journal.AgentFinished, journal.GateFinished:
		b.leave(e)
	case journal.GateStarted:
		b.enter(e, "gate", e.Name)
	case journal.Retrying:
		b.enter(e, "retry", e.Message).retry = e.Time.Add(time.Duration(e.Seconds * float64(time.Second)))
	}
}

func (b *board) seatOf(e journal.Event) *seat {
	if b.seats[e.Worker] == nil {
		b.seats[e.Worker] = &seat{title: "the whole branch", since: e.Time}
	}
	return b.seats[e.Worker]
}

func (b *board) enter(e journal.Event, phase, action string) *seat {
	s := b.seatOf(e)
	s.phase, s.action, s.setup, s.retry = phase, action, "", time.Time{}
	return s
}

// leave ends a step. A worker goes on to check its task, and the run's own work has no row between its steps.
func (b *board) leave(e journal.Event) {
	if e.Worker == 0 {
		delete(b.seats, 0)
	} else if b.seats[e.Worker] != nil {
		b.enter(e, "checking", "")
	}
}

// doing returns the phase and the action to show.
func (s *seat) doing() (phase, action string) {
	if s.setup != "" {
		return "setup", s.setup
	}
	return s.phase, s.action
}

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
		case "", "starting", "checking", "gate", "retry":
			continue
		}
		added := readOn(filepath.Join(journal.LogsDir(runDir, s.Iteration), journal.AgentLog), s.logRead)
		s.logRead += int64(len(added))
		s.action = cmp.Or(agentlog.Latest(string(added)), s.action)
	}
}

// readOn returns the whole lines that a file has from an offset on, if it can be read.
func readOn(path string, offset int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	const most = 4 << 20
	text, _ := io.ReadAll(io.NewSectionReader(file, offset, most)) // What was read before a failure serves too.
	return text[:bytes.LastIndexByte(text, '\n')+1]
}
