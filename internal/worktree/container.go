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
	startTimeout = 2 * time.Minute
	// remoteStartTimeout also has to cover a node being found, and the guest being sent.
	remoteStartTimeout = 5 * time.Minute
	// chores bounds the guest's own work, such as a checkout, so that a stuck one cannot hold a run for ever.
	chores = time.Hour
	// maxUpload caps a snapshot at a level that sets no disk limit.
	maxUpload = 64 << 30
)

// View is what a job sees in its workspace: a tree, with git's HEAD at a commit.
type View struct{ Head, Tree repo.Hash }

// ViewOf shows a commit as it is.
func ViewOf(commit repo.Commit) View { return View{commit.Hash, commit.Tree} }

// Container is one fresh container on a worktree.
type Container struct {
	w         *Worktree
	pool      *Pool
	container sandbox.Container
	client    *guest.Client

	needs    needs
	commands int
	// network is how the running command reaches out, and nil between commands.
	network atomic.Pointer[network]
	// busy is set while a call may not have finished inside.
	busy bool
	// serving is set while services may be running.
	serving bool
	// inspected is the number of commands that had run when a remote worktree's stock was last known to be intact.
	inspected int
	// carried is the folder that Carry named.
	carried string
	// silent is set if the container was given up for want of a sign of life.
	silent atomic.Bool
}

type network struct {
	session *gateway.Session
	ports   []int
}

func (w *Worktree) start(ctx context.Context) (*Container, error) {
	p := w.pool
	if err := w.makeDirs(); err != nil {
		return nil, err
	}
	// A start that is given up halfway could leave a container that nobody knows of.
	parent, timeout := context.WithoutCancel(ctx), startTimeout
	if p.engine.Remote {
		// That one can take minutes, and the sweep at the end finds what it leaves.
		parent, timeout = ctx, remoteStartTimeout
	}
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	container, err := p.Guest.Start(ctx, p.Engine, w.spec())
	if err != nil {
		return nil, fmt.Errorf("starting a container: %w", err)
	}
	b := &Container{w: w, pool: p, container: container}
	if err := b.greet(ctx); err != nil {
		b.remove()
		return nil, err
	}
	return b, nil
}

func (b *Container) greet(ctx context.Context) (err error) {
	if b.client, err = guest.Connect(b.container, b.serve); err != nil {
		return err
	}
	hello := guest.Hello{Ports: []uint16{gateway.Port}, Rules: b.pool.expectedRules()}
	if b.pool.engine.Remote {
		// The guest waits longer, so that a host which naps or is held up does not lose an agent's turn.
		hello.Lease, hello.FileSize = 3*b.pool.Patience, b.pool.Policy.Limits.FileSize
		go b.cutIfSilent()
	}
	for _, port := range slices.Concat(b.pool.Forward, b.pool.RegistryPorts) {
		if !slices.Contains(hello.Ports, uint16(port)) {
			hello.Ports = append(hello.Ports, uint16(port))
		}
	}
	confined, err := b.client.Hello(ctx, hello)
	if err != nil {
		return b.explain(err)
	} else if !confined {
		return b.pool.noteUnconfined()
	}
	return nil
}

// serve takes a connection from one of the sandbox's loopback ports.
func (b *Container) serve(port uint16, conn net.Conn) {
	network := b.network.Load()
	if network != nil && port == gateway.Port {
		network.session.Serve(conn)
		return
	}
	defer conn.Close()
	if network != nil && slices.Contains(network.ports, int(port)) {
		if local, err := net.Dial("tcp", net.JoinHostPort("localhost", strconv.Itoa(int(port)))); err == nil {
			guest.Splice(conn, local)
		}
	}
}

// explain adds to a lost stream what the engine knows of the container's end.
func (b *Container) explain(err error) error {
	switch {
	case !errors.Is(err, guest.ErrLost):
		return err
	case b.silent.Load():
		return fmt.Errorf("%w: nothing came from it for %s", guest.ErrLost, b.pool.Patience)
	}
	return guest.Explain(b.container)
}

// do makes a call that is the guest's own work.
func (b *Container) do(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, chores, errors.New("the container did not answer for an hour"))
	defer cancel()
	b.serving = false // Each such call ends them.
	err := b.explain(call(ctx))
	_, answered := errors.AsType[guest.ContentError](err)
	b.busy = b.busy || err != nil && !answered
	return err
}

// Usable reports whether the container can take another call.
func (b *Container) Usable() bool { return !b.busy && !b.client.Lost() }

// Close removes the container. It waits for that only if something may still
// be running in there, since the worktree is about to be used again.
func (b *Container) Close() {
	if b.Usable() && !b.serving {
		b.pool.background.Go(b.remove)
		return
	}
	b.w.have = repo.Hash{}
	if b.container.Close() != nil && !b.w.fleeting() {
		b.w.lingering = b
	}
}

// remove leaves a container that will not go to the sweep at the end.
func (b *Container) remove() { _ = b.container.Close() }

func (b *Container) describe(view View) guest.Checkout {
	c := b.pool.Checkout
	c.Head, c.Tree, c.Installed = view.Head.String(), view.Tree.String(), b.w.state.Installed.At
	c.Exclude = slices.Concat(c.Exclude, union(b.pool.base.ignore, b.needs.ignore))
	for _, cut := range b.w.stock.cuts {
		c.Shallow = slices.Concat(c.Shallow, []byte(cut.String()+"\n"))
	}
	for _, made := range b.w.state.Installed.Made {
		c.Exclude = append(c.Exclude, Literal(made))
	}
	return c
}

// Literal is the gitignore pattern for exactly that path.
func Literal(name string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace(name)
}

// checkout brings the workspace to a view, and installs nothing.
func (b *Container) checkout(ctx context.Context, view View) error {
	if copied := union(b.w.state.Copied, b.pool.copied); len(copied) > len(b.w.state.Copied) {
		b.w.state.Copied = copied
		if err := b.w.save(); err != nil {
			return err
		}
	}
	if err := b.supply(ctx, view); err != nil {
		return err
	}
	c := b.describe(view)
	if !b.w.have.IsZero() {
		c.Have = b.w.have.String()
	}
	b.w.have = repo.Hash{}
	err := b.do(ctx, func(ctx context.Context) error { return b.client.Checkout(ctx, c) })
	if err == nil {
		b.w.have = view.Tree
	}
	return err
}

// ReadFile returns a file of the container, which is empty if there is none.
// One that is larger than limit is a *repo.RejectedError.
func (b *Container) ReadFile(ctx context.Context, path string, limit int) (string, error) {
	content := &bounded.Head{Limit: limit, Strict: true}
	err := b.do(ctx, func(ctx context.Context) error { return b.client.ReadFile(ctx, path, content) })
	if errors.Is(err, bounded.ErrFull) {
		return "", &repo.RejectedError{Reason: fmt.Sprintf("%s is larger than %d bytes", path, limit)}
	}
	return content.String(), err
}
