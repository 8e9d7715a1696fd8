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

// The guest writes a remote worktree's copy of the store here. Git reads it at
// StoreDir, which is read-only, or it would touch the packs and so break the seal.
const (
	keptObjects = guest.KeptDir + "/objects"
	keptLFS     = guest.KeptDir + "/lfs"
	keptPacks   = keptObjects + "/pack"
)

var stockDirs = []string{keptObjects, keptLFS}

// maxPacks is the number of packs above which the small ones are merged.
const maxPacks = 16

func stock(afresh bool, pack io.Reader) error {
	if afresh {
		if err := errors.Join(removeAll(keptObjects), removeAll(keptLFS)); err != nil {
			return err
		}
	}
	// Of this repository, only its objects are where a command could have been.
	dir, err := os.MkdirTemp(guest.RunDir, "stock")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	err = errors.Join(os.MkdirAll(keptPacks, 0o755), os.Symlink(keptObjects, dir+"/objects"), os.Mkdir(dir+"/refs", 0o755),
		os.WriteFile(dir+"/HEAD", []byte("ref: refs/heads/none\n"), 0o644), os.WriteFile(dir+"/config", []byte("[core]\n\tfsync = none\n"), 0o644))
	if err != nil {
		return err
	}
	g := git{workTree: dir, index: dir + "/index"}
	run := func(stdin io.Reader, stdout io.Writer, args ...string) error {
		return unlessMild(g.run(stdin, stdout, append([]string{"--git-dir=" + dir}, args...)...), 0)
	}
	err = run(pack, nil, "index-pack", "--stdin", "--fix-thin")
	if failure, ok := errors.AsType[*gitError](err); ok && (failure.code < 0 || diskFault.MatchString(failure.stderr)) {
		return guest.UnfitError(fmt.Sprintf("the repository's history does not fit: give the engine more space, raise safety.disk and safety.memory, or use a shallow clone: %s", err))
	} else if err != nil {
		return err
	}
	return mergePacks(run)
}

// mergePacks keeps the packs few. Each that stays is over twice the size of all
// smaller ones together, so an object is rewritten only a few times in all.
func mergePacks(run func(stdin io.Reader, stdout io.Writer, args ...string) error) error {
	packs, _ := filepath.Glob(keptPacks + "/*.pack") // Only a bad pattern fails.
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
	err := run(strings.NewReader(ids.String()), &merged, "pack-objects", "-q", "--window=0", "--delta-base-offset", keptPacks+"/pack")
	for _, name := range small {
		if err == nil && !strings.HasSuffix(name, strings.TrimSpace(merged.String())) {
			err = errors.Join(os.Remove(name+".idx"), os.Remove(name+".pack"), os.RemoveAll(name+".rev"))
		}
	}
	return err
}

func stockLFS(archive io.Reader) error {
	return unpack(keptLFS, archive, func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
}
