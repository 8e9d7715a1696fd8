package kubernetes

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// watcher follows all of ralph's pods in the namespace with one request. Unlike an informer it keeps only a small state, and only for the
// pods that are tracked.
type watcher struct {
	api  *api
	stop context.CancelFunc

	mu       sync.Mutex
	trackers map[*tracker]bool // true once the pod is known to have been created
}

// tracker is one pod's state. The watcher's lock guards it.
type tracker struct {
	watcher *watcher
	name    string
	state   state
	// changed is closed and replaced with each new state.
	changed chan struct{}
}

// watchPods returns once the first watch is open. ctx bounds only that.
func watchPods(ctx context.Context, api *api) (*watcher, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	w := &watcher{api: api, stop: stop, trackers: map[*tracker]bool{}}
	defer context.AfterFunc(ctx, stop)()
	changes, err := w.open(life)
	if err != nil {
		stop()
		return nil, err
	}
	go w.follow(life, changes)
	return w, nil
}

// open catches up with what happened while nothing was watching, and watches from there.
func (w *watcher) open(ctx context.Context) (watch.Interface, error) {
	w.mu.Lock()
	created := maps.Clone(w.trackers)
	w.mu.Unlock()
	var found core.PodList
	if err := w.api.list(ctx, pods, managed, &found); err != nil {
		return nil, err
	}
	for i := range found.Items {
		w.update(found.Items[i].Name, stateOf(&found.Items[i]))
	}
	for t, existed := range created {
		if existed && !slices.ContainsFunc(found.Items, func(pod core.Pod) bool { return pod.Name == t.name }) {
			w.update(t.name, state{gone: true, lost: deleted})
		}
	}
	changes, err := w.api.request("GET", pods).Param("labelSelector", managed).
		Param("watch", "true").Param("resourceVersion", found.ResourceVersion).Watch(ctx)
	return changes, w.api.explain("watch pods", err)
}

// follow opens the watch again whenever it ends, as every watch does after a while.
func (w *watcher) follow(ctx context.Context, changes watch.Interface) {
	for {
		for event := range changes.ResultChan() {
			pod, ok := event.Object.(*core.Pod)
			if !ok {
				break
			}
			next := stateOf(pod)
			next.gone = next.gone || event.Type == watch.Deleted
			w.update(pod.Name, next)
		}
		changes.Stop()
		for changes = nil; changes == nil; changes, _ = w.open(ctx) { // Each waiter has a deadline, and reports its own failure.
			if sleep(ctx, time.Second) != nil {
				return
			}
		}
	}
}

func (w *watcher) update(name string, next state) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for t := range w.trackers {
		if t.name == name {
			t.state = t.state.then(next)
			close(t.changed)
			t.changed = make(chan struct{})
		}
	}
}

// track starts following a pod. Call it before the request that changes the pod, or the change may be missed.
func (w *watcher) track(name string) *tracker {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := &tracker{watcher: w, name: name, changed: make(chan struct{})}
	w.trackers[t] = false
	return t
}

// exists records that the pod was created, so that the watcher treats its absence from now on as deletion.
func (t *tracker) exists() {
	t.watcher.mu.Lock()
	defer t.watcher.mu.Unlock()
	t.watcher.trackers[t] = true
}

func (t *tracker) forget() {
	t.watcher.mu.Lock()
	defer t.watcher.mu.Unlock()
	delete(t.watcher.trackers, t)
}

func (t *tracker) current() (state, <-chan struct{}) {
	t.watcher.mu.Lock()
	defer t.watcher.mu.Unlock()
	return t.state, t.changed
}

// await returns the first state that is wanted, or the last one with the context's error.
func (t *tracker) await(ctx context.Context, wanted func(state) bool) (state, error) {
	for {
		now, changed := t.current()
		if wanted(now) {
			return now, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
