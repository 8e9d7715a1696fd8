package project

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	maxManifestSize = 1 << 20
	// maxFolders bounds what one detector lists, whatever the size of the tree.
	maxFolders = 200
)

// tree reads a source tree within those bounds. What it cannot read is absent.
type tree struct {
	files  fs.FS
	listed *int
}

func newTree(files fs.FS) tree { return tree{files: files, listed: new(int)} }

func (t tree) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := fs.Stat(t.files, name)
		return err == nil
	})
}

// read returns the start of a file, without a byte-order mark.
func (t tree) read(name string) string {
	file, err := t.files.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxManifestSize))
	return strings.TrimPrefix(string(data), "\ufeff")
}

func (t tree) exhausted() bool { return *t.listed >= maxFolders }

func (t tree) list(dir string) []fs.DirEntry {
	if t.exhausted() {
		return nil
	}
	*t.listed++
	entries, _ := fs.ReadDir(t.files, dir)
	return entries
}

// search visits files breadth first until found says so. It enters the folders
// that enter accepts, but never hidden ones or those of dependencies.
func (t tree) search(enter, found func(name string) bool) bool {
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		for _, entry := range t.list(queue[0]) {
			name := path.Join(queue[0], entry.Name())
			switch {
			case entry.Name()[0] == '.', entry.Name() == "node_modules", entry.Name() == "vendor", entry.Name() == "venv":
			case entry.IsDir():
				if enter(name) {
					queue = append(queue, name)
				}
			case found(name):
				return true
			}
		}
	}
	return false
}
