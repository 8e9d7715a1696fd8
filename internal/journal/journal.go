package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const fileName = "journal.jsonl"

// Journal appends events to a run's file, and keeps the state that they add up
// to. Several processes may append to one file: that is how `ralph retry`
// reaches a run. It is safe for concurrent use.
type Journal struct {
	// Now gives events their time, Redact cleans their text, and Sinks receive
	// them, on the goroutine that emits. Set these before the first event.
	Now    func() time.Time
	Redact func(string) string
	Sinks  []func(Event)

	dir   string
	mu    sync.Mutex
	file  *os.File // nil for a journal that is not kept
	read  int64    // how much of the file the state holds
	saved int64    // how much of it the last checkpoint holds
	state *State
	err   error

	// warned has the messages that WarnOnce has recorded.
	warned sync.Map

	logBytes  int64
	oldestLog int
}

// New returns a journal that is not kept on disk.
func New() *Journal {
	return &Journal{Now: time.Now, Redact: func(text string) string { return text }, state: NewState()}
}

// Open reads the journal in dir, making it if need be, so that more can be appended.
func Open(dir string) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	j := New()
	j.dir, j.file = dir, file
	j.state, j.read = loadCheckpoint(dir)
	j.saved = j.read
	if err := j.Sync(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return j, nil
}

// Dir is the run's folder, or "" for a journal that is not kept.
func (j *Journal) Dir() string { return j.dir }

// Close closes the file.
func (j *Journal) Close() error {
	if j.file == nil {
		return nil
	}
	return j.file.Close()
}

// Emit records an event. A failure to write it is kept for Sync to report.
func (j *Journal) Emit(e Event) {
	e.Time = j.Now().Round(0)
	for _, text := range []*string{&e.Title, &e.Name, &e.Message, &e.Output, &e.Note} {
		*text = j.Redact(*text)
	}
	// An agent's actions are many, and its log has them.
	if e.Kind == AgentAction {
		j.deliver([]Event{e})
		return
	}
	j.deliver(j.update(&e))
}

// Sync applies the events that other processes have appended. It returns the first failure to read or write the journal.
func (j *Journal) Sync() error {
	j.deliver(j.update(nil))
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

// View calls look with the state, which it must not keep or change.
func (j *Journal) View(look func(*State)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	look(j.state)
}

func (j *Journal) deliver(events []Event) {
	for _, e := range events {
		for _, sink := range j.Sinks {
			sink(e)
		}
	}
}

// update reads what is new in the file, appends own if there is one, and returns both.
func (j *Journal) update(own *Event) (events []Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil {
		var err error
		if events, err = j.exchange(own); err != nil && j.err == nil {
			j.err = fmt.Errorf("keeping the journal: %w", err)
		}
	}
	if own != nil {
		events = append(events, *own)
	}
	for _, e := range events {
		j.state.Apply(e)
	}
	j.saveCheckpoint()
	return events
}

func (j *Journal) exchange(own *Event) (others []Event, err error) {
	if err := syscall.Flock(int(j.file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	defer syscall.Flock(int(j.file.Fd()), syscall.LOCK_UN) //nolint:errcheck // closing unlocks too
	info, err := j.file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > j.read {
		whole, err := scan(io.NewSectionReader(j.file, j.read, info.Size()-j.read), func(line []byte) (bool, error) {
			return decode(line, func(e Event) bool {
				others = append(others, e)
				return true
			})
		})
		if j.read += whole; err != nil {
			return others, err
		}
		// A crash or a full disk can leave half a line.
		if err := j.file.Truncate(j.read); err != nil {
			return others, err
		}
	}
	if own == nil {
		return others, nil
	}
	line, err := json.Marshal(own)
	if err != nil {
		return others, err
	}
	if _, err := j.file.Write(append(line, '\n')); err != nil {
		return others, err
	}
	j.read += int64(len(line) + 1)
	return others, nil
}
