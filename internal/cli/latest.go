package cli

import (
	"errors"

	"ralph/internal/journal"
)

// latest returns the folder and the state of the latest run on a branch, or on any for "".
func (s *site) latest(branch string) (dir string, state *journal.State, err error) {
	if dir, err = s.latestDir(branch); err != nil {
		return "", nil, err
	}
	state, err = journal.Read(dir)
	return dir, state, err
}

func (s *site) latestDir(branch string) (string, error) {
	dir, err := s.runs.Latest(branch)
	switch {
	case err == nil && dir == "" && branch != "":
		err = errors.New("there has been no run on " + branch + ": leave out --branch for the latest run")
	case err == nil && dir == "":
		err = errors.New("there has been no run here yet: start one with `ralph run`")
	}
	return dir, err
}

// openLatest opens the latest run's journal, to add a request to it.
func (s *site) openLatest(branch string) (*journal.Journal, error) {
	dir, err := s.latestDir(branch)
	if err != nil {
		return nil, err
	}
	return journal.Open(dir)
}
