package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	keptRuns = 20
	// keptBytes bounds the logs of earlier runs together, and those of the current one.
	keptBytes = 512 << 20
)

// Runs is the folder with a checkout's runs. Each has a folder named by its number.
type Runs string

// NewID names a run by its start.
func NewID(now time.Time) string {
	return now.UTC().Format("20060102-150405") + "-" + strings.ToLower(rand.Text()[:6])
}

// numbers lists the runs, newest first. Numbers keep their order when the clock is set back.
func (r Runs) numbers() []int {
	entries, _ := os.ReadDir(string(r)) // The folder is made with the first run.
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return numbers
}

func (r Runs) dir(number int) string { return filepath.Join(string(r), strconv.Itoa(number)) }

// Create starts the journal of a new run.
func (r Runs) Create() (*Journal, error) {
	return Open(r.dir(append(r.numbers(), 0)[0] + 1))
}

// Latest returns the folder of the newest run on a branch, or on any for "". It is "" if there is none.
func (r Runs) Latest(branch string) (string, error) {
	for _, number := range r.numbers() {
		run, err := header(r.dir(number))
		if err != nil {
			return "", err
		}
		if run != nil && (branch == "" || run.Branch == branch) {
			return r.dir(number), nil
		}
	}
	return "", nil
}

// Last returns the state of the run that Latest finds.
func (r Runs) Last(branch string) (*State, error) {
	dir, err := r.Latest(branch)
	if err != nil {
		return nil, err
	}
	return Read(dir)
}

// Inherit returns the Memory that a new run on a branch starts with. Calls and History belong to the whole checkout, so they come
// from the newest run on any branch.
func (r Runs) Inherit(branch string) (last *State, memory Memory, err error) {
	newest, err := r.Last("")
	if err != nil {
		return nil, Memory{}, err
	}
	if last = newest; newest.Run.Branch != branch {
		if last, err = r.Last(branch); err != nil {
			return nil, Memory{}, err
		}
	}
	memory = last.Memory
	memory.Calls, memory.History = newest.Calls, newest.History
	// Forget the usage limit: the user may have changed key or plan, and if it still holds the first request will say so.
	memory.LimitUntil = time.Time{}
	return last, memory, nil
}

// Prune removes old runs, beyond the newest keep or 512 MiB. The last run of each branch keeps its journal.
func (r Runs) Prune(keep int) error {
	var size int64
	var errs []error
	seen := map[string]bool{}
	for i, number := range r.numbers() {
		dir := r.dir(number)
		run, err := header(dir)
		if err != nil {
			return err
		}
		last := run != nil && !seen[run.Branch]
		if last {
			seen[run.Branch] = true
		}
		if size += sizeOf(dir); i < keep && size <= keptBytes {
			continue
		}
		if last {
			dir = filepath.Join(dir, logsName)
		}
		errs = append(errs, os.RemoveAll(dir))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("removing old runs: %w", err)
	}
	return nil
}

// PruneOld prunes to the usual 20 runs.
func (r Runs) PruneOld() error { return r.Prune(keptRuns) }

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// OfWork returns the folders of the runs that worked on the same branch and tasks as last, oldest first.
func (r Runs) OfWork(last *State) (dirs []string, err error) {
	keys := map[string]bool{}
	for _, task := range last.Listed {
		if _, worked := last.Records[task.Key]; worked {
			keys[task.Key], keys[task.FormerKey] = true, true
		}
	}
	for _, number := range slices.Backward(r.numbers()) {
		if run, err := header(r.dir(number)); err != nil {
			return nil, err
		} else if run == nil || run.Branch != last.Run.Branch {
			continue
		}
		// The branch's name may have been used before, for another task list.
		if same, err := listedAny(r.dir(number), keys); err != nil {
			return nil, err
		} else if same {
			dirs = append(dirs, r.dir(number))
		}
	}
	return dirs, nil
}
