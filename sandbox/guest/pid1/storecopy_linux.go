package pid1

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/sandbox/guest"
)

// The guest writes a remote worktree's copy of the store here. Git reads the copy through the read-only StoreDir, since it
// would otherwise update the times of the packs, and so change the fingerprint.
const (
	copyObjects = guest.PersistentDir + "/objects"
	copyLFS     = guest.PersistentDir + "/lfs"
	copyPacks   = copyObjects + "/pack"
)

var storeCopyDirs = []string{copyObjects, copyLFS}

// maxPacks is the number of packs above which the small ones are merged.
const maxPacks = 16

func addPack(first bool, pack io.Reader) error {
	if first {
		if err := errors.Join(removeAll(copyObjects), removeAll(copyLFS)); err != nil {
			return err
		}
	}
	// Git needs a repository around the objects. It is made afresh, so that no command can have configured it.
	dir, err := os.MkdirTemp(guest.RunDir, "repo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	err = errors.Join(
		os.MkdirAll(copyPacks, 0o755), os.Symlink(copyObjects, dir+"/objects"), os.Mkdir(dir+"/refs", 0o755),
		os.WriteFile(dir+"/HEAD", []byte("ref: refs/heads/none\n"), 0o644),
		os.WriteFile(dir+"/config", []byte("[core]\n\tfsync = none\n"), 0o644))
	if err != nil {
		return err
	}
	g := git{workTree: dir, index: dir + "/index"}
	run := func(stdin io.Reader, stdout io.Writer, args ...string) error {
		return ignoreExitUpTo(g.run(stdin, stdout, append([]string{"--git-dir=" + dir}, args...)...), 0)
	}
	err = run(pack, nil, "index-pack", "--stdin", "--fix-thin")
	if failure, ok := errors.AsType[*gitError](err); ok && (failure.code < 0 || diskFault.MatchString(failure.stderr)) {
		const remedy = "give the engine more space, raise safety.disk and safety.memory, or use a shallow clone"
		return guest.UnfitError(fmt.Sprintf("the repository's history does not fit: %s: %s", remedy, err))
	} else if err != nil {
		return err
	}
	return mergePacks(run)
}

// mergePacks keeps the packs few. Each that stays is over twice the size of all
// smaller ones together, so an object is rewritten only a few times in all.
func mergePacks(run func(stdin io.Reader, stdout io.Writer, args ...string) error) error {
	packs, _ := filepath.Glob(copyPacks + "/*.pack") // Only a bad pattern fails.
	if len(packs) <= maxPacks {
		return nil
	}
	sizes := map[string]int64{}
	for _, path := range packs {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		sizes[path] = info.Size()
	}
	slices.SortFunc(packs, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	var ids, merged strings.Builder
	var small []string
	var total int64
	for _, path := range packs {
		if len(small) >= maxPacks/2 && sizes[path] > 2*total {
			break
		}
		name := strings.TrimSuffix(path, ".pack")
		small, total = append(small, name), total+sizes[path]
		var list strings.Builder
		index, err := os.ReadFile(name + ".idx")
		if err := cmp.Or(err, run(bytes.NewReader(index), &list, "show-index")); err != nil {
			return err
		}
		for line := range strings.Lines(list.String()) {
			ids.WriteString(strings.Fields(line)[1] + "\n") // "OFFSET ID (CHECKSUM)"
		}
	}
	err := run(strings.NewReader(ids.String()), &merged, "pack-objects", "-q", "--window=0", "--delta-base-offset", copyPacks+"/pack")
	for _, name := range small {
		if err == nil && !strings.HasSuffix(name, strings.TrimSpace(merged.String())) {
			err = errors.Join(os.Remove(name+".idx"), os.Remove(name+".pack"), os.RemoveAll(name+".rev"))
		}
	}
	return err
}

func addLFS(archive io.Reader) error {
	return extractTar(copyLFS, archive, func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
}
