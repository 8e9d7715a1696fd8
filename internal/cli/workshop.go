package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"

	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/gateway/registries"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/internal/worktree"
	"ralph/orchestrator"
	"ralph/orchestrator/autopilot"
	"ralph/prompts"
)

// workshop runs autopilot's agents. All its phases spend from one gateway, and so from one budget.
type workshop struct {
	*site
	options *runOptions
	config  *config.Config
	console *ui.Console
	journal *journal.Journal
	gateway *gateway.Gateway
	prompts *prompts.Set
	// missing is a prerequisite that matters only once there is a report to do.
	missing   error
	equipment *equipment
	// opening lets one researcher fill the store and install the dependencies for all.
	opening sync.Mutex
}

func (w *workshop) open() (err error) {
	e := &equipment{site: w.site, config: w.config}
	if err := e.openGateway(); err != nil {
		return err
	}
	w.gateway, w.journal.Redact = e.gateway, e.gateway.Redact
	w.prompts, err = loadPrompts(w.checkout.Root)
	return err
}

func (w *workshop) close() {
	if w.equipment != nil {
		w.equipment.engine.Close()
	}
}

func (w *workshop) Equip(ctx context.Context, sandboxes bool) (err error) {
	if w.missing != nil || !sandboxes || w.equipment != nil {
		return w.missing
	}
	if w.equipment, err = w.equip(ctx, w.config, true, w.console.Show); err != nil {
		return err
	}
	w.equipment.gateway = w.gateway
	return nil
}

func (w *workshop) Execute(ctx context.Context, e autopilot.Execution) (journal.Summary, error) {
	_, memory, err := w.runs.Inherit(e.Plan.Branch.Name)
	if err != nil {
		return journal.Summary{}, err
	}
	l := &launch{site: w.site, options: w.options, config: w.config, plan: e.Plan, console: w.console, autopilot: &escort{e, w.gateway}}
	return l.run(ctx, memory)
}

func (w *workshop) Consult(ctx context.Context, sight autopilot.Sight, q orchestrator.Question) (_ string, err error) {
	name, lock, err := w.lockSpare()
	if err != nil {
		return "", err
	}
	defer lock.Release() //nolint:errcheck // a file that stays behind holds no lock
	e, head := w.equipment, w.checkout.Head
	if q.Search = sight == autopilot.Web; sight != autopilot.Repository {
		if e, err = w.blindfolded(name, q.Search); err != nil {
			return "", err
		}
		defer worktree.Remove(e.cacheDir) //nolint:errcheck // its next use removes it too
		head = repo.Hash{}
	}
	w.opening.Lock()
	crew, commit, err := e.crewOn(ctx, w.journal, name, head)
	w.opening.Unlock()
	if crew.Pool != nil {
		defer func() { err = cmp.Or(err, crew.Pool.Close()) }()
	}
	if err != nil {
		return "", err
	}
	ctx, cancel := crew.WithDeadline(ctx)
	defer cancel()
	crew.Prompts, q.Worktree, q.Commit = w.prompts, crew.Pool.Worktree(name), commit
	return crew.Consult(ctx, q)
}

// crewOn returns a crew whose pool has a commit's dependencies. The caller closes the pool, if there is one, also after an error.
func (e *equipment) crewOn(ctx context.Context, j *journal.Journal, spare string, head repo.Hash) (crew *orchestrator.Crew, commit repo.Commit, err error) {
	// The journal is in use by other agents, so its own settings stay as they are.
	crew = e.crew(journal.New())
	crew.Journal = j
	if commit, err = e.fetch(ctx, spare, head, repo.DefaultIdentity); err != nil {
		return crew, commit, err
	}
	if crew.Pool, err = e.openPool(ctx, j, workplace{owner: e.id + "-" + spare, branch: "planning", commit: commit, author: repo.DefaultIdentity}); err != nil {
		return crew, commit, err
	}
	crew.Pool.SetBase(worktree.ViewOf(commit))
	return crew, commit, crew.Seed(ctx, commit)
}

// blindfolded is equipment with an empty store and folders of its own. For an
// agent that can reach the web, nothing at all is carried in from the host.
func (w *workshop) blindfolded(spare string, web bool) (*equipment, error) {
	place, e := *w.site, *w.equipment
	place.cacheDir = filepath.Join(w.cacheDir, "blind-"+spare)
	place.store = repo.NewStore(filepath.Join(place.cacheDir, "store.git"), w.checkout)
	cfg := *w.config
	cfg.Setup, cfg.Gates, cfg.Services, cfg.Safety.AllowHosts = []string{}, nil, nil, nil
	cfg.Sandbox.Copy, cfg.Sandbox.Forward, e.setupEnv = nil, nil, nil
	if web {
		cfg.Sandbox.Mounts, e.env = nil, nil
	}
	e.site, e.config, e.registries = &place, &cfg, func() registries.Set { return registries.Set{} }
	var err error
	e.policy, err = cfg.Policy()
	return &e, cmp.Or(err, worktree.Remove(place.cacheDir))
}
