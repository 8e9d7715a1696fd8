package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/docker/go-units"

	"ralph/internal/bounded"
	"ralph/sandbox"
	"ralph/sandbox/guest"
)

const (
	// remoteTurns bounds the warm starts that a remote engine is asked for at once.
	remoteTurns = 32
	// remotePacks bounds the git processes that write packs, and so their memory.
	remotePacks = 8
)

// ErrVanished is a remote worktree that is no longer the one in which work was done.
var ErrVanished = errors.New("its worktree has vanished from the engine")

var volumeFolders = []sandbox.Folder{
	{Name: workspaceDir, Target: guest.Workspace},
	{Name: cacheDir, Target: guest.Cache},
	{Name: gitDir, Target: guest.GitDir},
	{Name: "kept", Target: guest.KeptDir},
	{Name: "kept", Target: guest.StoreDir, ReadOnly: true},
}

// remoteRoot is where the host keeps what it knows of one remote engine's worktrees, apart from all others.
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

// fleeting reports whether the worktree dies with each container.
func (w *Worktree) fleeting() bool { return w.pool.engine.Remote && w.volume == "" }

// Reopen is Open for saving the work that an earlier container left.
func (w *Worktree) Reopen(ctx context.Context) (*Container, error) {
	if w.fleeting() {
		return nil, ErrVanished
	}
	return w.Open(ctx)
}

// attach makes a container the worktree's own. On a remote engine, the worktree's
// state holds only if the container has the very volume that it describes.
func (w *Worktree) attach(ctx context.Context, b *Container) error {
	if !w.pool.engine.Remote {
		return nil
	}
	actual := Worktree{state: state{Format: stateFormat}}
	if b.w != w {
		actual, b.w = *b.w, w
	} else if !w.fleeting() {
		found, err := b.inspect(ctx)
		if err != nil || found.ID != "" && found.ID == w.state.Volume {
			return err
		}
		actual.stock = w.stock
	}
	actual.state.Unsaved = w.state.Unsaved
	w.state, w.have, w.stock, w.onTrial = actual.state, actual.have, actual.stock, false
	return nil
}

// cutIfSilent ends the calls to a container that gives no sign of life.
func (b *Container) cutIfSilent() {
	if b.client.Silent(b.pool.Patience) {
		b.silent.Store(true)
		b.remove()
	}
}

// archiveOf is the file that holds a remote seed. The host never looks inside it.
func (p *Pool) archiveOf(key string) string { return filepath.Join(p.seedsDir(), key, "archive") }

// refill empties a remote worktree, gives it a new id, and sends it a seed.
func (b *Container) refill(ctx context.Context, key string, cacheOnly bool) (time.Time, error) {
	id := rand.Text()
	seed := func(io.Writer) error { return nil }
	if key != "" {
		seed = contentOf(b.pool.archiveOf(key))
	}
	now, err := b.client.Refill(ctx, id, cacheOnly, seed)
	if err == nil {
		b.w.state.Volume = id
	}
	return now, err
}

func contentOf(path string) func(io.Writer) error {
	return func(to io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(to, file)
		return err
	}
}

// Carry has a folder of the cache go from this container to the next one that
// calls Carry, even where the worktree dies in between. It is saved after Snapshot.
func (b *Container) Carry(ctx context.Context, folder string) error {
	if !b.w.fleeting() {
		return nil
	} else if b.carried = folder; !b.w.carrying {
		return nil
	}
	err := b.do(ctx, func(ctx context.Context) error { return b.client.Import(ctx, folder, contentOf(b.w.carriedFile())) })
	// An archive that cannot be unpacked must not fail every retry too.
	b.w.carrying = err == nil || errors.Is(err, guest.ErrLost)
	return err
}

func (w *Worktree) carriedFile() string { return filepath.Join(w.dir, "carried") }

// saveCarried keeps what was saved before, if it fails. That is no reason to give up a snapshot.
func (b *Container) saveCarried(ctx context.Context) {
	if b.carried != "" && b.export(ctx, b.carried, b.w.carriedFile()) == nil {
		b.w.carrying = true
	}
}

// export saves a folder of a remote worktree, or all of it, in a file, whole or not at all.
func (b *Container) export(ctx context.Context, folder, path string) error {
	file, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	limit := cmp.Or(b.pool.Policy.Disk, maxUpload)
	limited := &bounded.Cap{To: file, Left: limit, Full: sandbox.UnfitError(
		"what setup installed is larger than " + units.BytesSize(float64(limit)) + " even when compressed: raise safety.disk")}
	err = b.do(ctx, func(ctx context.Context) error { return b.client.Export(ctx, folder, limited) })
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
