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
			r.publishMarked(steady)
		}
	}()
	return func() {
		cancel()
		close(r.landed)
		<-stopped
	}
}

// publishMarked publishes no commit whose task it has not marked, whatever lands meanwhile. Once the user
// has merged a commit, only the list says that its task is done.
func (r *Run) publishMarked(ctx context.Context) {
	commit := r.queue.lastSettled()
	if r.markLanded(ctx); !commit.IsZero() {
		_, _ = r.Plan.Store.PublishUpTo(ctx, r.Plan.Branch.Name, commit) // The last one, in publish, is reported.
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
