package index

import (
	"crypto/sha1"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Trees are the git trees that an index makes.
type Trees struct {
	Root plumbing.Hash
	// Changed has the content of the trees that lead to the paths asked for.
	Changed map[plumbing.Hash][]byte
	// cache is the index's extension that spares git from reading every tree.
	cache []byte
}

// Trees hashes every folder, and keeps the content of those that are above one of the sorted paths.
func (x Index) Trees(paths []string) Trees {
	b := treeBuilder{paths: paths, changed: map[plumbing.Hash][]byte{}}
	root, cache := b.folder(x, "", nil)
	return Trees{Root: root, Changed: b.changed, cache: cache}
}

type treeBuilder struct {
	paths   []string
	changed map[plumbing.Hash][]byte
	// open holds the content of each folder that is being hashed, outer ones first.
	open []byte
}

func (b *treeBuilder) folder(x Index, prefix string, name []byte) (hash plumbing.Hash, cache []byte) {
	start, files, folders := len(b.open), len(x), 0
	for len(x) > 0 {
		mode, hash := x[0].mode(), x[0].hash()
		name, inside, rest := x.next(len(prefix))
		if x = rest; inside != nil {
			var below []byte
			hash, below = b.folder(inside, prefix+string(name)+"/", name)
			mode, cache, folders = filemode.Dir, append(cache, below...), folders+1
		}
		b.open = append(strconv.AppendUint(b.open, uint64(mode), 8), ' ')
		b.open = append(append(append(b.open, name...), 0), hash[:]...)
	}
	content := b.open[start:]
	b.open = b.open[:start]
	// This is plain SHA-1, which is ten times as fast as the kind that detects collisions. The host hashes these again with that.
	sum := sha1.New()
	fmt.Fprintf(sum, "tree %d\x00", len(content))
	sum.Write(content)
	sum.Sum(hash[:0])
	if at, _ := slices.BinarySearch(b.paths, prefix); at < len(b.paths) && strings.HasPrefix(b.paths[at], prefix) {
		b.changed[hash] = slices.Clone(content)
	}
	return hash, slices.Concat(fmt.Appendf(nil, "%s\x00%d %d\n", name, files, folders), hash[:], cache)
}
