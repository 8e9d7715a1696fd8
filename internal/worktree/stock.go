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
	"time"

	"ralph/internal/repo"
	"ralph/internal/statefile"
	"ralph/sandbox/guest"
)

const (
	stockName = "stock.json"
	// recentHistory is how many commits a worktree gets that dies with its container.
	recentHistory = 50
	// maxRecent is how many of the commits and trees that were sent are remembered.
	maxRecent  = 12
	stockGrace = 10 * time.Second
)

// stock describes a remote worktree's copy of the store. The zero stock is none.
type stock struct {
	// Seal is what the guest said of the copy when it last added to it.
	Seal string `json:"seal"`
	// Canary dies when the store drops objects, which must then leave the copy too.
	Canary repo.Hash `json:"canary"`
	// Recent lists the latest commits and trees that it has whole, newest first, and Modules such commits of submodules.
	Recent  []repo.Hash `json:"recent"`
	Modules []repo.Hash `json:"modules,omitempty"`
	// LFS is the latest tree whose LFS objects it has, less any that the store was Lacking.
	LFS     repo.Hash `json:"lfs"`
	Lacking bool      `json:"lacking,omitempty"`
	// cuts are where its history ends early.
	cuts []repo.Hash
}

func readStock(dir string) (s stock) {
	if data, err := os.ReadFile(filepath.Join(dir, stockName)); err != nil || json.Unmarshal(data, &s) != nil {
		return stock{}
	}
	if s.Lacking { // The user may have fetched them since.
		s.LFS, s.Lacking = repo.Hash{}, false
	}
	return s
}

// inspect looks at a remote worktree, and forgets a stock that is not as the guest left it.
func (b *Container) inspect(ctx context.Context) (found guest.Contents, err error) {
	err = b.do(ctx, func(ctx context.Context) (err error) {
		found, err = b.client.Inspect(ctx)
		return err
	})
	if err != nil {
		return found, err
	}
	if b.inspected = b.commands; found.Seal != b.w.stock.Seal {
		b.w.stock = stock{}
	}
	return found, nil
}

// supply gives a remote worktree the objects that a view needs, and that are
// what the store has. It sends only what is missing.
func (b *Container) supply(ctx context.Context, view View) error {
	w, store := b.w, b.pool.Store
	if !b.pool.engine.Remote {
		return nil
	}
	if b.inspected != b.commands {
		if _, err := b.inspect(ctx); err != nil {
			return err
		}
	}
	s, err := b.usableStock(view.Head)
	head, headErr := store.Commit(view.Head)
	if err := cmp.Or(err, headErr); err != nil {
		return err
	}
	// The guest compares the tree that it has with the one that is wanted.
	needed := slices.DeleteFunc([]repo.Hash{head.Hash, head.Tree, view.Tree, w.have}, func(hash repo.Hash) bool { return hash.IsZero() || hash == repo.EmptyTree })
	has := slices.Concat(s.Recent, s.Modules)
	s.Recent, s.Modules = newestFirst(needed, s.Recent), b.pool.modules()
	missing := without(slices.Concat(needed, s.Modules), has)
	if len(missing) == 0 && (!b.pool.Checkout.LFS || s.LFS == view.Tree) {
		w.stock = s
		return nil
	}
	w.stock = stock{} // Until all has arrived.
	// Breaking off costs the whole copy, and the merge queue often cancels, so a short transfer may end first.
	patient, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stockGrace, func() { cancel(context.Cause(ctx)) }) })()
	err = b.do(patient, func(ctx context.Context) (err error) {
		if len(missing) > 0 {
			s.Seal, err = b.client.Stock(ctx, s.Seal == "", func(to io.Writer) error { return b.pool.writePack(ctx, to, missing, has, s.cuts) })
		}
		if err == nil && b.pool.Checkout.LFS {
			err = b.supplyLFS(ctx, &s, view.Tree)
		}
		return err
	})
	if err != nil {
		return err
	}
	if w.stock = s; w.fleeting() {
		return nil
	}
	data, err := json.Marshal(s)
	return cmp.Or(err, statefile.Write(filepath.Join(w.dir, stockName), data))
}

// usableStock returns the worktree's stock or, if that is of no use, an empty one for a history that ends in head.
func (b *Container) usableStock(head repo.Hash) (s stock, err error) {
	p := b.pool
	if s = b.w.stock; s.Seal != "" && p.Store.Alive(s.Canary) {
		return s, nil
	}
	// The store may have dropped that tree too.
	s, b.w.have = stock{}, repo.Hash{}
	if s.Canary, err = p.liveCanary(); err == nil && b.w.fleeting() {
		s.cuts, err = p.Store.Cuts(head, recentHistory)
		s.cuts = append(s.cuts, p.modules()...)
	}
	return s, err
}

func (b *Container) supplyLFS(ctx context.Context, s *stock, tree repo.Hash) (err error) {
	start := lfsListing{tree: s.LFS, lacking: s.Lacking}
	if s.LFS.IsZero() {
		if start, err = b.pool.listLFS(tree, s.Canary); err != nil {
			return err
		}
	}
	ids, lacking, err := b.pool.Store.NewLFS(start.tree, tree)
	s.LFS, s.Lacking = tree, start.lacking || lacking
	if ids = union(start.ids, ids); err == nil && len(ids) > 0 {
		s.Seal, err = b.client.StockLFS(ctx, func(to io.Writer) error { return b.pool.Store.WriteLFS(to, ids) })
	}
	return err
}

// lfsListing has all the LFS objects of a tree, which is in the store for as long as the canary is.
type lfsListing struct {
	tree, canary repo.Hash
	ids          []string
	lacking      bool
}

// listLFS returns the listing that empty worktrees start from. Making it reads every file, so the first tree serves for all.
func (p *Pool) listLFS(tree, canary repo.Hash) (lfsListing, error) {
	p.listing.Lock()
	defer p.listing.Unlock()
	if !p.Store.Alive(p.lfs.canary) {
		ids, lacking, err := p.Store.NewLFS(repo.Hash{}, tree)
		if err != nil {
			return lfsListing{}, err
		}
		p.lfs = lfsListing{tree, canary, ids, lacking}
	}
	return p.lfs, nil
}

func (p *Pool) writePack(ctx context.Context, to io.Writer, wanted, has, cuts []repo.Hash) error {
	if err := p.courier.WritePack(to, wanted, has, cuts); !errors.Is(err, repo.ErrTooFar) {
		return err
	}
	select {
	case p.packing <- struct{}{}:
		defer func() { <-p.packing }()
		return p.Store.WritePack(ctx, to, wanted, has, cuts)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *Pool) liveCanary() (_ repo.Hash, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.Store.Alive(p.canary) {
		p.canary, err = p.Store.Canary()
	}
	return p.canary, err
}

func (p *Pool) modules() (commits []repo.Hash) {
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
