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

// activity is what the view tracks beyond the journal's state.
type activity struct {
	// workers are by number. Number 0 is the run's own work, such as the gates on the base commit.
	workers map[int]*worker
	// refusals counts what sandboxes were refused, and refused is the latest.
	refusals int
	refused  string
}

// worker is what one worker is doing.
type worker struct {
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

func (b *activity) apply(e journal.Event) {
	switch e.Kind {
	case journal.Refused:
		b.refusals++
		b.refused = e.Name
	case journal.IterationStarted:
		delete(b.workers, 0)
		b.workers[e.Worker] = &worker{Tag: e.Tag, title: e.Title, phase: "starting", since: e.Time}
	case journal.IterationFinished:
		delete(b.workers, e.Worker)
	case journal.SetupStarted:
		b.workerOf(e).setup = e.Name
	case journal.SetupFinished:
		if s := b.workerOf(e); s.phase == "" {
			delete(b.workers, e.Worker)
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

func (b *activity) workerOf(e journal.Event) *worker {
	if b.workers[e.Worker] == nil {
		b.workers[e.Worker] = &worker{title: "the whole branch", since: e.Time}
	}
	return b.workers[e.Worker]
}

func (b *activity) enter(e journal.Event, phase, action string) *worker {
	s := b.workerOf(e)
	s.phase, s.action, s.setup, s.retry = phase, action, "", time.Time{}
	return s
}

// leave ends a step. A worker goes on to check its task, and the run's own work has no row between its steps.
func (b *activity) leave(e journal.Event) {
	if e.Worker == 0 {
		delete(b.workers, 0)
	} else if b.workers[e.Worker] != nil {
		b.enter(e, "checking", "")
	}
}

// doing returns the phase and the action to show.
func (s *worker) doing() (phase, action string) {
	if s.setup != "" {
		return "setup", s.setup
	}
	return s.phase, s.action
}

// first returns the lowest count worker numbers, in order.
func (b *activity) first(count int) []int {
	return slices.Sorted(maps.Keys(b.workers))[:max(0, min(count, len(b.workers)))]
}

// readActions takes each working agent's latest action from its log, since the journal has none. It skips workers that a screen of that
// height cannot show.
func (b *activity) readActions(runDir string, height int) {
	for _, number := range b.first(height) {
		s := b.workers[number]
		switch s.phase {
		case "", "starting", "checking", "gate", "retry":
			continue
		}
		added := readFrom(filepath.Join(journal.LogsDir(runDir, s.Iteration), journal.AgentLog), s.logRead)
		s.logRead += int64(len(added))
		s.action = cmp.Or(agentlog.Latest(string(added)), s.action)
	}
}

// readFrom returns the whole lines that a file has from an offset on, if it can be read.
func readFrom(path string, offset int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	const most = 4 << 20
	text, _ := io.ReadAll(io.NewSectionReader(file, offset, most)) // What was read before a failure serves too.
	return text[:bytes.LastIndexByte(text, '\n')+1]
}
