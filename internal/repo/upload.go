package repo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/docker/go-units"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"ralph/internal/bounded"
)

const (
	maxObjects  = 500_000
	maxTreeSize = 64 << 20
)

// RejectedError is a snapshot that the store will not take.
type RejectedError struct{ Reason string }

func (e *RejectedError) Error() string { return e.Reason }

func tooLarge(limit int64) error {
	return &RejectedError{fmt.Sprintf("the change is larger than %s, the limit that safety.disk sets", units.BytesSize(float64(limit)))}
}

func tooMany() error {
	return &RejectedError{fmt.Sprintf("the change has more than %d files and folders", maxObjects)}
}

// Upload collects a snapshot from a sandbox. Nothing in it is trusted.
type Upload struct {
	store *Store
	// Pack takes a git pack, and LFS a tar archive of LFS objects.
	Pack, LFS io.Writer
	pack, lfs spool
	limit     int64
}

// NewUpload accepts up to limit bytes, packed or not. The caller closes it.
func (s *Store) NewUpload(limit int64) *Upload {
	u := &Upload{store: s, pack: spool{dir: s.dir}, lfs: spool{dir: s.dir}, limit: limit}
	u.Pack = &bounded.Cap{To: &u.pack, Left: limit, Full: tooLarge(limit)}
	u.LFS = &bounded.Cap{To: &u.lfs, Left: limit, Full: tooLarge(limit)}
	return u
}

// Close drops what was collected.
func (u *Upload) Close() {
	// A file that was never made is nil, and closing that does no harm.
	_, _ = u.pack.file.Close(), u.lfs.file.Close()
}

// spool is a temporary file, made at the first write and unlinked at once, so that a crash leaves nothing behind.
type spool struct {
	dir  string
	file *os.File
	size int64
}

func (s *spool) Write(p []byte) (n int, err error) {
	s.size += int64(len(p))
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "upload"); err != nil {
			return 0, err
		}
		_ = os.Remove(s.file.Name())
	}
	return s.file.Write(p)
}

func (s *spool) reader() io.Reader { return bufio.NewReader(io.NewSectionReader(s.file, 0, s.size)) }

// Accept checks what was collected, adds it to the store, and makes sure that tree is there.
func (u *Upload) Accept(ctx context.Context, tree string) (Hash, error) {
	if u.pack.size > 0 {
		if err := checkPack(u.pack.reader(), u.limit); err != nil {
			return Hash{}, err
		}
		err := u.store.git.stream(ctx, u.pack.reader(), nil, "unpack-objects", "-q", "--strict")
		if failure, ok := errors.AsType[*gitError](err); ok && failure.blamesPack() {
			return Hash{}, &RejectedError{"git finds the change malformed: " + failure.stderr}
		} else if err != nil {
			return Hash{}, err
		}
	}
	if u.lfs.size > 0 {
		if err := u.store.acceptLFS(u.lfs.reader()); err != nil {
			return Hash{}, err
		}
	}
	return u.store.CheckTree(tree)
}

// CheckTree makes sure that the store has all of a tree that a sandbox named, and that it is within the limits.
func (s *Store) CheckTree(tree string) (Hash, error) {
	hash := ParseHash(tree)
	if _, err := s.entries(hash); err != nil || hash.IsZero() {
		return Hash{}, &RejectedError{fmt.Sprintf("the snapshot lacks its tree %.40q", tree)}
	}
	_, err := s.measure(hash, 0)
	return hash, err
}

// blamesPack reports whether git refused the pack itself, as opposed to failing for a fault of this machine, such as a full
// disk.
func (e *gitError) blamesPack() bool {
	return e.code > 0 && !strings.Contains(e.stderr, "unable to") && !strings.Contains(e.stderr, "failed to write")
}

// checkPack bounds what a pack unpacks to. A snapshot has only whole files and trees.
func checkPack(pack io.Reader, limit int64) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if count > maxObjects {
		return tooMany()
	}
	left := limit
	for ; err == nil && count > 0; count-- {
		var header *packfile.ObjectHeader
		if header, err = scanner.NextObjectHeader(); err != nil {
			break
		}
		isTree := header.Type == plumbing.TreeObject
		if !isTree && header.Type != plumbing.BlobObject {
			err = fmt.Errorf("it holds a %s", header.Type)
		} else if left -= header.Length; left < 0 || header.Length < 0 || isTree && header.Length > maxTreeSize {
			return tooLarge(limit)
		}
	}
	if err != nil {
		return &RejectedError{"the snapshot is not a valid pack: " + err.Error()}
	}
	return nil
}
