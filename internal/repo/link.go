package repo

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	// heavy is the mean size of an object above which copying costs several times what listing does.
	heavy = 4 << 10
	// maxLinked is the number of files above which one pack serves the store better.
	maxLinked = 10_000
)

// holdings describes the files in which a repository keeps its objects.
type holdings struct {
	// files are below the objects folder, a pack before its index.
	files          []string
	objects, bytes int64
}

// holdingsOf returns the zero value for a folder that has borrowed objects, too many files, or some that a sandbox could not read.
func holdingsOf(dir string) (h holdings) {
	const packOverhead, indexOverhead, indexEntry = 32, 1072, 28
	folder := os.DirFS(dir)
	packs, _ := fs.Glob(folder, "pack/pack-*.pack")
	indexes, _ := fs.Glob(folder, "pack/pack-*.idx")
	loose, _ := fs.Glob(folder, "[0-9a-f][0-9a-f]/*")
	h.files = slices.Concat(packs, indexes, loose)
	if _, err := fs.Stat(folder, "info/alternates"); err == nil || len(h.files) > maxLinked {
		return holdings{}
	}
	for _, name := range h.files {
		info, err := fs.Lstat(folder, name)
		switch {
		case err != nil || !info.Mode().IsRegular() || info.Mode()&0o004 == 0:
			return holdings{}
		case strings.HasSuffix(name, ".pack"):
			h.bytes += info.Size() - packOverhead
		case strings.HasSuffix(name, ".idx"):
			h.objects += (info.Size() - indexOverhead) / indexEntry
		default:
			h.objects, h.bytes = h.objects+1, h.bytes+info.Size()
		}
	}
	return h
}

// linkAll gives the store hard links to a repository's object files, if they are large and hold nothing
// but commit's history, as those of a clone in CI do. It reports whether the store now has that history.
func (s *Store) linkAll(ctx context.Context, objects string, commit Hash) bool {
	h := holdingsOf(objects)
	if h.bytes <= h.objects*heavy {
		return false
	}
	// Objects that take up every byte are all that there is.
	reached, err := s.git.with("GIT_OBJECT_DIRECTORY="+objects).run(ctx, "rev-list", "--objects", "--disk-usage", "--missing=allow-any", commit.String())
	if err != nil || reached != strconv.FormatInt(h.bytes, 10) || !slices.Equal(h.files, holdingsOf(objects).files) {
		return false
	}
	for _, name := range h.files {
		target := filepath.Join(s.ObjectsDir(), name)
		if os.MkdirAll(filepath.Dir(target), 0o755) != nil {
			return false
		}
		if err := os.Link(filepath.Join(objects, name), target); err != nil && !os.IsExist(err) {
			return false
		}
	}
	return true
}
