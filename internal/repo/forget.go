package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/statefile"
)

// staleMarker exists once the store may hold history that its latest import does not lead to.
const staleMarker = "stale"

// asideDir holds the work refs of a branch whose objects only the user's repository has.
func (s *Store) asideDir(branch string) string { return s.path("aside/" + url.QueryEscape(branch)) }

// Narrow leaves in the store only what a run on a branch needs, since its agents
// can read every object. That costs nothing unless the user has changed to
// another line of history. No other process may be using the store.
func (s *Store) Narrow(ctx context.Context, branch string, tip, base Hash) error {
	others := s.names("refs/imported")
	others = slices.DeleteFunc(others, func(name string) bool {
		commit := s.ref("refs/imported/" + name)
		return commit == base || s.Contains(ctx, tip, commit)
	})
	if _, err := os.Stat(s.path(staleMarker)); err == nil || len(others) > 0 {
		if err := s.forget(ctx, branch, tip, others); err != nil {
			return err
		}
	}
	for _, name := range s.names("aside/" + url.QueryEscape(branch)) {
		if err := s.bringBack(ctx, branch, name); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.asideDir(branch))
}

// bringBack returns a piece of work that forget has set aside to the store. Work whose ref the user has deleted since may be gone.
func (s *Store) bringBack(ctx context.Context, branch, name string) error {
	commit := s.ref("aside/" + url.QueryEscape(branch) + "/" + name)
	found, err := s.checkout.git.resolve(ctx, WorkRef(branch, name))
	if err != nil || !s.ref(ref("work", branch, name)).IsZero() {
		return err
	}
	if pack, openErr := os.Open(withheldPack(s.asideDir(branch), name)); openErr == nil {
		defer pack.Close()
		err = s.git.stream(ctx, pack, nil, "unpack-objects", "-q")
	} else if found[0] != commit {
		return nil
	}
	if err == nil {
		err = s.importFrom(ctx, s.checkout.GitDir, ref("work", branch, name), commit)
	}
	if err != nil {
		return err
	}
	return s.importAround(ctx, commit)
}

// withheldPack is the file, beside a branch's work refs, with the objects of work that the user's repository may not have.
func withheldPack(dir, name string) string { return filepath.Join(dir, ".pack-"+name) }

// setAside moves a branch's work refs out of the store's sight, and the objects of its withheld work with them.
func (s *Store) setAside(ctx context.Context, escaped string) error {
	dir := s.path("aside/" + escaped)
	for _, name := range s.names("refs/work/" + escaped) {
		work, err := s.Commit(s.ref("refs/work/" + escaped + "/" + name))
		if err != nil {
			return err
		}
		withheld, err := s.Withheld(ctx, work)
		if err == nil && withheld {
			var pack bytes.Buffer
			own := strings.NewReader(revisions([]Hash{work.Hash}, work.Parent))
			if err = s.git.stream(ctx, own, &pack, "pack-objects", "-q", "--revs", "--stdout"); err == nil {
				err = statefile.Write(withheldPack(dir, name), pack.Bytes())
			}
		}
		if err := cmp.Or(err, s.setRef("aside/"+escaped+"/"+name, work.Hash)); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.path("refs/work/" + escaped))
}

// forget drops every other branch, once the user's repository has all of it, and those imports.
func (s *Store) forget(ctx context.Context, branch string, tip Hash, imports []string) error {
	err := errors.Join(os.WriteFile(s.path(staleMarker), nil, 0o644), s.PublishAll(ctx), s.exportLFS())
	if err != nil {
		return err
	}
	for _, name := range s.names("refs/work") {
		if name != url.QueryEscape(branch) {
			err = errors.Join(err, s.setAside(ctx, name))
		}
	}
	for _, name := range imports {
		err = errors.Join(err, os.Remove(s.path("refs/imported/"+name)))
	}
	// A landed ref without its published one would be published again.
	for _, dir := range []string{"refs/landed", "refs/published", "refs/modules", "lfs-new", "lfs/objects"} {
		err = errors.Join(err, os.RemoveAll(s.path(dir)))
	}
	if err != nil {
		return err
	}
	err = errors.Join(s.dropUnreachable(ctx), s.importAround(ctx, tip))
	for _, name := range s.names(ref("work", branch)) {
		err = errors.Join(err, s.importAround(ctx, s.ref(ref("work", branch)+"/"+name)))
	}
	if err != nil {
		return err
	}
	return os.Remove(s.path(staleMarker))
}

// importAround copies a commit's submodules and LFS files from the checkout.
func (s *Store) importAround(ctx context.Context, hash Hash) error {
	commit, err := s.Commit(hash)
	if err != nil {
		return err
	}
	_, _, modulesErr := s.ImportModules(ctx, commit.Tree)
	_, _, lfsErr := s.ImportLFS(ctx, commit)
	return errors.Join(modulesErr, lfsErr)
}

// dropUnreachable leaves one pack, with what the refs lead to. `git repack` would fail on the old files that a partial clone lacks.
func (s *Store) dropUnreachable(ctx context.Context) error {
	defer s.reindex()
	id, err := s.git.run(ctx, "pack-objects", "-q", "--all", "--delta-base-offset", "--window=0", "--missing=allow-any", s.path("objects/pack/pack"))
	if err != nil {
		return err
	}
	// An index goes before its pack, and the folders that containers mount stay.
	for _, dir := range []string{"objects/info", "objects/pack", "objects"} {
		for _, name := range s.names(dir) {
			if name != "info" && name != "pack" && !strings.HasPrefix(name, "pack-"+id+".") {
				err = errors.Join(err, os.RemoveAll(s.path(dir+"/"+name)))
			}
		}
	}
	return err
}

// names lists a folder of the store, less temporary files. One that does not exist is empty.
func (s *Store) names(dir string) (names []string) {
	entries, _ := os.ReadDir(s.path(dir))
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names
}
