package pid1

import (
	"archive/tar"
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ralph/sandbox/guest"
	"ralph/sandbox/guest/index"
)

func (w *workspace) snapshot(from guest.Checkout, restore bool, pack, lfs io.Writer) (s guest.Snapshot, err error) {
	idx := w.index
	w.index = nil
	g, err := openGit(from, forSnapshot)
	if err != nil {
		return s, err
	}
	if restore {
		idx = nil
		if s.Restored, err = g.restoreAll(from); err != nil {
			return s, err
		}
		s.Missing, s.Restored = len(s.Restored), s.Restored[:min(len(s.Restored), maxRestoredNames)]
	}
	if s.Tree, err = g.treeFromChanges(idx); err != nil {
		idx = nil
		s.Tree, err = g.treeFromIndex()
	}
	if err != nil {
		s.Tree, err = g.treeFromScratch(from.Tree)
	}
	if err == nil {
		s.Modules, err = editedModules(from, idx)
	}
	if err != nil || s.Tree == from.Tree && len(s.Modules) == 0 {
		return s, err
	}
	// The repository was empty, so its loose objects are exactly what git has just written.
	var ids strings.Builder
	loose, _ := filepath.Glob(ownRepo + "/objects/??/*")
	for _, path := range loose {
		ids.WriteString(filepath.Base(filepath.Dir(path)) + filepath.Base(path) + "\n")
	}
	err = g.run(strings.NewReader(ids.String()), pack, "pack-objects", "-q", "--stdout", "--window=0", "--compression=1", "--no-reuse-delta")
	if err != nil || !from.LFS {
		return s, err
	}
	return s, sendLFS(lfs)
}

// treeFromChanges is the fastest way to a snapshot: it gives git only the files that differ from idx. It fails at any warning.
func (g git) treeFromChanges(idx *memoryIndex) (string, error) {
	changes, err := idx.changes()
	if err != nil {
		return "", err
	}
	added, err := g.unignored(changes.Untracked)
	if err != nil {
		return "", err
	}
	paths := slices.Concat(changes.Touched, changes.Gone, added)
	if len(paths) == 0 {
		return idx.tree, nil
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	err = idx.edit(g, paths, idx.entries.Select(changes.Touched), func(g git) error {
		// Git warns of a nested repository, whose name ends in a slash.
		return g.run(nulSeparated(slices.Concat(changes.Touched, added)), nil, "update-index", "--add", "-z", "--stdin")
	})
	if err != nil {
		return "", err
	}
	trees := idx.hashTrees(paths)
	if err := storeTrees(trees); err != nil {
		return "", err
	}
	return idx.tree, idx.save(trees)
}

// unignored lists the files that git would add, of those at or below the untracked paths.
func (g git) unignored(paths []string) ([]string, error) {
	// Git compares every file that it meets with every path argument, so with many paths it is faster to pass none.
	const few = 100
	switch {
	case len(paths) == 0:
		return nil, nil
	case len(paths) > few:
		return g.untracked()
	}
	return g.untracked(paths...)
}

// storeTrees writes the changed trees as loose objects.
func storeTrees(trees index.Trees) error {
	var files []guest.File
	var object bytes.Buffer
	compressor, _ := zlib.NewWriterLevel(&object, zlib.NoCompression) // Only a level can be wrong.
	for hash, content := range trees.Changed {
		compressor.Reset(&object)
		fmt.Fprintf(compressor, "tree %d\x00%s", len(content), content)
		_ = compressor.Close() // A buffer takes everything.
		name := hash.String()
		files = append(files, guest.File{Path: name[:2] + "/" + name[2:], Data: bytes.Clone(object.Next(object.Len()))})
	}
	return writeFiles(ownRepo+"/objects", files)
}

var diskFault = regexp.MustCompile(`(?i)no space|quota|write|input/output|memory`)

// treeFromIndex is the second way: `git add -A`, which trusts the index on disk. It fails at any warning.
func (g git) treeFromIndex() (string, error) {
	if _, err := os.Stat(g.index); err != nil {
		return "", err
	}
	if err := g.run(nil, nil, "add", "-A"); err != nil {
		return "", err
	}
	return g.writeTree()
}

// treeFromScratch is the last resort: it reads every file, and takes nested repositories as plain folders.
func (g git) treeFromScratch(base string) (string, error) {
	if err := g.repair(); err != nil {
		return "", err
	}
	if _, err := g.output("read-tree", base); err != nil {
		return "", err
	}
	if _, err := g.untrackedFiles(); err != nil {
		return "", err
	}
	// Exit 1 means that git left out names which no repository may hold, such as ".GIT".
	if err := ignoreExitUpTo(g.run(nil, nil, "add", "-A", "--ignore-errors"), 1); err != nil {
		// Git exits with 128 both for a file that its attributes cannot convert, which is the agent's fault, and for a full disk.
		if failure, ok := errors.AsType[*gitError](err); ok && failure.code == 128 && !diskFault.MatchString(failure.stderr) {
			return "", guest.ContentError(failure.Error())
		}
		return "", err
	}
	return g.writeTree()
}

// untrackedFiles is untracked with each nested repository made a plain folder, so that its files are listed.
func (g git) untrackedFiles() ([]string, error) {
	for {
		paths, err := g.untracked()
		if ignoreExitUpTo(err, 0) != nil {
			return nil, err
		}
		nested := false
		for _, path := range paths {
			if strings.HasSuffix(path, "/") {
				nested = true
				if err := removeAll(filepath.Join(g.workTree, path, ".git")); err != nil {
					return nil, err
				}
			}
		}
		if !nested {
			return paths, nil
		}
	}
}

func (g git) writeTree() (string, error) {
	tree, err := g.output("write-tree")
	return strings.TrimSpace(tree), err
}

// sendLFS archives the LFS objects that the store lacks.
func sendLFS(to io.Writer) error {
	archive := tar.NewWriter(to)
	objects, _ := filepath.Glob(ownLFS + "/objects/??/??/*")
	for _, path := range objects {
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		if _, err := os.Stat(guest.StoreDir + "/lfs" + strings.TrimPrefix(path, ownLFS)); err == nil || !info.Mode().IsRegular() {
			continue
		}
		if err := archive.WriteHeader(&tar.Header{Name: info.Name(), Size: info.Size()}); err != nil {
			return err
		}
		if err := sendFile(path, archive); err != nil {
			return err
		}
	}
	return archive.Close()
}
