package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"ralph/sandbox"
	"ralph/sandbox/guest"
)

// seedArchive is the file that holds a remote seed. The host never looks inside it.
const seedArchive = "archive"

var volumeFolders = []sandbox.Folder{
	{Name: workspaceDir, Target: guest.Workspace},
	{Name: cacheDir, Target: guest.Cache},
	{Name: gitDir, Target: guest.GitDir},
	{Name: "kept", Target: guest.PersistentDir},
	{Name: "kept", Target: guest.StoreDir, ReadOnly: true},
}

func remoteBackend(p *Pool) backend {
	engine, source := p.Engine.Info(), newObjectSource(p.Store)
	return backend{
		worktrees: filepath.Join(remoteRoot(p.Dir, engine), "worktrees"),
		// Seeds are files on the host, so all remote engines with the same processor share them.
		seeds: filepath.Join(p.Dir, "remote-"+engine.Arch, "seeds"), seedContent: seedArchive,
		maxWarmStarts: 32,
		newStorage: func(w *Worktree, name string) storage {
			if name == "" || !engine.KeepsVolumes || p.Disposable {
				return &remote{w: w, source: source}
			}
			return &remote{w: w, source: source, volume: name, copied: readStoreCopy(w.dir)}
		},
	}
}

// remoteRoot is the host's folder for the state of one remote engine's worktrees.
func remoteRoot(dir string, engine sandbox.Info) string {
	return filepath.Join(dir, fmt.Sprintf("remote-%s-%.4x", engine.Name, sha256.Sum256([]byte(engine.Address))))
}

func remoteRoots(dir string) (roots []string) {
	names, _ := fs.Glob(os.DirFS(dir), "remote-*") // Only a bad pattern fails.
	for _, name := range names {
		roots = append(roots, filepath.Join(dir, name))
	}
	return roots
}

// Unfinished names the volumes of a remote engine that have work which is nowhere else.
func Unfinished(dir string, engine sandbox.Info) (names []string) {
	for _, w := range NewPool(Options{Dir: remoteRoot(dir, engine)}).Existing("") {
		if w.Unsaved() != nil {
			names = append(names, filepath.Base(w.dir))
		}
	}
	return names
}

// remote keeps a worktree in a volume of a remote engine. What a local container would mount is sent on the stream.
type remote struct {
	w      *Worktree
	source *objectSource
	// volume is the name of the volume, or empty if each container has a new one.
	volume string
	// copied is what the volume has of the store.
	copied storeCopy
	// inspected is how many commands the current container had run when copied was last found intact.
	inspected int
}

func (r *remote) ephemeral() bool { return r.volume == "" }

func (r *remote) start(ctx context.Context, spec sandbox.Spec) (*Container, error) {
	silence := cmp.Or(r.w.pool.SilenceTimeout, time.Minute)
	// The guest waits longer than the host, so that an agent's work is not lost to a host that is briefly asleep or slow.
	hello := guest.Hello{SilenceTimeout: 3 * silence, FileSize: spec.Limits.FileSize}
	spec.Volume, spec.Limits.FileSize = sandbox.Volume{Name: r.volume, Folders: volumeFolders}, 0
	// Finding a node and sending the guest can take minutes, so ctx may cancel it. Pool.Close removes what that leaves.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	return r.w.launch(ctx, spec, hello, silence)
}

// attach keeps the worktree's state only if the container has the very volume that the state describes.
func (r *remote) attach(ctx context.Context, c *Container) error {
	w, actual := r.w, &Worktree{state: state{Format: stateFormat}}
	switch {
	case c.w != w: // preload has filled the volume, and kept its state apart.
		preloaded := c.w.storage.(*remote)
		actual, c.w = c.w, w
		r.copied, r.inspected = preloaded.copied, preloaded.inspected
	case r.ephemeral():
		r.copied, r.inspected = storeCopy{}, 0
	default:
		found, err := r.inspect(ctx, c)
		if err != nil || found.ID != "" && found.ID == w.state.Volume {
			return err
		}
	}
	actual.state.Unsaved = w.state.Unsaved
	w.state, w.tree, w.inTransaction = actual.state, actual.tree, false
	return nil
}

// reset also gives the volume a new id, by which attach and checkFiles recognise it.
func (r *remote) reset(ctx context.Context, c *Container, seed string, cacheOnly bool) (time.Time, error) {
	id := rand.Text()
	archive := func(io.Writer) error { return nil }
	if seed != "" {
		archive = contentOf(r.w.pool.seedContent(seed))
	}
	now, err := c.client.ResetVolume(ctx, id, cacheOnly, archive)
	if err == nil {
		r.w.state.Volume = id
	}
	return now, err
}

func (r *remote) saveSeed(ctx context.Context, c *Container, key string) error {
	return c.export(ctx, "", r.w.pool.seedContent(key))
}

func (r *remote) checkFiles() (someLost bool, err error) {
	if s := r.w.state; s.Volume == "" || s.Unsaved != nil && s.Unsaved.Volume != s.Volume {
		return false, ErrVanished
	}
	return false, nil
}

// disk leaves the initial space unknown, as asking would delay the job. The first check then measures the worktree itself.
func (r *remote) disk(c *Container) diskGauge {
	return diskGauge{initial: unknownSpace, interval: 5 * time.Second, free: func(ctx context.Context) int64 {
		free, _ := c.client.Free(ctx) // Zero makes the caller measure the worktree.
		return free
	}}
}
