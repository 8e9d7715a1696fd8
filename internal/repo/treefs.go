package repo

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

const (
	// maxFileRead is where a file read through FS is cut.
	maxFileRead = 8 << 20
	maxLinks    = 8
)

// FS shows a tree as a file system. A symlink to a file in the tree is
// followed, and any other does not exist. Files are cut at 8 MiB.
func (s *Store) FS(tree Hash) fs.FS { return treeFS{s, tree} }

type treeFS struct {
	store *Store
	tree  Hash
}

func (t treeFS) Open(name string) (fs.File, error) {
	target := name
	for range maxLinks {
		if !fs.ValidPath(target) {
			break
		}
		entry, err := t.store.Lookup(t.tree, target)
		if err != nil {
			return nil, err
		}
		if entry == (Entry{}) {
			break
		} else if entry.Mode != filemode.Symlink {
			return &treeFile{store: t.store, name: path.Base(name), entry: entry}, nil
		}
		link, err := t.store.Read(entry.Hash, 4096)
		if err != nil {
			return nil, err
		} else if path.IsAbs(string(link)) {
			break
		}
		target = path.Join(path.Dir(target), string(link))
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// treeFile is a file or folder, and its own FileInfo and DirEntry. It reads nothing until it must.
type treeFile struct {
	store   *Store
	name    string
	entry   Entry
	content *bytes.Reader
	listed  int
}

func (f *treeFile) load() error {
	if f.content != nil {
		return nil
	}
	data, err := f.store.Read(f.entry.Hash, maxFileRead)
	if err == nil {
		f.content = bytes.NewReader(data)
	}
	return err
}

func (f *treeFile) Read(p []byte) (int, error) {
	if err := f.load(); err != nil {
		return 0, err
	}
	return f.content.Read(p)
}

func (f *treeFile) ReadDir(n int) ([]fs.DirEntry, error) {
	entries, err := f.store.entries(f.entry.subtree())
	if err != nil {
		return nil, err
	}
	entries = entries[f.listed:]
	if n > 0 && len(entries) == 0 {
		return nil, io.EOF
	} else if n > 0 {
		entries = entries[:min(n, len(entries))]
	}
	f.listed += len(entries)
	list, files := make([]fs.DirEntry, len(entries)), make([]treeFile, len(entries))
	for i, entry := range entries {
		files[i] = treeFile{store: f.store, name: entry.Name, entry: Entry{entry.Mode, entry.Hash}}
		list[i] = &files[i]
	}
	return list, nil
}

func (f *treeFile) Size() int64 {
	if f.IsDir() || f.load() != nil {
		return 0
	}
	return f.content.Size()
}

func (f *treeFile) Mode() fs.FileMode {
	mode, _ := f.entry.Mode.ToOSFileMode()
	return mode
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *treeFile) Info() (fs.FileInfo, error) { return f, nil }
func (f *treeFile) Type() fs.FileMode          { return f.Mode().Type() }
func (f *treeFile) Close() error               { return nil }
func (f *treeFile) Name() string               { return f.name }
func (f *treeFile) ModTime() time.Time         { return time.Time{} }
func (f *treeFile) IsDir() bool {
	return f.entry.Mode == filemode.Dir || f.entry.Mode == filemode.Submodule
}
func (f *treeFile) Sys() any { return nil }
