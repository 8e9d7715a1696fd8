package repo

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

const (
	// maxCommits and maxPackSize bound one pack from a PackCache.
	maxCommits, maxPackSize = 2_000, 4 << 20
	// maxObjectSize is the size of the largest blob or tree that a PackCache reads.
	maxObjectSize = 8 << 20
)

// ErrTooFar means that a PackCache cannot make the pack. Nothing has been written: use Store.WritePack instead.
var ErrTooFar = errors.New("the copy lacks more than recent commits")

// PackCache makes the small packs that bring remote copies of the store up to date. Every worker needs every commit of every
// other, and git would compress each commit again for each of them. A PackCache encodes a change once, as deltas, and reuses
// it. It is safe for concurrent use.
type PackCache struct {
	store *Store

	mu      sync.Mutex
	packer  packer
	commits recentCache[Hash, packedCommit]
	changes recentCache[[2]Hash, []packEntry]
}

type packedCommit struct {
	info   Commit
	packed packEntry
	merge  bool
}

// NewPackCache returns an empty cache for this store.
func (s *Store) NewPackCache() *PackCache { return &PackCache{store: s} }

// WritePack streams a thin pack of the wanted commits and trees, with all that they refer to. has lists the commits and trees
// that the reader has complete, and cuts the commits at which the reader's history ends.
func (c *PackCache) WritePack(to io.Writer, wanted, has, cuts []Hash) error {
	for cut := range strings.FieldsSeq(string(c.store.Shallow())) {
		cuts = append(slices.Clip(cuts), ParseHash(cut))
	}
	objects, err := c.gather(wanted, has, cuts)
	if err != nil {
		// Git also knows what to do about an object that a partial clone lacks.
		return errors.Join(ErrTooFar, err)
	}
	return writePack(to, objects)
}

// packBuilder collects the objects of one pack.
type packBuilder struct {
	objects []packEntry
	size    int
	// known has the objects to leave out: those that the reader has or that are in the pack already. The bases of deltas count too,
	// as git refuses a thin pack in which a base comes after its delta.
	known map[Hash]bool
}

func (p *packBuilder) add(objects ...packEntry) error {
	for _, object := range objects {
		if !p.known[object.hash] {
			p.known[object.hash], p.known[object.base] = true, true
			p.objects, p.size = append(p.objects, object), p.size+len(object.data)
		}
	}
	if p.size > maxPackSize {
		return ErrTooFar
	}
	return nil
}

func (c *PackCache) gather(wanted, has, cuts []Hash) ([]packEntry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &packBuilder{known: map[Hash]bool{}}
	for _, hash := range has {
		p.known[hash] = true
	}
	// trees are the wanted objects that are not commits. bases are trees that the reader has, against which to encode those.
	var trees, bases []Hash
	for _, hash := range wanted {
		if _, err := c.commit(hash); err != nil {
			trees = append(trees, hash)
			continue
		}
		line, err := c.commitsUpTo(hash, has, cuts)
		if err != nil {
			return nil, err
		}
		for i, commit := range line[1:] {
			if err := errors.Join(c.addChange(p, line[i].info.Tree, commit.info.Tree), p.add(commit.packed)); err != nil {
				return nil, err
			}
		}
		bases = append(bases, line[0].info.Tree, line[len(line)-1].info.Tree)
	}
	for _, hash := range has {
		if commit, err := c.commit(hash); err == nil && len(bases) == 0 {
			bases = append(bases, commit.info.Tree)
		}
	}
	for _, tree := range trees {
		if len(bases) == 0 {
			return nil, ErrTooFar
		} else if err := c.addChange(p, c.nearest(bases, tree), tree); err != nil {
			return nil, err
		}
	}
	return p.objects, nil
}

// commitsUpTo lists the commits that lead to tip, oldest first. The first is one that the reader has. It may be an ancestor of
// those in has, which the merge queue can have dropped, so their histories are walked in step with that of tip until they meet.
func (c *PackCache) commitsUpTo(tip Hash, has, cuts []Hash) ([]packedCommit, error) {
	var line []packedCommit
	listed, held := map[Hash]bool{}, map[Hash]bool{}
	for range maxCommits {
		met := false
		if commit, err := c.commit(tip); err == nil && !listed[tip] {
			line, listed[tip], met = append(line, commit), true, held[tip]
			if !commit.merge {
				tip = commit.info.Parent
			}
		}
		var parents []Hash
		for _, hash := range has {
			if commit, err := c.commit(hash); err == nil && !held[hash] {
				if held[hash], met = true, met || listed[hash]; !slices.Contains(cuts, hash) {
					parents = append(parents, commit.info.Parent)
				}
			}
		}
		if has = parents; met {
			line = line[:1+slices.IndexFunc(line, func(commit packedCommit) bool { return held[commit.info.Hash] })]
			slices.Reverse(line)
			return line, nil
		} else if len(held) == 0 || len(has) == 0 && (tip.IsZero() || listed[tip]) {
			break
		}
	}
	return nil, ErrTooFar
}

func (c *PackCache) commit(hash Hash) (packedCommit, error) {
	weigh := func(commit packedCommit) int { return entryOverhead + len(commit.packed.data) }
	return c.commits.load(hash, maxPackSize/4, weigh, func() (commit packedCommit, err error) {
		decoded, err := c.store.readCommit(hash)
		if err == nil {
			commit.info, commit.merge = commitOf(decoded), len(decoded.ParentHashes) > 1
			commit.packed, err = c.pack(plumbing.CommitObject, hash, Hash{})
		}
		return commit, err
	})
}

// nearest returns the one of some trees that differs from tree in the fewest files.
func (c *PackCache) nearest(trees []Hash, tree Hash) Hash {
	if slices.Contains(trees, tree) {
		return tree
	}
	distance := func(from Hash) int {
		changes, _ := c.store.Diff(from, tree) // addChange meets the same error.
		return len(changes)
	}
	return slices.MinFunc(trees, func(a, b Hash) int { return distance(a) - distance(b) })
}

// addChange adds the objects that turn the tree from, which the reader has, into the tree to.
func (c *PackCache) addChange(p *packBuilder, from, to Hash) error {
	weigh := func(objects []packEntry) (size int) {
		for _, object := range objects {
			size += entryOverhead + len(object.data)
		}
		return entryOverhead + size
	}
	objects, err := c.changes.load([2]Hash{from, to}, maxPackSize/2, weigh, func() ([]packEntry, error) {
		change := &packBuilder{known: map[Hash]bool{}}
		err := c.packChange(change, Entry{filemode.Dir, from}, Entry{filemode.Dir, to})
		return change.objects, err
	})
	if err != nil {
		return err
	}
	return p.add(objects...)
}

func (c *PackCache) packChange(p *packBuilder, old, now Entry) error {
	if now.Hash == old.Hash || now.Hash.IsZero() || now.Hash == EmptyTree || now.Mode == filemode.Submodule {
		return nil
	}
	kind, base := plumbing.BlobObject, Hash{}
	if now.Mode == filemode.Dir {
		kind, base = plumbing.TreeObject, old.subtree()
		inner, err := c.store.differences(base, now.Hash)
		if err != nil {
			return err
		}
		for _, change := range inner {
			if err := c.packChange(p, change.Old, change.New); err != nil {
				return err
			}
		}
	} else if old.Mode.IsFile() {
		base = old.Hash
	}
	object, err := c.pack(kind, now.Hash, base)
	if err != nil {
		return err
	}
	return p.add(object)
}

// pack packs an object, as a delta unless base is zero.
func (c *PackCache) pack(kind plumbing.ObjectType, hash, base Hash) (packEntry, error) {
	content, err := c.store.content(kind, hash, maxObjectSize+1)
	if err != nil || len(content) > maxObjectSize {
		return packEntry{}, errors.Join(ErrTooFar, err)
	}
	if !base.IsZero() && base != EmptyTree {
		if old, err := c.store.content(kind, base, maxObjectSize+1); err == nil && len(old) <= maxObjectSize {
			return c.packer.delta(hash, base, old, content), nil
		}
	}
	return c.packer.whole(kind, hash, content), nil
}
