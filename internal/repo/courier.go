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
	// maxBehind is how many commits a Courier brings, and maxParcel how many bytes.
	maxBehind, maxParcel = 2_000, 4 << 20
	// maxCarried is the size of the largest file or folder that a Courier reads.
	maxCarried = 8 << 20
)

// ErrTooFar is a copy of the store that a Courier cannot bring up to date. Nothing has been written, and WritePack can.
var ErrTooFar = errors.New("the copy lacks more than recent commits")

// Courier brings copies of the store up to date with recent commits. Every worker needs every commit of every other,
// and git would compress each again for each of them. A Courier packs a change once, as deltas, and keeps it.
// It is safe for concurrent use.
type Courier struct {
	store *Store

	mu      sync.Mutex
	packer  packer
	commits recent[Hash, keptCommit]
	changes recent[[2]Hash, []packEntry]
}

type keptCommit struct {
	Commit
	packed packEntry
	merge  bool
}

// NewCourier returns a Courier for this store.
func (s *Store) NewCourier() *Courier { return &Courier{store: s} }

// WritePack streams a thin pack of what the wanted commits and trees lead to, for a reader that has some whole.
// Its history ends at cuts.
func (c *Courier) WritePack(to io.Writer, wanted, has, cuts []Hash) error {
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

// parcel is a pack in the making.
type parcel struct {
	objects []packEntry
	size    int
	// known holds what the reader has or is about to get. Git refuses a pack that brings the base of one of its own deltas later.
	known map[Hash]bool
}

func (p *parcel) add(objects ...packEntry) error {
	for _, object := range objects {
		if !p.known[object.hash] {
			p.known[object.hash], p.known[object.base] = true, true
			p.objects, p.size = append(p.objects, object), p.size+len(object.data)
		}
	}
	if p.size > maxParcel {
		return ErrTooFar
	}
	return nil
}

func (c *Courier) gather(wanted, has, cuts []Hash) ([]packEntry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &parcel{known: map[Hash]bool{}}
	for _, hash := range has {
		p.known[hash] = true
	}
	// bases are whole trees of the reader's, from which a wanted one may differ little.
	var trees, bases []Hash
	for _, hash := range wanted {
		if _, err := c.commit(hash); err != nil {
			trees = append(trees, hash)
			continue
		}
		line, err := c.lineTo(hash, has, cuts)
		if err != nil {
			return nil, err
		}
		for i, commit := range line[1:] {
			if err := errors.Join(c.addChange(p, line[i].Tree, commit.Tree), p.add(commit.packed)); err != nil {
				return nil, err
			}
		}
		bases = append(bases, line[0].Tree, line[len(line)-1].Tree)
	}
	for _, hash := range has {
		if commit, err := c.commit(hash); err == nil && len(bases) == 0 {
			bases = append(bases, commit.Tree)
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

// lineTo lists the commits up to tip, from one that the reader has. That need not be one of has, which the
// merge queue may have dropped, so the histories of those are walked in step with that of tip.
func (c *Courier) lineTo(tip Hash, has, cuts []Hash) ([]keptCommit, error) {
	var line []keptCommit
	lined, held := map[Hash]bool{}, map[Hash]bool{}
	for range maxBehind {
		met := false
		if commit, err := c.commit(tip); err == nil && !lined[tip] {
			line, lined[tip], met = append(line, commit), true, held[tip]
			if !commit.merge {
				tip = commit.Parent
			}
		}
		var parents []Hash
		for _, hash := range has {
			if commit, err := c.commit(hash); err == nil && !held[hash] {
				if held[hash], met = true, met || lined[hash]; !slices.Contains(cuts, hash) {
					parents = append(parents, commit.Parent)
				}
			}
		}
		if has = parents; met {
			line = line[:1+slices.IndexFunc(line, func(commit keptCommit) bool { return held[commit.Hash] })]
			slices.Reverse(line)
			return line, nil
		} else if len(held) == 0 || len(has) == 0 && (tip.IsZero() || lined[tip]) {
			break
		}
	}
	return nil, ErrTooFar
}

func (c *Courier) commit(hash Hash) (keptCommit, error) {
	weigh := func(commit keptCommit) int { return overhead + len(commit.packed.data) }
	return c.commits.load(hash, maxParcel/4, weigh, func() (commit keptCommit, err error) {
		decoded, err := c.store.readCommit(hash)
		if err == nil {
			commit.Commit, commit.merge = commitOf(decoded), len(decoded.ParentHashes) > 1
			commit.packed, err = c.pack(plumbing.CommitObject, hash, Hash{})
		}
		return commit, err
	})
}

// nearest returns the one of some trees that differs from tree in the fewest files.
func (c *Courier) nearest(trees []Hash, tree Hash) Hash {
	if slices.Contains(trees, tree) {
		return tree
	}
	distance := func(from Hash) int {
		changes, _ := c.store.Diff(from, tree) // Packing the change reports it.
		return len(changes)
	}
	return slices.MinFunc(trees, func(a, b Hash) int { return distance(a) - distance(b) })
}

// addChange adds what one tree has, and another that the reader has lacks.
func (c *Courier) addChange(p *parcel, from, to Hash) error {
	weigh := func(objects []packEntry) (size int) {
		for _, object := range objects {
			size += overhead + len(object.data)
		}
		return overhead + size
	}
	objects, err := c.changes.load([2]Hash{from, to}, maxParcel/2, weigh, func() ([]packEntry, error) {
		change := &parcel{known: map[Hash]bool{}}
		err := c.packChange(change, Entry{filemode.Dir, from}, Entry{filemode.Dir, to})
		return change.objects, err
	})
	if err != nil {
		return err
	}
	return p.add(objects...)
}

func (c *Courier) packChange(p *parcel, old, now Entry) error {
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
func (c *Courier) pack(kind plumbing.ObjectType, hash, base Hash) (packEntry, error) {
	content, err := c.store.content(kind, hash, maxCarried+1)
	if err != nil || len(content) > maxCarried {
		return packEntry{}, errors.Join(ErrTooFar, err)
	}
	if !base.IsZero() && base != EmptyTree {
		if old, err := c.store.content(kind, base, maxCarried+1); err == nil && len(old) <= maxCarried {
			return c.packer.delta(hash, base, old, content), nil
		}
	}
	return c.packer.whole(kind, hash, content), nil
}
