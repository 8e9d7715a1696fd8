package repo

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrMissing is the error for an object that the store does not have.
var ErrMissing = plumbing.ErrObjectNotFound

// NewPruneMarker writes an object by which PrunedSince can tell whether Narrow or Compact has removed objects. Nothing refers
// to it and it is dated long ago, so whatever prunes the store removes it too.
func (s *Store) NewPruneMarker() (Hash, error) {
	marker, err := s.write(blob(rand.Text()))
	if err != nil {
		return Hash{}, err
	}
	longAgo := time.Unix(1e9, 0)
	return marker, os.Chtimes(s.loosePath(marker), longAgo, longAgo)
}

// PrunedSince reports whether the store may have lost objects since it wrote the marker. It is true for the zero hash.
func (s *Store) PrunedSince(marker Hash) bool {
	_, err := os.Stat(s.loosePath(marker))
	return err != nil
}

func (s *Store) loosePath(hash Hash) string {
	name := hash.String()
	return s.path("objects/" + name[:2] + "/" + name[2:])
}

// ShallowCuts returns the commits at which to cut a history so that only the count commits nearest to head stay.
func (s *Store) ShallowCuts(head Hash, count int) (cuts []Hash, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shallow := string(s.Shallow())
	for kept, i := []Hash{head}, 0; i < len(kept); i++ {
		if strings.Contains(shallow, kept[i].String()) {
			continue
		}
		commit, err := object.GetCommit(s.objects, kept[i])
		if err != nil {
			return nil, fmt.Errorf("reading the commit %s: %w", kept[i], err)
		}
		parents := slices.DeleteFunc(commit.ParentHashes, func(parent Hash) bool { return slices.Contains(kept, parent) })
		if len(kept)+len(parents) > count {
			cuts = append(cuts, kept[i])
		} else {
			kept = append(kept, parents...)
		}
	}
	return cuts, nil
}

// WritePack has git stream a pack of the wanted commits and trees, with all that they refer to. has lists the commits and trees
// that the reader has complete, and cuts the commits at which the reader's history ends.
func (s *Store) WritePack(ctx context.Context, to io.Writer, wanted, has, cuts []Hash) error {
	var request strings.Builder
	for _, cut := range cuts {
		fmt.Fprintf(&request, "--shallow %s\n", cut)
	}
	request.WriteString(revisions(wanted, has...))
	// A partial clone may lack old files.
	return s.git.stream(ctx, strings.NewReader(request.String()), to,
		"pack-objects", "-q", "--stdout", "--revs", "--delta-base-offset", "--window=0", "--compression=1", "--missing=allow-any")
}

var lfsPointer = regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`)

// ChangedLFS lists the LFS objects of the files that differ between two trees, as the second has them. It leaves out those that
// the store lacks, and reports whether there are any such.
func (s *Store) ChangedLFS(from, to Hash) (ids []string, lacking bool, err error) {
	const maxPointer = 1024
	changes, err := s.Diff(from, to)
	for _, change := range changes {
		if !change.New.Mode.IsFile() {
			continue
		}
		// An unreadable file fails the checkout later, with git's own message.
		content, _ := s.Read(change.New.Hash, maxPointer)
		if found := lfsPointer.FindSubmatch(content); found == nil {
			continue
		} else if _, err := os.Stat(lfsPath(s.LFSDir(), string(found[1]))); err == nil {
			ids = append(ids, string(found[1]))
		} else {
			lacking = true
		}
	}
	return ids, lacking, err
}

// WriteLFS streams a tar archive of LFS objects, each at its path below LFSDir.
func (s *Store) WriteLFS(to io.Writer, ids []string) error {
	archive := tar.NewWriter(to)
	for _, id := range ids {
		file, err := os.Open(lfsPath(s.LFSDir(), id))
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: lfsPath("", id), Mode: 0o444, Size: info.Size()})
		}
		if err == nil {
			_, err = io.Copy(archive, file)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}
