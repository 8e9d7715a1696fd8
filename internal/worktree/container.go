package worktree

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"ralph/internal/bounded"
	"ralph/internal/gateway"
	"ralph/internal/repo"
	"ralph/sandbox"
	"ralph/sandbox/guest"
)

const (
	// callTimeout bounds the guest's own work, such as a checkout, so that a stuck guest cannot hold a run for ever.
	callTimeout = time.Hour
	// maxUpload caps a snapshot at a level that sets no disk limit.
	maxUpload = 64 << 30
)

// View is what a job sees in its workspace: a tree, with git's HEAD at a commit.
type View struct{ Head, Tree repo.Hash }

// ViewOf shows a commit as it is.
func ViewOf(commit repo.Commit) View { return View{commit.Hash, commit.Tree} }

// Container is one fresh container on a worktree.
type Container struct {
	w       *Worktree
	pool    *Pool
	sandbox sandbox.Container
	client  *guest.Client

	requirements requirements
	commands     int
	// network is what the running command may reach. It is nil between commands.
	network atomic.Pointer[gateway.Session]
	// busy is set while a call may not have finished inside.
	busy bool
	// serving is set while services may be running.
	serving bool
	// cuts are the commits at which the guest's history is cut, if it has only a part.
	cuts []repo.Hash
	// carried is the folder that Carry named.
	carried string
	// silentFor is set, to the timeout, if the container was removed because nothing came from it.
	silentFor atomic.Pointer[time.Duration]
}

// launch starts a container and connects to its guest. Unless silence is zero, the container is removed once nothing
// has come from it for that long, which ends the calls to it.
func (w *Worktree) launch(ctx context.Context, spec sandbox.Spec, hello guest.Hello, silence time.Duration) (*Container, error) {
	container, err := w.pool.Guest.Start(ctx, w.pool.Engine, spec)
	if err != nil {
		return nil, fmt.Errorf("starting a container: %w", err)
	}
	c := &Container{w: w, pool: w.pool, sandbox: container}
	if err := c.connect(ctx, hello, silence); err != nil {
		c.remove()
		return nil, err
	}
	return c, nil
}

func (c *Container) connect(ctx context.Context, hello guest.Hello, silence time.Duration) (err error) {
	if c.client, err = guest.Connect(c.sandbox, c.serve); err != nil {
		return err
	}
	if silence > 0 {
		go func() {
			if c.client.AwaitSilence(silence) {
				c.silentFor.Store(&silence)
				c.remove()
			}
		}()
	}
	if hello.Files, err = c.pool.trustStore(); err != nil {
		return err
	}
	hello.Ports, hello.Rules = []uint16{gateway.Port}, c.pool.expectedRules()
	for _, port := range slices.Concat(c.pool.Forward, c.pool.RegistryPorts) {
		if !slices.Contains(hello.Ports, uint16(port)) {
			hello.Ports = append(hello.Ports, uint16(port))
		}
	}
	confined, err := c.client.Hello(ctx, hello)
	if err != nil {
		return c.explain(err)
	} else if !confined {
		return c.pool.noteUnconfined()
	}
	return nil
}

// serve takes a connection from one of the sandbox's loopback ports.
func (c *Container) serve(port uint16, conn net.Conn) {
	switch session := c.network.Load(); {
	case session == nil:
		conn.Close()
	case port == gateway.Port:
		session.Serve(conn)
	case !slices.Contains(c.pool.Forward, int(port)):
		session.ServeLoopback(int(port), conn)
	default:
		defer conn.Close()
		if local, err := net.Dial("tcp", net.JoinHostPort("localhost", strconv.Itoa(int(port)))); err == nil {
			guest.Splice(conn, local)
		}
	}
}

// explain adds to a lost stream what the engine knows of the container's end.
func (c *Container) explain(err error) error {
	switch {
	case !errors.Is(err, guest.ErrLost):
		return err
	case c.silentFor.Load() != nil:
		return fmt.Errorf("%w: nothing came from it for %s", guest.ErrLost, *c.silentFor.Load())
	}
	return guest.Explain(c.sandbox)
}

// call makes a call other than Run, with a time limit. Unless the guest answers, the container is not usable afterwards.
func (c *Container) call(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errors.New("the container did not answer for an hour"))
	defer cancel()
	c.serving = false // The guest kills the services at each such call.
	err := c.explain(do(ctx))
	_, answered := errors.AsType[guest.ContentError](err)
	c.busy = c.busy || err != nil && !answered
	return err
}

// Usable reports whether the container can take another call.
func (c *Container) Usable() bool { return !c.busy && !c.client.Lost() }

// Close removes the container. It waits for that only if something may still
// be running in there, since the worktree is about to be used again.
func (c *Container) Close() {
	if c.Usable() && !c.serving {
		c.pool.background.Go(c.remove)
		return
	}
	c.w.tree = repo.Hash{}
	if c.sandbox.Close() != nil && !c.w.storage.ephemeral() {
		c.w.unremoved = c
	}
}

// remove ignores a failure, as Pool.Close removes whatever is left.
func (c *Container) remove() { _ = c.sandbox.Close() }

func (c *Container) describe(view View) guest.Checkout {
	want := c.pool.Checkout
	want.Head, want.Tree, want.Installed = view.Head.String(), view.Tree.String(), c.w.state.Installed.At
	want.Exclude = slices.Concat(want.Exclude, union(c.pool.base.ignore, c.requirements.ignore))
	for _, cut := range c.cuts {
		want.Shallow = slices.Concat(want.Shallow, []byte(cut.String()+"\n"))
	}
	for _, made := range c.w.state.Installed.Made {
		want.Exclude = append(want.Exclude, Literal(made))
	}
	return want
}

// Literal is the gitignore pattern for exactly that path.
func Literal(name string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace(name)
}

func (c *Container) provideObjects(ctx context.Context, view View) (err error) {
	c.cuts, err = c.w.storage.provideObjects(ctx, c, view)
	return err
}

// checkout brings the workspace to a view, and installs nothing.
func (c *Container) checkout(ctx context.Context, view View) error {
	if copied := union(c.w.state.Copied, c.pool.copied); len(copied) > len(c.w.state.Copied) {
		c.w.state.Copied = copied
		if err := c.w.save(); err != nil {
			return err
		}
	}
	if err := c.provideObjects(ctx, view); err != nil {
		return err
	}
	want := c.describe(view)
	if !c.w.tree.IsZero() {
		want.Have = c.w.tree.String()
	}
	c.w.tree = repo.Hash{}
	err := c.call(ctx, func(ctx context.Context) error { return c.client.Checkout(ctx, want) })
	if err == nil {
		c.w.tree = view.Tree
	}
	return err
}

// ReadFile returns a file of the container, which is empty if there is none.
// One that is larger than limit is a *repo.RejectedError. It leaves the services running.
func (c *Container) ReadFile(ctx context.Context, path string, limit int) (string, error) {
	defer func(serving bool) { c.serving = serving }(c.serving)
	content := &bounded.Head{Limit: limit, Strict: true}
	err := c.call(ctx, func(ctx context.Context) error { return c.client.ReadFile(ctx, path, content) })
	if errors.Is(err, bounded.ErrFull) {
		return "", &repo.RejectedError{Reason: fmt.Sprintf("%s is larger than %d bytes", path, limit)}
	}
	return content.String(), err
}
