package containerd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/defaults"
	"github.com/containerd/errdefs"

	"ralph/images"
	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
	"ralph/sandbox/oci"
)

const (
	namespace      = "ralph"
	connectTimeout = 5 * time.Second
)

// shims has the full names of the usual runtimes.
var shims = map[string]string{
	"": defaults.DefaultRuntime, "runc": defaults.DefaultRuntime, "runsc": "io.containerd.runsc.v1", "kata": "io.containerd.kata.v2",
}

type engine struct {
	api     *client.Client
	info    sandbox.Info
	cgroups oci.Cgroups
	store   images.Store
	// pipes has a folder with each container's stdio.
	pipes string
}

// Open connects to the daemon at CONTAINERD_ADDRESS, or at its usual socket.
// It keeps the containers' pipes under stateDir. runtime names a shim, in full or in short.
func Open(ctx context.Context, stateDir, runtime string, store images.Store) (sandbox.Engine, error) {
	address := strings.TrimPrefix(cmp.Or(os.Getenv("CONTAINERD_ADDRESS"), defaults.DefaultAddress), "unix://")
	shim := cmp.Or(shims[runtime], runtime)
	if !strings.Contains(shim, ".") {
		return nil, fmt.Errorf("sandbox.runtime is %q, which containerd cannot know: use runsc, kata, or a shim's full name such as %s",
			runtime, defaults.DefaultRuntime)
	}
	api, version, err := connect(ctx, address, shim)
	if err != nil {
		return nil, fmt.Errorf("containerd does not answer at %s: start it, run as a user who may use its socket, or set CONTAINERD_ADDRESS: %w",
			address, err)
	}
	e := &engine{api: api, cgroups: oci.SystemCgroups(), store: store, pipes: filepath.Join(stateDir, "containerd")}
	e.info = sandbox.Info{Name: "containerd", Version: "containerd " + version, Enforces: e.cgroups.Enforces, ServesHost: true}
	// A runtime with a kernel of its own keeps its processes out of the cgroup's count.
	e.info.Enforces.Pids = e.info.Enforces.Pids && shim == defaults.DefaultRuntime
	e.info.User, e.info.HostUser = launch.Users(false)
	return e, nil
}

func connect(ctx context.Context, address, shim string) (api *client.Client, version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// The client would wait for a missing socket to appear.
	probe, err := new(net.Dialer).DialContext(ctx, "unix", address)
	if err != nil {
		return nil, "", err
	}
	probe.Close()
	api, err = client.New(address, client.WithDefaultNamespace(namespace), client.WithDefaultRuntime(shim))
	if err != nil {
		return nil, "", err
	}
	found, err := api.Version(ctx)
	if err != nil {
		return nil, "", errors.Join(err, api.Close())
	}
	return api, found.Version, nil
}

func (e *engine) Info() sandbox.Info { return e.info }

func (e *engine) Prepare(ctx context.Context, request sandbox.ImageRequest) (sandbox.Image, error) {
	return e.store.Folder(ctx, request, e.info.User)
}

func (e *engine) Sweep(ctx context.Context, owner string) error {
	if err := launch.CheckOwner(owner); err != nil {
		return err
	}
	records, err := e.api.Containers(ctx, fmt.Sprintf("labels.%q==%q", launch.OwnerLabel, owner))
	if err != nil {
		return fmt.Errorf("list containers: %w", err)
	}
	var failures []error
	for _, record := range records {
		failures = append(failures, e.remove(ctx, record))
	}
	return errors.Join(failures...)
}

// remove kills and removes a container, and accepts that it may be gone already.
func (e *engine) remove(ctx context.Context, record client.Container) error {
	task, err := record.Task(ctx, nil)
	if err == nil {
		err = removeTask(ctx, task)
	}
	if err == nil || errdefs.IsNotFound(err) {
		err = e.api.ContainerService().Delete(ctx, record.ID())
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("remove container %s: %w", record.ID(), err)
	}
	return os.RemoveAll(filepath.Join(e.pipes, record.ID()))
}

func removeTask(ctx context.Context, task client.Task) error {
	exited, err := task.Wait(ctx)
	if err != nil {
		return err
	}
	// It is enough to kill PID 1. To kill "all" would freeze the cgroup first, which is slow.
	if err := task.Kill(ctx, syscall.SIGKILL); err != nil && !errdefs.IsNotFound(err) {
		return err
	}
	<-exited
	_, err = task.Delete(ctx)
	return err
}

func (e *engine) Close() error { return e.api.Close() }
