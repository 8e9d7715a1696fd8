package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator/mergequeue"
	"ralph/orchestrator/prompting"
	"ralph/orchestrator/verify"
	"ralph/orchestrator/work"
)

// agentsPrefix starts the name of each worktree in which implementers work.
const agentsPrefix = "agent-"

// session has the parts that a run's workers share, and builds the workers from them.
type session struct {
	opts      Options
	sandboxes Sandboxes
	// base is the user's own commit.
	base   repo.Commit
	queue  *mergequeue.Queue
	gates  *verify.Gates
	keeper *work.Keeper
	// seen has every tree that an agent has been given or has made.
	seen sync.Map
}

// newSession saves what a run that died has left in the worktrees, and installs the dependencies.
func newSession(ctx context.Context, opts Options, sandboxes Sandboxes) (*session, error) {
	p, j := opts.Plan, opts.Journal
	tip, tipErr := p.Store.Commit(p.Branch.Tip)
	base, baseErr := p.Store.Commit(p.Branch.Base)
	if err := errors.Join(tipErr, baseErr); err != nil {
		return nil, err
	}
	s := &session{
		opts: opts, sandboxes: sandboxes, base: base, queue: mergequeue.New(p, opts.Author, tip),
		gates: verify.NewGates(opts.Config, sandboxes.Pool, p.List().TestCommand), keeper: work.NewKeeper(p, j, opts.Author),
	}
	// A git filter that cannot store the task file is found now, and not once an agent has been paid for.
	if _, err := p.WithTaskFile(ctx, tip.Tree, nil); err != nil {
		return nil, err
	}
	if opts.Config.Gates == nil && len(s.gates.Of(tip.Tree)) == 0 {
		j.Notice(journal.Tag{}, "No gate was detected, so a reviewer must approve each task until there is one. "+
			"To name your own, see `ralph init`")
	}
	for _, tree := range sandboxes.Pool.Existing(agentsPrefix) {
		if err := s.keeper.Rescue(ctx, tree); err != nil {
			return nil, cmp.Or(sandboxes.Retrier.DiskFull(), fmt.Errorf("saving the work of the last run: %w", err))
		}
	}
	if err := p.Store.Narrow(ctx, p.Branch.Name, tip.Hash, base.Hash); err != nil {
		j.Warn("Agents may be able to read other branches that ralph has run on. `ralph clean --all` removes them: %s", err)
	}
	if p.Branch.Continued && base.Hash != p.Checkout.Head && !p.Checkout.Head.IsZero() {
		j.Warn("HEAD has commits that %s lacks, and agents will not see them. "+
			"If that branch was squashed or rebased into HEAD, delete it to start afresh", p.Branch.Name)
	}
	if err := sandboxes.Seed(ctx, base); err != nil {
		return nil, err
	}
	return s, seedApproved(ctx, sandboxes.Pool, tip)
}

// newWorker builds a worker with three worktrees: for its implementer, for its gates, and for agents whose changes are thrown away.
func (s *session) newWorker(number int) *worker {
	cfg, j, pool, invoker := s.opts.Config, s.opts.Journal, s.sandboxes.Pool, s.sandboxes.Invoker
	tree := func(prefix string) *worktree.Worktree { return pool.Worktree(prefix + strconv.Itoa(number)) }
	builder := prompting.Builder{Config: cfg, Journal: j, Plan: s.opts.Plan, Pool: pool, Gates: s.gates, Invoker: invoker}
	verifier := verify.New(verify.Options{
		Config: cfg, Journal: j, Retrier: s.sandboxes.Retrier, Gates: s.gates, Worktree: tree("gates-"),
		Base: s.base, TaskFile: s.opts.Plan.CommittedFile(),
	})
	return &worker{
		number: number, config: cfg, journal: j, retrier: s.sandboxes.Retrier, prompts: builder, keeper: s.keeper,
		gates: s.gates, queue: s.queue, verifier: verifier,
		implementer: &implementer{
			journal: j, pool: pool, invoker: invoker, keeper: s.keeper, worktree: tree(agentsPrefix), seen: &s.seen,
			services: cfg.Services, hookMode: s.opts.HookMode,
		},
		guard:   guard{config: cfg, policy: pool.Policy, journal: j, store: pool.Store, gates: s.gates},
		adviser: adviser{journal: j, store: pool.Store, invoker: invoker, prompts: builder, worktree: tree("scratch-"), trusted: s.base},
	}
}
