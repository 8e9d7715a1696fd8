package app

import (
	"context"
	"fmt"

	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/gateway/registries"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator/autopilot"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/verify"
)

// autopilotAgents runs autopilot's agents. All its phases spend from one gateway, and so from one budget.
type autopilotAgents struct {
	project *Project
	opts    RunOptions
	view    View
	journal *journal.Journal
	gateway *gateway.Gateway
	// missing is a prerequisite that matters only once there is a report to do.
	missing error
	// runtime is opened by CheckPrerequisites, if sandboxes are needed.
	runtime *Runtime
}

func (a *autopilotAgents) CheckPrerequisites(ctx context.Context, sandboxes bool) (err error) {
	if a.missing != nil || !sandboxes || a.runtime != nil {
		return a.missing
	}
	a.runtime, err = a.project.openRuntime(ctx, runtimeOptions{config: a.opts.Config, withAgent: true, gateway: a.gateway, view: a.view})
	return err
}

// CheckBase uses the worktree that the planning agents get next, so the checkout and the setup are paid for once.
func (a *autopilotAgents) CheckBase(ctx context.Context) (err error) {
	s, err := a.open(ctx, a.runtime, false)
	if err != nil {
		return err
	}
	defer s.Close(&err)
	cfg := a.opts.Config
	return verify.New(verify.Options{
		Config: cfg, Journal: a.journal, Retrier: s.sandboxes.Retrier, Gates: verify.NewGates(cfg, s.sandboxes.Pool, ""),
		Worktree: s.worktree, Base: s.head,
	}).BeforePlanning(ctx)
}

func (a *autopilotAgents) Ask(ctx context.Context, access autopilot.Access, q invoke.Question) (_ string, err error) {
	rt, detached := a.runtime, access != autopilot.ReadRepository
	if q.Search = access == autopilot.SearchWeb; detached {
		if rt, err = rt.withoutProject(q.Search); err != nil {
			return "", err
		}
	}
	// With no key for a model of its own, the analysis is the agent's.
	if model := rt.config.Autopilot.Analysis.Model; access == autopilot.NoAccess && model != "" {
		role := config.Role{Backend: rt.agents.name, Model: model, Command: rt.config.Agent.Command}
		if rt.agents.byRole.Default, err = rt.agents.add(role); err != nil {
			return "", fmt.Errorf("autopilot.analysis.model: %w", err)
		}
	}
	s, err := a.open(ctx, rt, detached)
	if err != nil {
		return "", err
	}
	defer s.Close(&err)
	return s.ask(ctx, q)
}

func (a *autopilotAgents) Execute(ctx context.Context, e autopilot.Execution) (journal.Summary, error) {
	_, memory, err := a.project.Runs.Inherit(e.Plan.Branch.Name)
	if err != nil {
		return journal.Summary{}, err
	}
	return (&launch{project: a.project, opts: a.opts, plan: e.Plan, view: a.view, autopilot: &e, gateway: a.gateway}).run(ctx, memory)
}

// open returns a Scratch whose dependencies are installed. It has the checkout's Head, unless it is detached.
func (a *autopilotAgents) open(ctx context.Context, rt *Runtime, detached bool) (*Scratch, error) {
	o := scratchOptions{journal: a.journal, branch: "planning", author: repo.DefaultIdentity, detached: detached}
	if !detached {
		o.head = a.project.Checkout.Head
	}
	s, err := rt.openScratch(ctx, o)
	if err != nil {
		return nil, err
	} else if err := s.sandboxes.Seed(ctx, s.head); err != nil {
		s.Close(&err)
		return nil, err
	}
	return s, nil
}

// withoutProject returns a copy whose sandboxes have nothing of the project's. For
// an agent that can reach the web, nothing at all is carried in from the host.
func (rt *Runtime) withoutProject(web bool) (_ *Runtime, err error) {
	own, cfg := *rt, *rt.config
	cfg.Setup, cfg.Gates, cfg.Services, cfg.Safety.AllowHosts = []string{}, nil, nil, nil
	cfg.Sandbox.Copy, cfg.Sandbox.Forward, cfg.Sandbox.SetupEnv = nil, nil, nil
	if web {
		cfg.Sandbox.Mounts, cfg.Sandbox.Env = nil, nil
	}
	own.config, own.registries = &cfg, func() registries.Set { return registries.Set{} }
	own.policy, err = cfg.Policy()
	return &own, err
}
