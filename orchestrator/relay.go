package orchestrator

import (
	"context"
	"time"
)

// relayDelay lets the next agent start before the user's repository is written to, and several landings go together.
const relayDelay = time.Second

// relayLandings brings what has landed to the user's task list and repository, off the path to the next agent.
func (r *Run) relayLandings(ctx context.Context) (stop func()) {
	r.landed = make(chan struct{}, 1)
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		steady := context.WithoutCancel(ctx)
		for range r.landed {
			if r.markLanded(steady); sleep(ctx, relayDelay) != nil {
				return
			}
			// The list comes first: once the user has merged a commit, only the list says that its task is done.
			r.markLanded(steady)
			_, _ = r.Plan.Store.Publish(steady, r.Plan.Branch.Name) // The last one, in publish, is reported.
		}
	}()
	return func() {
		cancel()
		close(r.landed)
		<-stopped
	}
}

// relay tells relayLandings of any new landing.
func (r *Run) relay() {
	if !r.unrelayed {
		return
	}
	r.unrelayed = false
	select {
	case r.landed <- struct{}{}:
	default:
	}
}
