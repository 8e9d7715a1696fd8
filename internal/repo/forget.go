package repo

import (
	"context"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"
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
	// Work whose ref the user has deleted since may be gone.
	for _, name := range s.names("aside/" + url.QueryEscape(branch)) {
		commit := s.ref("aside/" + url.QueryEscape(branch) + "/" + name)
		if found, err := s.checkout.git.resolve(ctx, WorkRef(branch, name)); err != nil {
			return err
		} else if found[0] == commit && s.ref(ref("work", branch, name)).IsZero() {
			if err := s.importFrom(ctx, s.checkout.GitDir, ref("work", branch, name), commit); err != nil {
				return err
			}
			if err := s.importAround(ctx, commit); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(s.asideDir(branch))
}

// forget drops every other branch, once the user's repository has all of it, and those imports.
func (s *Store) forget(ctx context.Context, branch string, tip Hash, imports []string) error {
	err := errors.Join(os.WriteFile(s.path(staleMarker), nil, 0o644), s.PublishAll(ctx), s.exportLFS(), os.MkdirAll(s.path("aside"), 0o755))
	if err != nil {
		return err
	}
	for _, name := range s.names("refs/work") {
		if name != url.QueryEscape(branch) {
			err = errors.Join(err, os.RemoveAll(s.path("aside/"+name)), os.Rename(s.path("refs/work/"+name), s.path("aside/"+name)))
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
