package app

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/prompting"
	"ralph/orchestrator/stop"
	"ralph/policy"
	"ralph/sandbox/guest"
)

// Scratch is a worktree for a command that is not a run, and keeps no change. It has a store of its own, so its
// agents read no history but that of its commit, and the agents of a run that is under way read none of that.
type Scratch struct {
	runtime   *Runtime
	journal   *journal.Journal
	sandboxes orchestrator.Sandboxes
	worktree  *worktree.Worktree
	head      repo.Commit
	// detached is set if it has nothing of the project.
	detached bool
	// cleanUp has what Close does, last first.
	cleanUp []func() error
}

// scratchOptions says what a Scratch shows.
type scratchOptions struct {
	journal *journal.Journal
	// head is a commit of the checkout, or zero for an empty one.
	head   repo.Hash
	branch string
	author repo.Identity
	// detached gives it a folder of its own, with none of the project's caches.
	detached bool
}

// openScratch returns a Scratch that no other process has. Its dependencies are not installed yet.
func (rt *Runtime) openScratch(ctx context.Context, o scratchOptions) (_ *Scratch, err error) {
	p := rt.project
	name, lock, err := p.lockScratch()
	if err != nil {
		return nil, err
	}
	s := &Scratch{runtime: rt, journal: o.journal, detached: o.detached}
	// A lock file that stays behind holds no lock.
	s.cleanUp = append(s.cleanUp, func() error { _ = lock.Release(); return nil })
	defer func() {
		if err != nil {
			s.Close(&err)
		}
	}()
	dir := p.cacheDir
	if o.detached {
		dir = filepath.Join(dir, "blind-"+name)
		s.cleanUp = append(s.cleanUp, func() error { _ = worktree.Remove(dir); return nil }) // Its next use removes it too.
		if err := worktree.Remove(dir); err != nil {
			return nil, err
		}
	}
	// The store is in the worktree's folder, so that it goes whenever that does.
	storeDir := filepath.Join(dir, "worktrees", name, "store.git")
	store := repo.NewStore(storeDir, p.Checkout)
	if s.head, err = fetch(ctx, store, "tip", o.head, o.author); err == nil {
		err = store.Narrow(ctx, o.branch, s.head.Hash, s.head.Hash)
	}
	// It holds nothing but a copy, so one that is damaged or cannot be narrowed is made anew.
	if err != nil && ctx.Err() == nil && store.Remove() == nil {
		store = repo.NewStore(storeDir, p.Checkout)
		s.head, err = fetch(ctx, store, "tip", o.head, o.author)
	}
	if err != nil {
		return nil, err
	}
	if s.sandboxes, err = rt.openSandboxes(ctx, sandboxOptions{
		journal: o.journal, store: store, dir: dir, disposable: o.detached || p.temporary(), owner: p.id + "-" + name,
		branch: o.branch, author: o.author, tip: s.head, base: s.head,
	}); err != nil {
		return nil, err
	}
	s.worktree, s.cleanUp = s.sandboxes.Pool.Worktree(name), append(s.cleanUp, s.sandboxes.Pool.Close)
	return s, nil
}

// OpenScratch returns a Scratch on the user's HEAD, with its dependencies installed.
func (p *Project) OpenScratch(ctx context.Context, cfg *config.Config, withAgent bool, view View) (*Scratch, error) {
	rt, err := p.openRuntime(ctx, runtimeOptions{config: cfg, withAgent: withAgent, view: view})
	if err != nil {
		return nil, err
	}
	j := journalFor(view)
	j.Redact = rt.gateway.Redact
	s, err := rt.openScratch(ctx, scratchOptions{
		journal: j, head: p.Checkout.Head, branch: cmp.Or(p.Checkout.Branch, "detached"), author: p.Checkout.Settings(ctx).Author,
	})
	if err != nil {
		rt.close()
		return nil, err
	}
	s.cleanUp = slices.Insert(s.cleanUp, 0, func() error { rt.close(); return nil })
	err = s.sandboxes.Seed(ctx, s.head)
	if _, failed := errors.AsType[*worktree.SetupError](err); failed {
		j.Warn("%s", err) // These commands are how a user finds out why setup fails.
		s.sandboxes.Pool.SkipSetup()
	} else if err != nil {
		s.Close(&err)
		return nil, err
	}
	return s, nil
}

// Close removes the containers. It sets *err to a failure, unless that holds an error already.
func (s *Scratch) Close(err *error) {
	for _, step := range slices.Backward(s.cleanUp) {
		*err = cmp.Or(*err, step())
	}
}

// Exec runs a command as an agent would be run. failure is set if it did not start, or was ended by a limit.
func (s *Scratch) Exec(ctx context.Context, args []string, streams guest.IO) (code int, failure string, err error) {
	noteLeftOut(s.journal, s.runtime.project.leftOut(ctx, ""))
	job := worktree.Job{Step: policy.StepAgent, Args: args, Model: &gateway.Needs{}, Timeout: s.runtime.config.Agent.Timeout, IO: streams}
	err = s.inContainer(ctx, func(container *worktree.Container) error {
		result, err := container.Run(ctx, job)
		if code = result.Code; result.Killed != "" || result.NotStarted != "" {
			failure = result.Failure()
		}
		return err
	})
	return code, failure, err
}

// inContainer runs jobs in one container, and undoes what they wrote.
func (s *Scratch) inContainer(ctx context.Context, jobs func(*worktree.Container) error) error {
	tx, err := s.worktree.Begin(ctx, s.head, journal.Tag{})
	if err != nil {
		return err
	}
	if err = tx.Enter(); err == nil {
		err = jobs(tx.Container)
	}
	return cmp.Or(err, tx.Rollback(context.WithoutCancel(ctx)))
}

// ask puts a question to an agent.
func (s *Scratch) ask(ctx context.Context, q invoke.Question) (answer string, err error) {
	cfg, pool, invoker := s.runtime.config, s.sandboxes.Pool, s.sandboxes.Invoker
	ctx, cancel := stop.After(ctx, time.Now(), cfg.Limits.MaxDuration)
	defer cancel()
	where := invoke.Workspace{Worktree: s.worktree, Commit: s.head}
	if !s.detached {
		where.Limits = prompting.Builder{Config: cfg, Pool: pool}.Limits(s.head.Tree)
		where.Instructions, err = prompting.Instructions(s.runtime.project.Checkout, pool.Store, s.head, invoker.Backend("", q.Role).Reads())
		if err != nil {
			return "", err
		}
	}
	return invoker.Ask(ctx, where, q)
}
