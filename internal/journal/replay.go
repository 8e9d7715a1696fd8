package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
)

// Bulky lists the kinds of event whose size grows with the task list.
func Bulky() []Kind { return []Kind{RunStarted, Planned} }

// Replay passes on the events of the run in dir, from a byte offset, until visit returns false. It returns the offset
// at which to go on. Events of the kinds in except are left out, and cost next to nothing.
func Replay(dir string, offset int64, visit func(Event) bool, except ...Kind) (int64, error) {
	return readLines(dir, offset, func(line []byte) (bool, error) {
		if len(except) > 0 && slices.Contains(except, kindOf(line)) {
			return true, nil
		}
		return decode(line, visit)
	})
}

// Read returns the state of the run in dir. For "" it is the state before any run.
func Read(dir string) (*State, error) {
	if dir == "" {
		return NewState(), nil
	}
	state, offset := loadCheckpoint(dir)
	_, err := Replay(dir, offset, func(e Event) bool {
		state.Apply(e)
		return true
	})
	return state, err
}

// header returns how the run in dir started, or nil if it died before it could say.
func header(dir string) (run *Run, err error) {
	_, err = readLines(dir, 0, func(line []byte) (bool, error) {
		// The rest of the line is the run's memory, which can be large.
		if json.Unmarshal([]byte(gjson.GetBytes(line, "run").Raw), &run) != nil {
			run = nil
		}
		return false, run.checkFormat()
	})
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return run, err
}

// listedAny reports whether the run in dir has had any of those tasks on its list.
func listedAny(dir string, keys map[string]bool) (found bool, err error) {
	_, err = readLines(dir, 0, func(line []byte) (bool, error) {
		if kindOf(line) == Planned {
			gjson.GetBytes(line, "tasks").ForEach(func(_, task gjson.Result) bool {
				found = keys[task.Get("key").Str]
				return !found
			})
		}
		return !found, nil
	})
	return found, err
}

func kindOf(line []byte) Kind { return Kind(gjson.GetBytes(line, "event").Str) }

// decode passes a line's event on. A damaged line is passed over: what is done is known from the store.
func decode(line []byte, visit func(Event) bool) (more bool, err error) {
	var e Event
	if json.Unmarshal(line, &e) != nil {
		return true, nil
	} else if err := e.Run.checkFormat(); err != nil {
		return false, err
	}
	return visit(e), nil
}

func (r *Run) checkFormat() error {
	if r != nil && r.Format > Format {
		return fmt.Errorf("run %s was recorded by a newer ralph: upgrade", r.ID)
	}
	return nil
}

// readLines is scan on the journal in dir, from an offset. It returns the offset at which to go on.
func readLines(dir string, offset int64, visit func(line []byte) (more bool, err error)) (int64, error) {
	file, err := os.Open(filepath.Join(dir, fileName))
	if err != nil {
		return offset, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	whole, err := scan(file, visit)
	return offset + whole, err
}

// scan passes on each whole line until visit wants no more, and returns the length of those lines.
func scan(from io.Reader, visit func(line []byte) (more bool, err error)) (whole int64, err error) {
	for reader := bufio.NewReaderSize(from, 32<<10); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return whole, nil
		} else if err != nil {
			return whole, err
		}
		whole += int64(len(line))
		if more, err := visit(line); !more || err != nil {
			return whole, err
		}
	}
}
