package worktree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"ralph/internal/repo"
	"ralph/internal/statefile"
)

// The folders of a worktree that a container can write to. Its state file lies beside them.
const (
	workspaceDir = "workspace"
	cacheDir     = "cache"
	gitDir       = "git"
	stateName    = "state.json"
	stateFormat  = 1
)

// state is what the host knows of a worktree between containers and between runs.
type state struct {
	Format int `json:"format"`
	// Sound is false while the worktree may hold anything, and must be emptied before use.
	Sound bool `json:"sound"`
	// Installed describes the last setup that succeeded here.
	Installed installation `json:"installed"`
	// Landed is the last commit on which gates or an agent were allowed to leave files here.
	Landed string `json:"landed,omitempty"`
	// Copied lists the files of the user's checkout that have been put here.
	Copied []string `json:"copied,omitempty"`
	// Volume is the id of the volume that all this describes, for a remote worktree.
	Volume string `json:"volume,omitempty"`
	// Unsaved is set while an agent's work may be here and nowhere else.
	Unsaved *Unsaved `json:"unsaved,omitempty"`
}

type installation struct {
	Key string    `json:"key"`
	At  time.Time `json:"at"`
	// Made lists the files that setup made and git does not ignore.
	Made []string `json:"made,omitempty"`
}

// Unsaved says whose work a worktree holds, and what it started from.
type Unsaved struct {
	Branch string `json:"branch"`
	Work   string `json:"work"`
	Head   string `json:"head"`
	Tree   string `json:"tree"`
	// TestsOnly is set if only changes to test files are to be kept.
	TestsOnly bool `json:"tests_only,omitempty"`
	// Kept is the commit that the store had for this work at the time.
	Kept string `json:"kept,omitempty"`
	// Volume is the id of the volume that has the work. SetUnsaved fills it in.
	Volume string `json:"volume,omitempty"`
}

// Worktree is a folder in which one container after another works.
type Worktree struct {
	pool  *Pool
	dir   string
	state state
	// volume names the volume of a remote worktree that outlives its containers.
	volume string
	// stock is what a remote worktree has of the store.
	stock stock
	// recovered is set while Unsaved is that of a process that died.
	recovered bool
	// carrying is set once this process has saved a folder for Carry.
	carrying bool
	// have is the tree that the workspace is known to hold, or zero.
	have repo.Hash
	// onTrial is set while a trial runs. If the process dies then, the worktree is not sound.
	onTrial bool
	// followed is set once FollowOnce has looked at the history.
	followed bool
	// warm is the container that is started ahead of its job.
	warm *warming
	// lingering is a container that could not be removed, and may still be writing here.
	lingering *Container
}

func (p *Pool) newWorktree(dir string) *Worktree {
	w := &Worktree{pool: p, dir: dir}
	// A worktree is only a cache: one with no usable state is emptied.
	data, err := os.ReadFile(filepath.Join(dir, stateName))
	if err != nil || json.Unmarshal(data, &w.state) != nil || w.state.Format != stateFormat {
		w.state = state{Format: stateFormat}
	}
	w.recovered = w.state.Unsaved != nil
	if w.withdrawn() {
		w.state.Sound, w.state.Installed = false, installation{}
	}
	return w
}

// withdrawn reports whether the worktree holds a file of the user's that is no longer to be copied in.
func (w *Worktree) withdrawn() bool {
	return len(union(w.state.Copied, w.pool.copied)) > len(w.pool.copied)
}

func (w *Worktree) save() error {
	if w.dir == "" {
		return nil // See preload.
	}
	saved := w.state
	saved.Sound = saved.Sound && !w.onTrial
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return statefile.Write(filepath.Join(w.dir, stateName), data)
}

// Unsaved returns what SetUnsaved last recorded, in this process or in one that died.
func (w *Worktree) Unsaved() *Unsaved { return w.state.Unsaved }

// SetUnsaved records that an agent is about to work here or, with nil, that its work is in the store.
func (w *Worktree) SetUnsaved(unsaved *Unsaved) error {
	w.recovered = false
	if w.state.Unsaved = unsaved; unsaved != nil {
		unsaved.Volume, w.state.Landed = w.state.Volume, unsaved.Head
	}
	return w.save()
}

// RemoveSaved deletes the worktrees and seeds below dir, but keeps any worktree with work that is nowhere else.
func RemoveSaved(dir string) (kept bool, err error) {
	for _, root := range append(remoteRoots(dir), dir) {
		pool := NewPool(Options{Dir: root})
		for _, w := range pool.Existing("") {
			if w.Unsaved() != nil {
				kept = true
			} else {
				err = errors.Join(err, w.remove())
			}
		}
		err = errors.Join(err, pool.pruneSeeds(0))
	}
	return kept, err
}

// remove deletes the state first, so that a worktree which is half gone is not taken for sound.
func (w *Worktree) remove() error {
	return errors.Join(os.RemoveAll(filepath.Join(w.dir, stateName)), Remove(w.dir))
}

func (w *Worktree) makeDirs() error {
	if w.pool.engine.Remote {
		return nil
	}
	owner := w.pool.engine.HostUser
	if err := os.MkdirAll(w.pool.seedsDir(), 0o755); err != nil {
		return err
	}
	for _, name := range []string{workspaceDir, cacheDir, gitDir} {
		dir := filepath.Join(w.dir, name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if owner.UID != os.Getuid() {
			if err := os.Lchown(dir, owner.UID, owner.GID); err != nil {
				return err
			}
		}
	}
	return nil
}

// Remove deletes a folder of worktrees in which no container runs, write-protected folders too.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), filepath.Base(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = root.Chmod(path, 0o700)
		}
		return err
	})
	if removeErr := os.RemoveAll(dir); removeErr != nil {
		return fmt.Errorf("removing %s: %w", dir, errors.Join(removeErr, err))
	}
	return nil
}
