package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/gateway/cloud"
	"ralph/internal/gateway/registries"
	"ralph/internal/journal"
	"ralph/policy"
	"ralph/prompts"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/guest"
)

// Runtime is what sandboxes need from this machine: an engine, an image, the gateway and the agents.
// Opening one finds every missing prerequisite.
type Runtime struct {
	project *Project
	config  *config.Config
	policy  policy.Policy
	gateway *gateway.Gateway
	engine  sandbox.Engine
	image   sandbox.Image
	// agents and prompts are zero for a command that starts no agent.
	agents  agents
	prompts *prompts.Set
	// registries waits for the user's package registries to be found.
	registries func() registries.Set
	// openNetwork is why the sandboxes' network is not closed, at the one level that goes on without.
	openNetwork error
}

// newGateway returns a gateway with the configuration's budget, which redacts every secret that ralph knows.
func newGateway(cfg *config.Config) (*gateway.Gateway, error) {
	_, envErr := cfg.Sandbox.Env.Resolve(os.Getenv)
	setupEnv, err := cfg.Sandbox.SetupEnv.Resolve(os.Getenv)
	if err := cmp.Or(envErr, err); err != nil {
		return nil, err
	}
	options := gateway.Options{BudgetUSD: cfg.Limits.BudgetUSD, Prices: map[string]gateway.Price{}, Secrets: config.Credentials(os.Getenv)}
	for model, price := range cfg.Agent.Prices {
		options.Prices[model] = gateway.Price(price)
	}
	for _, variable := range setupEnv {
		_, value, _ := strings.Cut(variable, "=")
		options.Secrets = append(options.Secrets, value)
	}
	return gateway.New(options)
}

// runtimeOptions says what a Runtime is for.
type runtimeOptions struct {
	config    *config.Config
	withAgent bool
	// gateway, if set, is one that has spent some of the budget already.
	gateway *gateway.Gateway
	// view is told of slow steps.
	view View
}

func (p *Project) openRuntime(ctx context.Context, o runtimeOptions) (rt *Runtime, err error) {
	cfg := o.config
	rt = &Runtime{project: p, config: cfg, gateway: o.gateway}
	if rt.policy, err = cfg.Policy(); err == nil && o.withAgent {
		rt.prompts, err = p.loadPrompts()
	}
	if err == nil && rt.gateway == nil {
		rt.gateway, err = newGateway(cfg)
	}
	if err != nil {
		return nil, err
	}
	// The engine decides which image the agent must be in, but a missing agent or key is reported first.
	var engineErr error
	rt.engine, engineErr = p.openChosenEngine(ctx, cfg.Sandbox)
	if engineErr == nil && cfg.Sandbox.Image == sandbox.HostImage && rt.engine.Info().Name == "docker" && !rt.engine.Info().ServesHost {
		cfg.Sandbox.Image = imageToBuild
	}
	if o.withAgent {
		rt.agents, err = chooseAgents(cfg, rt.gateway)
	}
	if engineErr != nil {
		return nil, cmp.Or(err, engineErr)
	}
	progress := func(message string) { o.view.Show(journal.Event{Kind: journal.Notice, Message: message}) }
	if err = cmp.Or(err, rt.checkLimits(), rt.checkRemote()); err == nil {
		rt.registries = background(func() registries.Set {
			return registries.Discover(ctx, p.SafeEnviron(), filepath.Join(p.shared.CacheDir, "registries"))
		})
		// On a cluster, only the first pod shows which limits take effect.
		err = cmp.Or(rt.prepareImage(ctx, progress), rt.checkLimits())
	}
	if err == nil {
		err = rt.isolate(ctx, progress)
	}
	if err != nil {
		return nil, errors.Join(err, rt.engine.Close())
	}
	return rt, nil
}

// close lets go of the engine. It accepts nil.
func (rt *Runtime) close() {
	if rt != nil {
		rt.engine.Close()
	}
}

// imageToBuild stands for the agent image until that is built, where Docker cannot show the host's programs.
const imageToBuild = "Dockerfile.agent"

func (rt *Runtime) prepareImage(ctx context.Context, progress func(string)) (err error) {
	request := sandbox.ImageRequest{Name: rt.config.Sandbox.Image, Progress: progress, Hidden: []string{
		rt.project.Checkout.Root, rt.project.Checkout.GitDir, rt.project.shared.StateDir, rt.project.shared.CacheDir,
		// The host's folders of these names would be in the way of the sandbox's own.
		guest.Workspace, guest.Cache, filepath.Dir(guest.BinDir),
	}}
	for _, file := range cloud.Files(os.Getenv) {
		if path, err := filepath.Abs(file); err == nil {
			request.Hidden = append(request.Hidden, path)
		}
	}
	if request.Name == imageToBuild {
		request.Name, err = engines.BuildImage(ctx, engines.BuildOptions{Project: rt.project.Checkout.Root, Starting: func() {
			progress("This Docker cannot run the host's programs, so ralph builds its agent image. That takes a few minutes, once")
		}})
		if err != nil {
			return fmt.Errorf("%w. `ralph image build` shows the whole log", err)
		}
	}
	rt.image, err = rt.engine.Prepare(ctx, request)
	return err
}
