package orchestrator

import (
	"context"
	"errors"
	"time"

	"ralph/internal/journal"
)

// pausePoll is how often a paused run looks for the request to resume, which another process appends.
const pausePoll = 200 * time.Millisecond

var errPaused = errors.New("the run is paused")

// paused returns errPaused while no iteration may start.
func (r *Run) paused() (err error) {
	r.Journal.View(func(s *journal.State) {
		if s.Paused {
			err = errPaused
		}
	})
	return err
}

// awaitResume waits until the pause or ctx ends, or until it has collected an iteration that was in hand.
func (r *Run) awaitResume(ctx context.Context) (err error) {
	for err == nil && r.paused() != nil {
		select {
		case finished := <-r.results:
			return r.collect(ctx, finished)
		case <-ctx.Done():
			return nil
		case <-time.After(pausePoll):
			err = r.Journal.Sync()
		}
	}
	return err
}
