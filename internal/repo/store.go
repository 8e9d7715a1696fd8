package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"ralph/internal/statefile"
)

const storeConfig = `[core]
	repositoryformatversion = 0
	bare = true
	logAllRefUpdates = false
[gc]
	autoDetach = false
	packRefs = false
	pruneExpire = 1.day.ago
[repack]
	writeBitmaps = false
[ralph]
	format = 1
`

// Store is ralph's private repository for one checkout. It holds the history
// of the commits that runs started from, and what agents made of them.
type Store struct {
	dir      string
	checkout *Checkout
	git      git

	mu       sync.Mutex // go-git's storage is not safe for concurrent use
	objects  *filesystem.Storage
	digests  map[folder]Hash
	sizes    map[Hash]treeSize
	listings listings
}

// NewStore names the store in dir. Nothing is written before Create.
func NewStore(dir string, checkout *Checkout) *Store {
	options := filesystem.Options{LargeObjectThreshold: 1 << 20, MaxOpenDescriptors: 8}
	return &Store{
		dir: dir, checkout: checkout,
		// The user's configuration is ignored, as an agent's .gitattributes could start the merge drivers and filters that it defines.
		git: newGit(dir).with("GIT_DIR="+dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
			"GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=", "GIT_ATTR_NOSYSTEM=1"),
		objects: filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(256*cache.KiByte), options),
		digests: map[folder]Hash{},
		sizes:   map[Hash]treeSize{},
	}
}

// Create makes the store unless it exists.
func (s *Store) Create() error {
	config, err := os.ReadFile(s.path("config"))
	if err == nil && !strings.Contains(string(config), "\tformat = 1\n") {
		return fmt.Errorf("the store %s is from a newer ralph: upgrade", s.dir)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, dir := range []string{"objects/pack", "objects/info", "refs", "lfs/objects"} {
		if err := os.MkdirAll(s.path(dir), 0o755); err != nil {
			return err
		}
	}
	if err := statefile.Write(s.path("HEAD"), []byte("ref: refs/heads/none\n")); err != nil {
		return err
	}
	return statefile.Write(s.path("config"), []byte(storeConfig))
}

// Remove deletes the store. Call PublishAll first.
func (s *Store) Remove() error {
	return errors.Join(os.RemoveAll(s.path("config")), os.RemoveAll(s.path("refs")), os.RemoveAll(s.dir))
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

// ObjectsDir is the folder of git objects, which containers may read.
func (s *Store) ObjectsDir() string { return s.path("objects") }

// LFSDir is the folder of LFS objects, which containers may read.
func (s *Store) LFSDir() string { return s.path("lfs") }

// Shallow returns the list of commits at which the store's history is cut.
func (s *Store) Shallow() []byte {
	list, _ := os.ReadFile(s.path("shallow")) // Most stores have none.
	return list
}

// Import copies commit and its history from the checkout, and keeps it under a name.
func (s *Store) Import(ctx context.Context, name string, commit Hash) error {
	before := s.ref(ref("imported", name))
	if before == commit {
		return nil
	}
	if kept, _ := s.git.borrowing(filepath.Join(s.checkout.GitDir, "objects")).contains(ctx, commit, before); !kept && !before.IsZero() {
		if err := os.WriteFile(s.path(staleMarker), nil, 0o644); err != nil {
			return err
		}
	}
	return s.importFrom(ctx, s.checkout.GitDir, ref("imported", name), commit)
}

func (s *Store) importFrom(ctx context.Context, gitDir, name string, commit Hash) error {
	if s.ref(name) == commit {
		return nil
	}
	if err := s.copyShallow(gitDir); err != nil {
		return err
	}
	tips, err := s.tips()
	if err != nil {
		return err
	} else if slices.Contains(tips, commit) {
		return s.setRef(name, commit)
	}
	// Packing straight into the store reuses the checkout's deltas, and needs no second pass to index them. Compression is
	// off, as it would take longer than all the rest. Missing objects are allowed, as a partial clone may lack old files.
	_, err = s.git.borrowing(filepath.Join(gitDir, "objects")).feed(ctx, revisions([]Hash{commit}, tips...),
		"pack-objects", "-q", "--revs", "--non-empty", "--delta-base-offset", "--window=0", "--compression=0", "--missing=allow-any",
		s.path("objects/pack/pack"))
	if err != nil {
		return fmt.Errorf("copying the history of %s into the store: %w", commit, err)
	}
	s.reindex()
	return s.setRef(name, commit)
}

// tips lists the commits that have a ref. The store has their whole history.
func (s *Store) tips() (tips []Hash, err error) {
	err = fs.WalkDir(os.DirFS(s.dir), "refs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name()[0] != '.' && !s.ref(name).IsZero() {
			tips = append(tips, s.ref(name))
		}
		return err
	})
	return tips, err
}

// copyShallow cuts the store's history wherever that of gitDir, which may be a shallow clone, is cut.
func (s *Store) copyShallow(gitDir string) error {
	theirs, err := os.ReadFile(filepath.Join(gitDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	cuts := strings.Fields(string(theirs) + "\n" + string(s.Shallow()))
	slices.Sort(cuts)
	return statefile.Write(s.path("shallow"), []byte(strings.Join(slices.Compact(cuts), "\n")+"\n"))
}

func (s *Store) reindex() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects.Reindex()
	s.listings = listings{} // Some of those trees may have been removed.
}

// Compact packs the store and drops what nothing refers to, once enough has piled up.
func (s *Store) Compact(ctx context.Context) error {
	if _, err := os.Stat(s.path("config")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, err := s.git.run(ctx, "gc", "--auto", "--quiet")
	s.reindex()
	return err
}

// ref names a ref of the store. Escaping keeps "a" and "a/b" from colliding.
func ref(kind string, names ...string) string {
	parts := []string{"refs", kind}
	for _, name := range names {
		parts = append(parts, url.QueryEscape(name))
	}
	return strings.Join(parts, "/")
}

// ref reads a ref. The store never packs them, so each is one file.
func (s *Store) ref(name string) Hash {
	data, _ := os.ReadFile(s.path(name))
	return ParseHash(strings.TrimSpace(string(data)))
}

// setRef moves a ref in one step, or deletes it for the zero hash.
func (s *Store) setRef(name string, commit Hash) error {
	if commit == plumbing.ZeroHash {
		return os.RemoveAll(s.path(name))
	}
	return statefile.Write(s.path(name), []byte(commit.String()+"\n"))
}
