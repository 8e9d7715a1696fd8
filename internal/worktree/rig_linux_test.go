package worktree

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/policy"
	"ralph/sandbox"
	"ralph/sandbox/guest"
	"ralph/sandbox/guest/pid1"
)

// TestMain lets the test binary be its own guest.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == guest.Arg {
		if pid1.Main() != nil {
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// link is a real engine behind a connection that a test can measure and freeze.
type link struct {
	sandbox.Engine
	// ephemeral makes it an engine that keeps no volume.
	ephemeral bool
	sent      atomic.Int64
	// frozen drops all traffic, and tells neither end.
	frozen atomic.Bool
}

func (l *link) Info() sandbox.Info {
	info := l.Engine.Info()
	info.KeepsVolumes = !l.ephemeral
	return info
}

func (l *link) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	actual, err := l.Engine.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(unlessFrozen{writer, l}, actual)
		if !l.frozen.Load() {
			writer.CloseWithError(err)
		}
	}()
	return &linked{actual, l, reader}, nil
}

type unlessFrozen struct {
	io.Writer
	link *link
}

func (u unlessFrozen) Write(p []byte) (int, error) {
	if u.link.frozen.Load() {
		return len(p), nil
	}
	return u.Writer.Write(p)
}

type linked struct {
	sandbox.Container
	link   *link
	output *io.PipeReader
}

func (c *linked) Read(p []byte) (int, error) { return c.output.Read(p) }

func (c *linked) Write(p []byte) (int, error) {
	c.link.sent.Add(int64(len(p)))
	return unlessFrozen{c.Container, c.link}.Write(p)
}

func (c *linked) Close() error {
	if c.output.Close(); c.link.frozen.Load() {
		return errors.New("the engine does not answer")
	}
	return c.Container.Close()
}

// rig is a repository, its store, and a pool on a remote engine.
type rig struct {
	*Pool
	t    *testing.T
	link *link
	dir  string
}

func newRig(t *testing.T, shared Options, ephemeral bool) *rig {
	t.Parallel()
	r := &rig{t: t, link: &link{Engine: shared.Engine, ephemeral: ephemeral}, dir: t.TempDir()}
	r.git("init", "-q", "-b", "main")
	checkout, err := repo.Find(t.Context(), r.dir)
	require.NoError(t, err)
	o := shared
	o.Engine, o.Journal, o.Dir, o.Owner = r.link, journal.New(), t.TempDir(), filepath.Base(filepath.Dir(r.dir))
	o.Owner = strings.ReplaceAll(o.Owner, "_", "-")
	o.Store = repo.NewStore(filepath.Join(t.TempDir(), "store.git"), checkout)
	o.Checkout, o.Setup = guest.Checkout{Branch: "main"}, []string{}
	require.NoError(t, o.Store.Create())
	o.Gateway, err = gateway.New(gateway.Options{})
	require.NoError(t, err)
	o.Policy, err = policy.New(policy.Settings{Level: policy.Moderate})
	require.NoError(t, err)
	r.Pool = NewPool(o)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

// restart leaves the pool for another, which knows only what is on disk.
func (r *rig) restart() {
	require.NoError(r.t, r.Close())
	r.Pool = NewPool(r.Options)
}

func (r *rig) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", r.dir, "-c", "user.name=Test", "-c", "user.email=test@example.test"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// commit adds a file to the repository, and brings that commit to the store.
func (r *rig) commit(name, content string) repo.Commit {
	r.t.Helper()
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o644))
	r.git("add", "-A")
	r.git("commit", "-q", "-m", name)
	hash := repo.ParseHash(r.git("rev-parse", "HEAD"))
	require.NoError(r.t, r.Store.Import(r.t.Context(), "tip", hash))
	commit, err := r.Store.Commit(hash)
	require.NoError(r.t, err)
	return commit
}

// open returns a container on the worktree "w", at a commit.
func (r *rig) open(commit repo.Commit) *Container {
	r.t.Helper()
	container, err := r.Worktree("w").Open(r.t.Context())
	require.NoError(r.t, err)
	require.NoError(r.t, container.Provision(r.t.Context(), ViewOf(commit), journal.Tag{}))
	return container
}

// sh runs a script that must succeed, and returns its output.
func (r *rig) sh(container *Container, script string) string {
	r.t.Helper()
	result, output, err := container.RunScript(r.t.Context(), "set -e\n"+script, Job{Step: policy.StepGate}, io.Discard)
	require.NoError(r.t, err)
	require.True(r.t, result.OK(), "%s\n%s", script, output)
	return output
}

// sending returns the number of bytes that go to containers during do.
func (r *rig) sending(do func()) int64 {
	before := r.link.sent.Load()
	do()
	return r.link.sent.Load() - before
}
