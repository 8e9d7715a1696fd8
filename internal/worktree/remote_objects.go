package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ralph/internal/repo"
	"ralph/internal/statefile"
	"ralph/sandbox/guest"
)

const (
	storeCopyName = "stock.json"
	// recentHistory is how many commits of history an ephemeral worktree gets.
	recentHistory = 50
	// maxRecent bounds storeCopy.Recent.
	maxRecent = 12
	// transferGrace is how long a transfer may go on after its context has ended.
	transferGrace = 10 * time.Second
	// maxPackProcesses bounds the git processes that write packs at one time, and so their memory.
	maxPackProcesses = 8
)

// storeCopy describes the part of the store that a volume has. The zero value means that it has nothing.
type storeCopy struct {
	// Fingerprint is what the guest reported after it last added to the copy. A different one means that a command altered it.
	Fingerprint string `json:"seal"`
	// PruneMarker tells whether the store has removed objects since. Agents must not read those, so the copy is then made anew.
	PruneMarker repo.Hash `json:"canary"`
	// Recent lists the latest commits and trees that the copy has complete, newest first. Modules lists those of submodules.
	Recent  []repo.Hash `json:"recent"`
	Modules []repo.Hash `json:"modules,omitempty"`
	// LFS is the latest tree whose LFS objects were sent. Lacking is set if the store did not have them all.
	LFS     repo.Hash `json:"lfs"`
	Lacking bool      `json:"lacking,omitempty"`
	// cuts are the commits at which the copy's history is cut.
	cuts []repo.Hash
}

func readStoreCopy(dir string) (s storeCopy) {
	if data, err := os.ReadFile(filepath.Join(dir, storeCopyName)); err != nil || json.Unmarshal(data, &s) != nil {
		return storeCopy{}
	}
	if s.Lacking { // The user may have fetched the missing LFS objects since.
		s.LFS, s.Lacking = repo.Hash{}, false
	}
	return s
}

// inspect asks the guest about the volume, and forgets the copy of the store if that was altered.
func (r *remote) inspect(ctx context.Context, c *Container) (found guest.VolumeInfo, err error) {
	err = c.call(ctx, func(ctx context.Context) (err error) {
		found, err = c.client.Inspect(ctx)
		return err
	})
	if err != nil {
		return found, err
	}
	if r.inspected = c.commands; found.Fingerprint != r.copied.Fingerprint {
		r.copied = storeCopy{}
	}
	return found, nil
}

// provideObjects sends only what the volume lacks.
func (r *remote) provideObjects(ctx context.Context, c *Container, view View) (cuts []repo.Hash, err error) {
	p := r.w.pool
	if r.inspected != c.commands {
		if _, err := r.inspect(ctx, c); err != nil {
			return nil, err
		}
	}
	s, err := r.usableCopy(view.Head)
	head, headErr := p.Store.Commit(view.Head)
	if err := cmp.Or(err, headErr); err != nil {
		return nil, err
	}
	// The tree that the workspace holds is needed too, as the guest compares it with the wanted one.
	needed := without([]repo.Hash{head.Hash, head.Tree, view.Tree, r.w.tree}, []repo.Hash{{}, repo.EmptyTree})
	has := slices.Concat(s.Recent, s.Modules)
	s.Recent, s.Modules = newestFirst(needed, s.Recent), p.moduleCommits()
	missing := without(slices.Concat(needed, s.Modules), has)
	if len(missing) == 0 && (!p.Checkout.LFS || s.LFS == view.Tree) {
		r.copied = s
		return s.cuts, nil
	}
	r.copied = storeCopy{} // The copy is in an unknown state until all has arrived.
	// An interrupted transfer costs the whole copy, and the merge queue often cancels, so a short one may finish first.
	transfer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(transferGrace, func() { cancel(context.Cause(ctx)) }) })()
	err = c.call(transfer, func(ctx context.Context) (err error) {
		if len(missing) > 0 {
			pack := func(to io.Writer) error { return r.source.writePack(ctx, to, missing, has, s.cuts) }
			s.Fingerprint, err = c.client.AddPack(ctx, s.Fingerprint == "", pack)
		}
		if err == nil && p.Checkout.LFS {
			err = r.source.sendLFS(ctx, c.client, &s, view.Tree)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if r.copied = s; r.ephemeral() {
		return s.cuts, nil
	}
	data, err := json.Marshal(s)
	return s.cuts, cmp.Or(err, statefile.Write(filepath.Join(r.w.dir, storeCopyName), data))
}

// usableCopy returns the volume's copy of the store or, if that must be made anew, an empty one for the history of head.
func (r *remote) usableCopy(head repo.Hash) (s storeCopy, err error) {
	p := r.w.pool
	if r.copied.Fingerprint != "" && !p.Store.PrunedSince(r.copied.PruneMarker) {
		return r.copied, nil
	}
	r.w.tree = repo.Hash{} // The store may have pruned that tree too.
	if s.PruneMarker, err = r.source.pruneMarker(); err == nil && r.ephemeral() {
		s.cuts, err = p.Store.ShallowCuts(head, recentHistory)
		s.cuts = append(s.cuts, p.moduleCommits()...)
	}
	return s, err
}

// objectSource reads from the store for all the remote worktrees of a pool, and does the work that they share only once.
// It is safe for concurrent use.
type objectSource struct {
	store *repo.Store
	packs *repo.PackCache
	// packing is a semaphore of maxPackProcesses.
	packing chan struct{}

	markerMu sync.Mutex
	marker   repo.Hash

	lfsMu sync.Mutex
	lfs   lfsListing
}

// lfsListing has all the LFS objects of a tree. It is valid until the store is next pruned.
type lfsListing struct {
	tree, pruneMarker repo.Hash
	ids               []string
	lacking           bool
}

func newObjectSource(store *repo.Store) *objectSource {
	return &objectSource{store: store, packs: store.NewPackCache(), packing: make(chan struct{}, maxPackProcesses)}
}

// writePack takes a small pack from the cache, and has git write any other.
func (o *objectSource) writePack(ctx context.Context, to io.Writer, wanted, has, cuts []repo.Hash) error {
	if err := o.packs.WritePack(to, wanted, has, cuts); !errors.Is(err, repo.ErrTooFar) {
		return err
	}
	select {
	case o.packing <- struct{}{}:
		defer func() { <-o.packing }()
		return o.store.WritePack(ctx, to, wanted, has, cuts)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// pruneMarker returns the marker for a new copy of the store.
func (o *objectSource) pruneMarker() (_ repo.Hash, err error) {
	o.markerMu.Lock()
	defer o.markerMu.Unlock()
	if o.store.PrunedSince(o.marker) {
		o.marker, err = o.store.NewPruneMarker()
	}
	return o.marker, err
}

// sendLFS sends the LFS objects of a tree that a copy lacks, and updates s.
func (o *objectSource) sendLFS(ctx context.Context, client *guest.Client, s *storeCopy, tree repo.Hash) (err error) {
	start := lfsListing{tree: s.LFS, lacking: s.Lacking}
	if s.LFS.IsZero() {
		if start, err = o.listLFS(tree, s.PruneMarker); err != nil {
			return err
		}
	}
	ids, lacking, err := o.store.ChangedLFS(start.tree, tree)
	s.LFS, s.Lacking = tree, start.lacking || lacking
	if ids = union(start.ids, ids); err == nil && len(ids) > 0 {
		s.Fingerprint, err = client.AddLFS(ctx, func(to io.Writer) error { return o.store.WriteLFS(to, ids) })
	}
	return err
}

// listLFS returns the listing that an empty copy starts from. Making one reads every file, so it is made only for the
// first tree that is asked for, and sendLFS adds the difference to any other.
func (o *objectSource) listLFS(tree, marker repo.Hash) (lfsListing, error) {
	o.lfsMu.Lock()
	defer o.lfsMu.Unlock()
	if o.store.PrunedSince(o.lfs.pruneMarker) {
		ids, lacking, err := o.store.ChangedLFS(repo.Hash{}, tree)
		if err != nil {
			return lfsListing{}, err
		}
		o.lfs = lfsListing{tree, marker, ids, lacking}
	}
	return o.lfs, nil
}

func (p *Pool) moduleCommits() (commits []repo.Hash) {
	for _, module := range p.Checkout.Modules {
		commits = append(commits, repo.ParseHash(module.Commit))
	}
	return commits
}

func newestFirst(newer, older []repo.Hash) (all []repo.Hash) {
	for _, hash := range slices.Concat(newer, older) {
		if len(all) < maxRecent && !slices.Contains(all, hash) {
			all = append(all, hash)
		}
	}
	return all
}

func without(hashes, others []repo.Hash) []repo.Hash {
	return slices.DeleteFunc(hashes, func(hash repo.Hash) bool { return slices.Contains(others, hash) })
}
