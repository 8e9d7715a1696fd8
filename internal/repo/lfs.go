package repo

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var lfsID = regexp.MustCompile(`^[0-9a-f]{64}$`)

func lfsPath(lfsDir, id string) string { return filepath.Join(lfsDir, "objects", id[:2], id[2:4], id) }

func (c *Checkout) lfsDir() string { return filepath.Join(c.GitDir, "lfs") }

// unexportedLFS is a folder with an empty file for each object that came from a sandbox, and must be copied to the checkout.
const unexportedLFS = "lfs-new"

// usesLFS reports whether any .gitattributes of a commit names the LFS filter.
func (g git) usesLFS(ctx context.Context, commit Hash) bool {
	files, _ := g.with("GIT_LITERAL_PATHSPECS=0").run(ctx, "grep", "-l", "filter=lfs", commit.String(), "--", "*.gitattributes")
	return files != ""
}

// ImportLFS copies the LFS objects of a commit that the checkout has. It
// reports whether the repository uses LFS at all, and lists the files whose
// content was never downloaded.
func (s *Store) ImportLFS(ctx context.Context, commit Commit) (used bool, missing []string, err error) {
	if _, err := os.Stat(s.checkout.lfsDir()); err != nil {
		return false, nil, nil // git-lfs has never run here.
	}
	// This runs in the store, as git-lfs would install its hooks in the user's repository.
	if !s.git.usesLFS(ctx, commit.Hash) {
		return false, nil, nil
	}
	out, err := s.git.run(ctx, "lfs", "ls-files", "--long", commit.Hash.String())
	if err != nil {
		return false, nil, fmt.Errorf("the repository uses Git LFS, so install git-lfs: %w", err)
	}
	for line := range strings.SplitSeq(out, "\n") {
		fields := strings.SplitN(line, " ", 3)
		if len(fields) != 3 || !lfsID.MatchString(fields[0]) {
			continue
		}
		if err := copyLFS(s.LFSDir(), s.checkout.lfsDir(), fields[0]); errors.Is(err, os.ErrNotExist) {
			missing = append(missing, fields[2])
		} else if err != nil {
			return false, nil, err
		}
	}
	return true, missing, nil
}

func (s *Store) acceptLFS(archive io.Reader) error {
	if err := os.MkdirAll(s.path(unexportedLFS), 0o755); err != nil {
		return err
	}
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || !lfsID.MatchString(header.Name) || !isPlainFile(header) {
			return &RejectedError{"the snapshot's LFS objects are malformed"}
		}
		if err := writeLFS(s.LFSDir(), header.Name, reader); errors.Is(err, io.ErrUnexpectedEOF) {
			return &RejectedError{"the snapshot's LFS objects are cut short"}
		} else if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(s.path(unexportedLFS), header.Name), nil, 0o644); err != nil {
			return err
		}
	}
}

// isPlainFile is false for a sparse file, which could unpack to far more than the size of the upload.
func isPlainFile(header *tar.Header) bool {
	return header.Typeflag == tar.TypeReg && header.PAXRecords["GNU.sparse.size"] == "" && header.PAXRecords["GNU.sparse.realsize"] == ""
}

func (s *Store) exportLFS() error {
	for _, id := range s.names(unexportedLFS) {
		if err := copyLFS(s.checkout.lfsDir(), s.LFSDir(), id); err != nil {
			return err
		}
	}
	return nil
}

func copyLFS(to, from, id string) error {
	if _, err := os.Stat(lfsPath(to, id)); err == nil {
		return nil
	}
	source, err := os.Open(lfsPath(from, id))
	if err != nil {
		return err
	}
	defer source.Close()
	return writeLFS(to, id, source)
}

// writeLFS stores an object whole or not at all, and only if its content has that id.
func writeLFS(lfsDir, id string, content io.Reader) error {
	target := lfsPath(lfsDir, id)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(target), ".new")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, sum), content)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != id {
		return &RejectedError{fmt.Sprintf("the LFS object %s has other content than its name says", id)}
	}
	return os.Rename(file.Name(), target)
}
