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
	// Reusable is false if the worktree may hold anything at all, and must be emptied before use.
	Reusable bool `json:"sound"`
	// Installed describes the last setup that succeeded here.
	Installed installation `json:"installed"`
	// Landed is the commit that the last agent, or the last accepted gates, worked on here.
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

// Unsaved says which task's work a worktree holds, and which commit and tree it started from.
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
	pool    *Pool
	dir     string
	state   state
	storage storage
	// recovered is set while state.Unsaved was written by a process that has died.
	recovered bool
	// carrying is set once this process has saved a folder for Carry.
	carrying bool
	// tree is the tree that the workspace is known to hold, or zero.
	tree repo.Hash
	// inTransaction is set while a transaction may have written here. The state is then saved as not reusable, in case of a crash.
	inTransaction bool
	// historyChecked is set by FollowOnce.
	historyChecked bool
	// warm is the container that is started ahead of its job.
	warm *warmStart
	// unremoved is a container that could not be removed, and may still be writing here.
	unremoved *Container
}

// loadWorktree reads the state of the worktree in dir. name is empty for a seed.
func (p *Pool) loadWorktree(dir, name string) *Worktree {
	w := &Worktree{pool: p, dir: dir}
	w.storage = p.backend.newStorage(w, name)
	// A worktree is only a cache: one with no usable state is emptied.
	data, err := os.ReadFile(filepath.Join(dir, stateName))
	if err != nil || json.Unmarshal(data, &w.state) != nil || w.state.Format != stateFormat {
		w.state = state{Format: stateFormat}
	}
	w.recovered = w.state.Unsaved != nil
	if w.hasStaleCopy() {
		w.state.Reusable, w.state.Installed = false, installation{}
	}
	return w
}

// hasStaleCopy reports whether the worktree holds a file of the user's that the configuration no longer copies in. It may be a
// secret.
func (w *Worktree) hasStaleCopy() bool {
	return len(union(w.state.Copied, w.pool.copied)) > len(w.pool.copied)
}

func (w *Worktree) save() error {
	if w.dir == "" {
		return nil // See preload.
	}
	saved := w.state
	saved.Reusable = saved.Reusable && !w.inTransaction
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

// remove deletes the state first, so that a worktree which is half gone is never reused.
func (w *Worktree) remove() error {
	return errors.Join(os.RemoveAll(filepath.Join(w.dir, stateName)), Remove(w.dir))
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
