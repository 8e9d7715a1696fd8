package repo

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// lfsFilter is the one filter that sandboxes run.
const lfsFilter = "lfs"

// FilteredPath is a path that git would store through a clean filter, such as git-crypt's.
type FilteredPath struct{ Path, Filter string }

// Filtered lists the files that differ between two trees and have a filter other than LFS. No sandbox runs such a filter, so
// committing them would store the plain text that the filter is meant to hide. The attributes of both trees and of the run's
// base commit all count, so that a change cannot get past by removing the attribute.
func (s *Store) Filtered(ctx context.Context, from, to Hash) ([]FilteredPath, error) {
	changes, err := s.Diff(from, to)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	trees := []Hash{from, to}
	if base, err := s.Commit(s.ref(ref("imported", "base"))); err == nil {
		trees = append(trees, base.Tree)
	}
	var found []FilteredPath
	checked := map[string]bool{}
	for _, tree := range trees {
		files, filters, err := s.attributeFiles(tree, paths)
		if err != nil {
			return nil, err
		}
		// The user's own attributes can name a filter too, so git is asked whenever their configuration defines one.
		if checked[files] || !filters && len(s.checkout.filterDrivers(ctx)) == 0 {
			continue
		}
		checked[files] = true
		filtered, err := s.filtersUnder(ctx, files, paths)
		if err != nil {
			return nil, err
		}
		found = append(found, filtered...)
	}
	found = slices.DeleteFunc(found, func(f FilteredPath) bool { return f.Filter == lfsFilter })
	slices.SortStableFunc(found, func(a, b FilteredPath) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(found, func(a, b FilteredPath) bool { return a.Path == b.Path }), nil
}

var filterAttribute = regexp.MustCompile(`filter=\S*`)

// attributeFiles lists a tree's .gitattributes files that bear on some paths, as input for `git update-index
// --index-info`. It also reports whether they may name a filter other than LFS.
func (s *Store) attributeFiles(tree Hash, paths []string) (files string, filters bool, err error) {
	dirs := map[string]bool{".": true}
	for _, name := range paths {
		for dir := path.Dir(name); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	var list strings.Builder
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		name := path.Join(dir, ".gitattributes")
		entry, err := s.Lookup(tree, name)
		if err != nil {
			return "", false, err
		} else if !entry.Mode.IsFile() || entry.Mode == filemode.Symlink {
			continue
		}
		fmt.Fprintf(&list, "100644 %s\t%s\x00", entry.Hash, name)
		text, err := fs.ReadFile(s.FS(tree), name)
		filters = filters || err != nil || slices.ContainsFunc(filterAttribute.FindAllString(string(text), -1), func(match string) bool {
			return match != "filter="+lfsFilter
		})
	}
	return list.String(), filters, nil
}

// filtersUnder asks git for the filters of some paths, given those attribute files and the user's own.
func (s *Store) filtersUnder(ctx context.Context, files string, paths []string) ([]FilteredPath, error) {
	dir, err := os.MkdirTemp(s.dir, ".new")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	g := s.withStore().with("GIT_INDEX_FILE="+filepath.Join(dir, "index")).setting("core.splitIndex=false", "core.sparseCheckout=false")
	if _, err := g.feed(ctx, files, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	return filtersOf(ctx, g, paths, "--cached")
}

func filtersOf(ctx context.Context, g git, paths []string, options ...string) (filtered []FilteredPath, err error) {
	args := slices.Concat([]string{"check-attr", "-z", "--stdin"}, options, []string{"filter"})
	out, err := g.feed(ctx, strings.Join(paths, "\x00"), args...)
	// Each answer is the path, the attribute and its value.
	for answer := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(answer) == 3 && !slices.Contains([]string{"unspecified", "unset", "set", ""}, answer[2]) {
			filtered = append(filtered, FilteredPath{answer[0], answer[2]})
		}
	}
	return filtered, err
}

// filterDrivers lists the filters other than LFS that the user's configuration defines.
func (c *Checkout) filterDrivers(ctx context.Context) []string {
	c.driversOnce.Do(func() {
		// Git fails if there is none.
		keys, _ := c.git.run(context.WithoutCancel(ctx), "config", "--name-only", "--get-regexp", `^filter\..+\.(clean|process)$`)
		for key := range strings.Lines(keys) {
			if name := key[len("filter."):strings.LastIndex(key, ".")]; name != lfsFilter {
				c.drivers = append(c.drivers, name)
			}
		}
	})
	return c.drivers
}

// status is `git status`, kept from running a clean filter on the files that look changed.
func (c *Checkout) status(ctx context.Context, args ...string) (string, error) {
	g := c.git
	for _, name := range c.filterDrivers(ctx) {
		g = g.setting("filter."+name+".clean=", "filter."+name+".process=", "filter."+name+".required=false")
	}
	return g.run(ctx, append([]string{"status", "--porcelain", "-z", "--no-renames"}, args...)...)
}

// WithUserFile returns tree with new content for one of the user's own tracked files, stored as `git add` would
// store it. That runs the file's clean filter, so the content must not come from an agent.
func (s *Store) WithUserFile(ctx context.Context, tree Hash, file File, content []byte) (Hash, error) {
	if file.Filter == "" {
		if file.Converted {
			content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
		}
		return s.WithFile(tree, file.Path, content)
	}
	// Unless a filter is required, git stores the plain text when that is missing or fails.
	g := s.checkout.git.with("GIT_OBJECT_DIRECTORY=" + s.ObjectsDir()).setting("filter." + file.Filter + ".required=true")
	hash, err := g.feed(ctx, string(content), "hash-object", "-w", "--stdin", "--path", file.Path)
	if err != nil {
		return Hash{}, fmt.Errorf("%s has the git filter %s, which does not work here: set it up, or unlock the repository. %w",
			file.Path, file.Filter, err)
	}
	return s.withBlob(tree, file.Path, ParseHash(hash))
}

// NamesFilter reports whether the .gitattributes at the top of a tree names a filter other than LFS.
func (s *Store) NamesFilter(tree Hash) bool {
	_, filters, _ := s.attributeFiles(tree, nil)
	return filters
}
