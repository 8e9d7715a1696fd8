// Package kubernetes runs each container as a pod, under the restricted Pod
// Security Standard. It owns the pods, their volume claims, and the
// NetworkPolicies that close their network.
//
// It uses client-go's REST client and a few API types. The clientset would
// more than double a binary that is also the first process of every container.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	core "k8s.io/api/core/v1"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// Settings say where on a cluster the pods go. Each may be empty.
type Settings struct {
	// Context and Namespace default to the kubeconfig's, or in a pod to that pod's own.
	Context      string
	Namespace    string
	NodeSelector map[string]string
	// Tolerations holds keys of taints.
	Tolerations []string
	PullSecrets []string
	// StorageClass makes named volumes last, as claims of StorageSize bytes.
	StorageClass string
	StorageSize  int64
	// RequestPercent is how much of its limits each container requests.
	RequestPercent int
}

// apiTimeout bounds the requests that no caller's context can end.
const apiTimeout = 30 * time.Second

type engine struct {
	settings     Settings
	runtimeClass string
	api          *api
	watcher      *watcher
	isolation    isolation
	discarding   sync.WaitGroup

	mu sync.Mutex
	// info changes when Prepare finds out the processor, and which limits take effect.
	info     sandbox.Info
	prepared map[string]sandbox.Image
}

// Open connects to the cluster of KUBECONFIG, of ~/.kube/config, or that this process runs in.
func Open(ctx context.Context, settings Settings, runtimeClass string) (sandbox.Engine, error) {
	api, err := connect(settings)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	version, err := api.version(ctx)
	if err != nil {
		return nil, fmt.Errorf("the cluster at %s does not let ralph in: check `kubectl version`, KUBECONFIG and sandbox.kubernetes.context: %w",
			api.config.Host, err)
	}
	e := &engine{settings: settings, runtimeClass: runtimeClass, api: api, prepared: map[string]sandbox.Image{}}
	e.isolation.turn = make(chan struct{}, 1)
	user := sandbox.User{UID: sandbox.OwnUID, GID: launch.RemoteUser.GID}
	e.info = sandbox.Info{
		Name: "kubernetes", Version: fmt.Sprintf("Kubernetes %s (namespace %s at %s)", version, api.namespace, api.config.Host),
		User: user, HostUser: user, Enforces: sandbox.Enforced{Memory: true, CPUs: true, Pids: true},
		Remote: true, Address: api.config.Host + " " + api.namespace, KeepsVolumes: settings.StorageClass != "",
		Arch: settings.NodeSelector[core.LabelArchStable],
	}
	if e.watcher, err = watchPods(ctx, api); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *engine) Info() sandbox.Info {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.info
}

func (e *engine) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	if err := cmp.Or(ctx.Err(), launch.CheckRemote(spec)); err != nil {
		return nil, err
	}
	canary, err := e.currentCanary(ctx)
	if err != nil {
		return nil, err
	}
	c, err := e.start(ctx, podRequest{Spec: spec, role: roleSandbox, canary: canary}, nil)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Sweep also deletes the abandoned pods of any other owner.
func (e *engine) Sweep(ctx context.Context, owner string) error {
	if err := launch.CheckOwner(owner); err != nil {
		return err
	}
	var found core.PodList
	if err := e.api.list(ctx, pods, managed, &found); err != nil {
		return err
	}
	failures := make([]error, len(found.Items))
	var all sync.WaitGroup
	for i, pod := range found.Items {
		if pod.Labels[ownerLabel] != ownerValue(owner) {
			if abandoned(pod) {
				_, failures[i] = e.api.delete(ctx, pods, pod.Name)
			}
			continue
		}
		all.Go(func() {
			tracked := e.watcher.track(pod.Name)
			defer tracked.forget()
			// Do not wait for a pod on a dead node, unless it may still write to a volume claim.
			if err := e.remove(ctx, tracked); !errors.Is(err, errUnconfirmed) || pod.Labels[volumeLabel] != "" {
				failures[i] = err
			}
		})
	}
	all.Wait()
	return errors.Join(failures...)
}

var errUnconfirmed = errors.New("its node has not confirmed its end")

// remove deletes a pod, and waits a while for its job to end.
func (e *engine) remove(ctx context.Context, pod *tracker) error {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	if existed, err := e.api.delete(ctx, pods, pod.name); err != nil || !existed {
		return err
	}
	pod.exists()
	if _, err := pod.await(ctx, state.over); err != nil {
		return fmt.Errorf("pod %s is deleted, but %w. If that node is down, run `kubectl delete pod --force --namespace %s %[1]s`",
			pod.name, errUnconfirmed, e.api.namespace)
	}
	return nil
}

// abandoned reports whether a pod is left over from a dead ralph. Such a pod exits by itself but its object stays, and one that never
// started has no deadline.
func abandoned(pod core.Pod) bool {
	phase := pod.Status.Phase
	return phase == core.PodSucceeded || phase == core.PodFailed ||
		phase == core.PodPending && time.Since(pod.CreationTimestamp.Time) > 2*startTimeout
}

func (e *engine) Close() error {
	e.isolation.turn <- struct{}{}
	e.discard(e.isolation.canary)
	<-e.isolation.turn
	e.discarding.Wait()
	e.watcher.stop()
	return nil
}
