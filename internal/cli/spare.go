package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"ralph/internal/config"
	"ralph/internal/gateway/registries"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/statefile"
	"ralph/internal/ui"
	"ralph/internal/worktree"
	"ralph/orchestrator"
)

// spare is a worktree for a command that is not a run, and keeps no change. It
// has a store of its own, so its agents read no history but that of its commit,
// and the agents of a run that is under way read none of that.
type spare struct {
	// equipment is a copy, which names that store.
	*equipment
	name string
	lock *statefile.Lock
	// disposable is set once its cache folder is its own.
	disposable bool

	// open sets the rest.
	crew     *orchestrator.Crew
	worktree *worktree.Worktree
	head     repo.Commit
}

// reserveSpare returns a spare that no other process has. The caller closes it.
func (e *equipment) reserveSpare() (*spare, error) {
	name, lock, err := e.lockSpare()
	if err != nil {
		return nil, err
	}
	own := *e
	own.site = new(*e.site)
	return &spare{equipment: &own, name: name, lock: lock}, nil
}

// open gives the crew a pool on a commit of the checkout, or on an empty one for the zero hash.
func (s *spare) open(ctx context.Context, crew *orchestrator.Crew, head repo.Hash, branch string, author repo.Identity) (err error) {
	// In the worktree's folder, it goes whenever that does.
	dir := filepath.Join(s.cacheDir, "worktrees", s.name, "store.git")
	s.store = repo.NewStore(dir, s.checkout)
	if s.head, err = s.fetch(ctx, "tip", head, author); err == nil {
		err = s.store.Narrow(ctx, branch, s.head.Hash, s.head.Hash)
	}
	// The store holds nothing but a copy, so one that is damaged or cannot be narrowed is made anew.
	if err != nil && ctx.Err() == nil && s.store.Remove() == nil {
		s.store = repo.NewStore(dir, s.checkout)
		s.head, err = s.fetch(ctx, "tip", head, author)
	}
	if err != nil {
		return err
	}
	s.crew = crew
	if crew.Pool, err = s.openPool(ctx, crew.Journal, workplace{owner: s.id + "-" + s.name, branch: branch, author: author, disposable: s.disposable}); err != nil {
		return err
	}
	s.worktree = crew.Pool.Worktree(s.name)
	crew.Pool.SetBase(worktree.ViewOf(s.head))
	return s.supply(ctx, crew.Pool, s.head)
}

// close removes the containers, and frees the spare. It sets *err unless that holds an error already.
func (s *spare) close(err *error) {
	if s.crew != nil && s.crew.Pool != nil {
		*err = cmp.Or(*err, s.crew.Pool.Close())
	}
	if s.disposable {
		_ = worktree.Remove(s.cacheDir) // Its next use removes it too.
	}
	_ = s.lock.Release() // A file that stays behind holds no lock.
}

// blindfold gives the spare folders of its own, with nothing of the project's. For
// an agent that can reach the web, nothing at all is carried in from the host.
func (s *spare) blindfold(web bool) (err error) {
	cfg := *s.config
	cfg.Setup, cfg.Gates, cfg.Services, cfg.Safety.AllowHosts = []string{}, nil, nil, nil
	cfg.Sandbox.Copy, cfg.Sandbox.Forward, s.setupEnv = nil, nil, nil
	if web {
		cfg.Sandbox.Mounts, s.env = nil, nil
	}
	s.config, s.registries = &cfg, func() registries.Set { return registries.Set{} }
	s.cacheDir, s.disposable = filepath.Join(s.cacheDir, "blind-"+s.name), true
	s.policy, err = cfg.Policy()
	return cmp.Or(err, worktree.Remove(s.cacheDir))
}

// withSpare calls use with a spare on the user's HEAD, which has its dependencies installed. Events go to console.
func (s *site) withSpare(ctx context.Context, cfg *config.Config, withAgent bool, console *ui.Console, use func(*spare) error) (err error) {
	e, err := s.equip(ctx, cfg, withAgent, console.Show)
	if err != nil {
		return err
	}
	defer e.engine.Close()
	spare, err := e.reserveSpare()
	if err != nil {
		return err
	}
	defer spare.close(&err)

	j := journal.New()
	j.Sinks = append(j.Sinks, console.Show)
	if err := spare.open(ctx, e.crew(j), s.checkout.Head, cmp.Or(s.checkout.Branch, "detached"), s.checkout.Settings(ctx).Author); err != nil {
		return err
	}
	// These commands are how a user finds out why setup fails.
	if err := spare.crew.Seed(ctx, spare.head); err != nil {
		if _, failed := errors.AsType[*worktree.SetupError](err); !failed {
			return err
		}
		warn(j, "%s", err)
		spare.crew.Pool.SkipSetup()
	}
	return use(spare)
}

// consult puts a question to an agent in the spare's worktree.
func (s *spare) consult(ctx context.Context, q orchestrator.Question) (answer string, err error) {
	ctx, cancel := s.crew.WithDeadline(ctx)
	defer cancel()
	q.Worktree, q.Commit, q.Blind = s.worktree, s.head, s.disposable
	if !q.Blind {
		if q.Instructions, err = s.crew.Instructions(s.checkout, s.head, q.Role); err != nil {
			return "", err
		}
	}
	return s.crew.Consult(ctx, q)
}

// run runs jobs in one container, and undoes what they wrote.
func (s *spare) run(ctx context.Context, jobs func(*worktree.Container) error) error {
	trial, err := s.worktree.Begin(ctx, s.head, journal.Tag{})
	if err != nil {
		return err
	}
	if err = trial.Enter(); err == nil {
		err = jobs(trial.Container)
	}
	return cmp.Or(err, trial.Rollback(context.WithoutCancel(ctx)))
}

// onStderr is a console that leaves standard output to a command.
func onStderr() *ui.Console { return &ui.Console{Out: os.Stderr, Err: os.Stderr} }
