package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/gateway/registries"
	"ralph/internal/journal"
	"ralph/orchestrator"
	"ralph/policy"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/guest"
)

// equipment is what sandboxes need from this machine. Gathering it finds every
// missing prerequisite, and starts no container.
type equipment struct {
	*site
	config *config.Config
	policy policy.Policy
	agents
	gateway *gateway.Gateway
	engine  sandbox.Engine
	image   sandbox.Image
	// env and setupEnv are the configuration's, with their values.
	env, setupEnv []string
	registries    func() registries.Set
	// openNetwork is why the sandboxes' network is not closed, at the one level that goes on without.
	openNetwork error
}

// equip gathers the equipment, with an agent if one is wanted. say is told of slow steps.
func (s *site) equip(ctx context.Context, cfg *config.Config, withAgent bool, say func(journal.Event)) (e *equipment, err error) {
	e = &equipment{site: s, config: cfg}
	if e.policy, err = cfg.Policy(); err != nil {
		return nil, err
	}
	if err := e.openGateway(); err != nil {
		return nil, err
	}
	// The engine decides which image the agent must be in, but a missing agent or key is reported first.
	var engineErr error
	e.engine, engineErr = s.openChosenEngine(ctx, cfg.Sandbox)
	if engineErr == nil && cfg.Sandbox.Image == sandbox.HostImage && e.engine.Info().Name == "docker" && !e.engine.Info().ServesHost {
		cfg.Sandbox.Image = imageToBuild
	}
	if withAgent {
		err = e.chooseAgents()
	}
	if engineErr != nil {
		return nil, cmp.Or(err, engineErr)
	}
	progress := func(message string) { say(journal.Event{Kind: journal.Notice, Message: message}) }
	if err = cmp.Or(err, e.checkLimits(), e.checkRemote()); err == nil {
		e.registries = background(func() registries.Set {
			return registries.Discover(ctx, s.environOutside(), filepath.Join(s.shared.CacheDir, "registries"))
		})
		// On a cluster, only the first pod shows which limits take effect.
		err = cmp.Or(e.prepareImage(ctx, progress), e.checkLimits())
	}
	if err == nil {
		err = e.isolate(ctx, progress)
	}
	if err != nil {
		return nil, errors.Join(err, e.engine.Close())
	}
	return e, nil
}

// imageToBuild stands for the agent image until that is built, where Docker cannot show the host's programs.
const imageToBuild = "Dockerfile.agent"

func (e *equipment) prepareImage(ctx context.Context, progress func(string)) (err error) {
	request := sandbox.ImageRequest{Name: e.config.Sandbox.Image, Progress: progress, Hidden: []string{
		e.checkout.Root, e.checkout.GitDir, e.shared.StateDir, e.shared.CacheDir,
		// The host's folders of these names would be in the way of the sandbox's own.
		guest.Workspace, guest.Cache, filepath.Dir(guest.BinDir),
	}}
	if request.Name == imageToBuild {
		request.Name, err = engines.BuildImage(ctx, engines.BuildOptions{Project: e.checkout.Root, Starting: func() {
			progress("This Docker cannot run the host's programs, so ralph builds its agent image. That takes a few minutes, once")
		}})
		if err != nil {
			return fmt.Errorf("%w. `ralph image build` shows the whole log", err)
		}
	}
	e.image, err = e.engine.Prepare(ctx, request)
	return err
}

func openEngine(ctx context.Context, name string, dirs engines.Options) (sandbox.Engine, error) {
	if err := errors.Join(os.MkdirAll(dirs.StateDir, 0o700), os.MkdirAll(dirs.CacheDir, 0o700)); err != nil {
		return nil, err
	}
	return engines.Open(ctx, name, dirs)
}

func (e *equipment) openGateway() (err error) {
	if e.env, err = e.config.Sandbox.Env.Resolve(os.Getenv); err != nil {
		return err
	}
	if e.setupEnv, err = e.config.Sandbox.SetupEnv.Resolve(os.Getenv); err != nil {
		return err
	}
	options := gateway.Options{BudgetUSD: e.config.Limits.BudgetUSD, Prices: map[string]gateway.Price{}, Secrets: config.Credentials(os.Getenv)}
	for model, price := range e.config.Agent.Prices {
		options.Prices[model] = gateway.Price(price)
	}
	for _, variable := range e.setupEnv {
		_, value, _ := strings.Cut(variable, "=")
		options.Secrets = append(options.Secrets, value)
	}
	e.gateway, err = gateway.New(options)
	return err
}

// unenforced names the limits of the level that the engine cannot enforce here.
func (e *equipment) unenforced() (names []string) {
	limits, enforces := e.policy.Limits, e.engine.Info().Enforces
	if limits.Memory > 0 && !enforces.Memory {
		names = append(names, "memory")
	}
	if limits.CPUs > 0 && !enforces.CPUs {
		names = append(names, "CPU")
	}
	if limits.Pids > 0 && !enforces.Pids {
		names = append(names, "processes")
	}
	return names
}

func (e *equipment) checkLimits() error {
	if names := e.unenforced(); len(names) > 0 && e.policy.MustLimit {
		remedy := "use Docker or runc as root, set Delegate=cpu memory pids for systemd's user@.service"
		if e.config.Sandbox.Runtime != "" {
			remedy = "change sandbox.runtime"
		} else if e.engine.Info().Name == engines.Kubernetes {
			remedy = "choose other nodes with sandbox.kubernetes.node_selector"
		}
		return fmt.Errorf("the %s safety level needs limits that %s cannot enforce here (%s): %s, or pass --safety-level moderate",
			e.policy.Level, e.engine.Info().Name, strings.Join(names, ", "), remedy)
	}
	return nil
}

// environOutside is the environment without the folders of PATH through which the repository could get a program run.
func (s *site) environOutside() []string {
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		target, _ := filepath.EvalSymlinks(dir)
		return !filepath.IsAbs(dir) || strings.HasPrefix(target+"/", s.checkout.Root+"/")
	})
	others := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	return append(others, "PATH="+strings.Join(path, string(filepath.ListSeparator)))
}

// crew joins the equipment to a journal. Its pool is set later.
func (e *equipment) crew(j *journal.Journal) *orchestrator.Crew {
	j.Redact = e.gateway.Redact
	return &orchestrator.Crew{Config: e.config, Policy: e.policy, Journal: j, Gateway: e.gateway, Agent: e.agent, Roles: e.roles, Fallback: e.fallback}
}

// background starts work, and returns a function that waits for its result.
func background[T any](work func() T) func() T {
	var result T
	done := make(chan struct{})
	go func() {
		defer close(done)
		result = work()
	}()
	return func() T {
		<-done
		return result
	}
}

// describeEngine names an engine and its version, which may name it already.
func describeEngine(info sandbox.Info) string {
	text := info.Name + " " + info.Version
	if strings.HasPrefix(strings.ToLower(info.Version), info.Name) {
		text = info.Name + info.Version[len(info.Name):]
	}
	if info.Rootless {
		text += " (rootless)"
	}
	return text
}
