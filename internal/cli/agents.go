package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/sandbox"
)

// agents are the backends of a command, each known to have its program and its key.
type agents struct {
	// agent is nil for a command that starts none, and fallback if none is configured.
	agent, fallback agent.Backend
	roles           map[string]agent.Backend
	// agentName is the usual agent's backend, and chosen says why, if ralph chose it.
	agentName, chosen string
	// providers are the hosts that model requests go to, and agentPrograms what the agents need to run.
	providers, agentPrograms []string
}

func usualAgent(cfg *config.Config) config.Role {
	return config.Role{Backend: cfg.Agent.Backend, Model: cfg.Agent.Model, Command: cfg.Agent.Command}
}

// layOver gives --backend and --model to the usual agent, and to the role that does the command's own work.
func (f *agentFlags) layOver(cfg *config.Config, main *config.Role) {
	over := func(role config.Role) config.Role {
		// The file's model was meant for the file's backend.
		if f.backend != "" && role.Backend != "" && f.backend != role.Backend {
			role.Model = ""
		}
		role.Backend, role.Model = cmp.Or(f.backend, role.Backend), cmp.Or(f.model, role.Model)
		return role
	}
	if main.IsSet() && f.backend+f.model != "" {
		*main = over(main.Over(usualAgent(cfg)))
	}
	usual := over(usualAgent(cfg))
	cfg.Agent.Backend, cfg.Agent.Model = usual.Backend, usual.Model
}

func (e *equipment) chooseAgents() (err error) {
	settings, usual := e.config.Agent, usualAgent(e.config)
	if usual.Backend == "" {
		if usual.Backend, e.chosen, err = agent.Choose(e.expected, agent.Serving(usual.Model, e.usable)); err != nil {
			return err
		}
	}
	e.agentName = usual.Backend
	if e.agent, err = e.newAgent(usual); err != nil {
		return err
	}
	if settings.Fallback.IsSet() {
		if e.fallback, err = e.newAgent(settings.Fallback.Over(usual)); err != nil {
			return fmt.Errorf("agent.fallback: %w", err)
		}
	}
	e.roles = map[string]agent.Backend{}
	roles := e.config.Roles.ByName()
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if e.roles[name], err = e.newAgent(roles[name].Over(usual)); err != nil {
			return fmt.Errorf("roles.%s: %w", name, err)
		}
	}
	return nil
}

func (e *equipment) newAgent(role config.Role) (agent.Backend, error) {
	backend, err := agent.New(agent.Settings{Backend: role.Backend, Model: role.Model, Command: role.Command, Usable: e.usable})
	if err != nil {
		return nil, err
	}
	if program := backend.Program(); program != "" {
		if !e.installed(program) {
			return nil, fmt.Errorf("the agent's program %s was not found on PATH: install it, or choose another agent with --backend or agent.command", program)
		}
		e.agentPrograms = append(e.agentPrograms, program)
	}
	e.agentPrograms = append(e.agentPrograms, backend.Helpers()...)
	hosts, err := e.gateway.Check(backend.Needs())
	e.providers = slices.Compact(slices.Sorted(slices.Values(append(e.providers, hosts...))))
	return backend, err
}

func (e *equipment) usable(needs gateway.Needs) error {
	_, err := e.gateway.Check(needs)
	return err
}

// expected reports whether a program can be counted on. What an image holds is
// unknown until it runs, so any is taken to be like ralph's own, with only Claude Code.
func (e *equipment) expected(program string) bool {
	return e.installed(program) && (e.config.Sandbox.Image == sandbox.HostImage || program == "claude")
}

// installed is false for a program that the host can tell is missing: its own
// programs are the sandbox's, and nothing brings in others.
func (e *equipment) installed(program string) bool {
	box := e.config.Sandbox
	inWorkspace := strings.HasPrefix(program, "/workspace/") || strings.Contains(program, "/") && !filepath.IsAbs(program)
	mounted := slices.ContainsFunc(box.Mounts, func(mount sandbox.Mount) bool {
		return strings.HasPrefix(program+"/", mount.Target+"/") || !filepath.IsAbs(program) && hasProgram(mount, program)
	})
	_, err := exec.LookPath(program)
	return err == nil || box.Image != sandbox.HostImage || inWorkspace || mounted
}

// hasProgram reports whether a mount is a program of that name, or a folder with one.
func hasProgram(mount sandbox.Mount, name string) bool {
	return filepath.Base(mount.Target) == name || slices.ContainsFunc([]string{name, "bin/" + name}, func(inside string) bool {
		_, err := exec.LookPath(filepath.Join(mount.Source, inside))
		return err == nil
	})
}
