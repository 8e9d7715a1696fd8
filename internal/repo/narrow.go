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

// asideDir holds the work refs of a branch while the store serves another. The user's repository has their objects meanwhile.
func (s *Store) asideDir(branch string) string { return s.path("aside/" + url.QueryEscape(branch)) }

// Narrow removes from the store whatever a run on this branch does not need, since its agents can read every object. It does
// real work only after the user has changed to another line of history. No other process may be using the store.
func (s *Store) Narrow(ctx context.Context, branch string, tip, base Hash) error {
	others := s.names("refs/imported")
	others = slices.DeleteFunc(others, func(name string) bool {
		commit := s.ref("refs/imported/" + name)
		return commit == base || s.Contains(ctx, tip, commit)
	})
	if _, err := os.Stat(s.path(staleMarker)); err == nil || len(others) > 0 {
		if err := s.dropOtherBranches(ctx, branch, tip, others); err != nil {
			return err
		}
	}
	for _, name := range s.names("aside/" + url.QueryEscape(branch)) {
		if err := s.restoreWork(ctx, branch, name); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.asideDir(branch))
}

// restoreWork undoes setAside for one piece of work. It skips work whose ref the user has deleted since, as its objects may be
// gone.
func (s *Store) restoreWork(ctx context.Context, branch, name string) error {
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
	return s.importModulesAndLFS(ctx, commit)
}

// withheldPack is the file, beside a branch's work refs, with the objects of work that the user's repository may not have.
func withheldPack(dir, name string) string { return filepath.Join(dir, ".pack-"+name) }

// setAside moves a branch's work refs out of refs/, so that their objects can be pruned. Withheld work has no copy in the
// user's repository, so its objects are saved in a pack beside the ref.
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

// dropOtherBranches publishes everything to the user's repository, then removes the other branches and the named imports.
func (s *Store) dropOtherBranches(ctx context.Context, branch string, tip Hash, imports []string) error {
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
	// The landed refs go before the published ones: after a crash in between, a landed ref alone would be published again.
	for _, dir := range []string{"refs/landed", "refs/published", "refs/modules", unexportedLFS, "lfs/objects"} {
		err = errors.Join(err, os.RemoveAll(s.path(dir)))
	}
	if err != nil {
		return err
	}
	err = errors.Join(s.dropUnreachable(ctx), s.importModulesAndLFS(ctx, tip))
	for _, name := range s.names(ref("work", branch)) {
		err = errors.Join(err, s.importModulesAndLFS(ctx, s.ref(ref("work", branch)+"/"+name)))
	}
	if err != nil {
		return err
	}
	return os.Remove(s.path(staleMarker))
}

// importModulesAndLFS copies a commit's submodules and LFS files from the checkout.
func (s *Store) importModulesAndLFS(ctx context.Context, hash Hash) error {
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
	prefix := s.path("objects/pack/pack")
	id, err := s.git.run(ctx, "pack-objects", "-q", "--all", "--delta-base-offset", "--window=0", "--missing=allow-any", prefix)
	if err != nil {
		return err
	}
	// In this order a pack's index is removed before the pack. The folders themselves stay, as containers mount them.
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
