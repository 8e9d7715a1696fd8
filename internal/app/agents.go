package app

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/tasks"
	"ralph/orchestrator/invoke"
	"ralph/sandbox"
)

// agents are the backends of a command, each known to have its program and its key.
type agents struct {
	config  *config.Config
	gateway *gateway.Gateway

	byRole invoke.Agents
	// implementer is the agent that does the tasks, unless one names a model or is escalated.
	implementer config.Role
	// name is the usual agent's backend, and why says why, if ralph chose it.
	name, why string
	// providers are the hosts that model requests go to, and programs what the agents need to run.
	providers, programs []string
}

func chooseAgents(cfg *config.Config, gw *gateway.Gateway) (a agents, err error) {
	a = agents{config: cfg, gateway: gw, byRole: invoke.Agents{Roles: map[string]agent.Backend{}}}
	usual := cfg.Agent.Usual()
	if usual.Backend == "" {
		if usual.Backend, a.why, err = agent.Choose(a.expected, agent.Serving(usual.Model, a.usable)); err != nil {
			return a, err
		}
	}
	a.name = usual.Backend
	if a.byRole.Default, err = a.add(usual); err != nil {
		return a, err
	}
	if cfg.Agent.Fallback.IsSet() {
		if a.byRole.Fallback, err = a.add(cfg.Agent.Fallback.Over(usual)); err != nil {
			return a, fmt.Errorf("agent.fallback: %w", err)
		}
	}
	roles := cfg.Roles.ByName()
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if a.byRole.Roles[name], err = a.add(roles[name].Over(usual)); err != nil {
			return a, fmt.Errorf("roles.%s: %w", name, err)
		}
	}
	a.implementer = cfg.Roles.Implement.Over(usual)
	a.byRole.WithModel = a.withModel
	if cfg.Agent.Escalate.IsSet() {
		if cfg.Limits.AttemptsPerTask < 2 {
			return a, errors.New("agent.escalate would never get a task: raise limits.attempts_per_task to 2 or more, or remove it")
		} else if a.byRole.Escalate, err = a.add(cfg.Agent.Escalate.Over(a.implementer)); err != nil {
			return a, fmt.Errorf("agent.escalate: %w", err)
		}
	}
	return a, nil
}

// withModel makes the implementing agent with another model. It changes nothing, as workers call it for tasks that are added during a run.
func (a *agents) withModel(model string) (agent.Backend, error) {
	backend, err := a.build(config.Role{Model: model}.Over(a.implementer))
	if err != nil {
		return nil, err
	}
	return backend, a.usable(backend.Needs())
}

// addTaskModels checks the models that open tasks name, and notes their providers.
func (a *agents) addTaskModels(list []tasks.Task) error {
	seen := map[string]bool{"": true}
	for _, task := range list {
		if task.Done || task.Blocked != "" || seen[task.Model] {
			continue
		}
		seen[task.Model] = true
		if _, err := a.add(config.Role{Model: task.Model}.Over(a.implementer)); err != nil {
			return fmt.Errorf("the model of task %s: %w", task.ID, err)
		}
	}
	return nil
}

func (a *agents) build(role config.Role) (agent.Backend, error) {
	return agent.New(agent.Settings{Backend: role.Backend, Model: role.Model, Command: role.Command, Usable: a.usable})
}

// add makes a backend, and notes what it needs.
func (a *agents) add(role config.Role) (agent.Backend, error) {
	backend, err := a.build(role)
	if err != nil {
		return nil, err
	}
	if program := backend.Program(); program != "" {
		if !a.installed(program) {
			return nil, fmt.Errorf("the agent's program %s was not found on PATH: install it, "+
				"or choose another agent with --backend or agent.command", program)
		}
		a.programs = append(a.programs, program)
	}
	a.programs = append(a.programs, backend.Helpers()...)
	hosts, err := a.gateway.Check(backend.Needs())
	a.providers = slices.Compact(slices.Sorted(slices.Values(append(a.providers, hosts...))))
	return backend, err
}

func (a *agents) usable(needs gateway.Needs) error {
	_, err := a.gateway.Check(needs)
	return err
}

// expected reports whether a program can be counted on. What an image holds is
// unknown until it runs, so any is taken to be like ralph's own, with only Claude Code.
func (a *agents) expected(program string) bool {
	return a.installed(program) && (a.config.Sandbox.Image == sandbox.HostImage || program == "claude")
}

// installed is false for a program that the host can tell is missing: its own
// programs are the sandbox's, and nothing brings in others.
func (a *agents) installed(program string) bool {
	settings := a.config.Sandbox
	inWorkspace := strings.HasPrefix(program, "/workspace/") || strings.Contains(program, "/") && !filepath.IsAbs(program)
	mounted := slices.ContainsFunc(settings.Mounts, func(mount sandbox.Mount) bool {
		return strings.HasPrefix(program+"/", mount.Target+"/") || !filepath.IsAbs(program) && hasProgram(mount, program)
	})
	_, err := exec.LookPath(program)
	return err == nil || settings.Image != sandbox.HostImage || inWorkspace || mounted
}

// hasProgram reports whether a mount is a program of that name, or a folder with one.
func hasProgram(mount sandbox.Mount, name string) bool {
	return filepath.Base(mount.Target) == name || slices.ContainsFunc([]string{name, "bin/" + name}, func(inside string) bool {
		_, err := exec.LookPath(filepath.Join(mount.Source, inside))
		return err == nil
	})
}
