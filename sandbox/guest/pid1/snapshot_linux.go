package pid1

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"ralph/sandbox/guest"
)

func snapshot(from guest.Checkout, pack, lfs io.Writer) (string, error) {
	g, err := openGit(from)
	if err != nil {
		return "", err
	}
	tree, err := g.quickTree()
	if err != nil {
		if tree, err = g.carefulTree(from.Tree); err != nil {
			return "", err
		}
	}
	if tree == from.Tree {
		return tree, nil
	}
	// The repository was empty, so its loose objects are exactly what git has just written.
	var ids strings.Builder
	loose, _ := filepath.Glob(ownRepo + "/objects/??/*")
	for _, path := range loose {
		ids.WriteString(filepath.Base(filepath.Dir(path)) + filepath.Base(path) + "\n")
	}
	err = g.run(strings.NewReader(ids.String()), pack, "pack-objects", "-q", "--stdout", "--window=0", "--compression=1", "--no-reuse-delta")
	if err != nil || !from.LFS {
		return tree, err
	}
	return tree, sendLFS(lfs)
}

var diskFault = regexp.MustCompile(`(?i)no space|quota|write|input/output|memory`)

// quickTree trusts the index to know which files are unchanged, and gives up at any warning.
func (g git) quickTree() (string, error) {
	if _, err := os.Stat(g.index); err != nil {
		return "", err
	}
	if err := g.run(nil, nil, "add", "-A"); err != nil {
		return "", err
	}
	return g.writeTree()
}

// carefulTree reads every file, and takes nested repositories as plain files.
func (g git) carefulTree(base string) (string, error) {
	if err := g.startOver(); err != nil {
		return "", err
	}
	if _, err := g.output("read-tree", base); err != nil {
		return "", err
	}
	for nested := true; nested; {
		paths, err := g.untracked()
		if err != nil {
			return "", err
		}
		nested = false
		for _, path := range paths {
			if strings.HasSuffix(path, "/") {
				nested = true
				if err := removeAll(filepath.Join(g.workTree, path, ".git")); err != nil {
					return "", err
				}
			}
		}
	}
	// Exit 1 means that git left out names which no repository may hold, such as ".GIT".
	if err := unlessMild(g.run(nil, nil, "add", "-A", "--ignore-errors"), 1); err != nil {
		// Git dies of a file that its attributes cannot convert, and of a full disk.
		if failure, ok := errors.AsType[*gitError](err); ok && failure.code == 128 && !diskFault.MatchString(failure.stderr) {
			return "", guest.ContentError(failure.Error())
		}
		return "", err
	}
	return g.writeTree()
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
