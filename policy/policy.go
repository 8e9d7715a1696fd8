// Package policy is the safety table: what each level lets a sandbox reach, run
// and use, and which changes it refuses. It is plain data and pure decisions,
// which the gateway, the guest and the engines enforce.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"ralph/sandbox"
)

// Settings is a level and the user's adjustments to it.
type Settings struct {
	Level Level
	// AllowHosts holds patterns for ParseHosts.
	AllowHosts []string
	// AllowCommands holds names or absolute paths of programs.
	AllowCommands []string
	// AllowPaths holds files, folders and globs, from the repository's root.
	AllowPaths []string
	// Copied holds the files and folders that are carried in and never committed.
	Copied []string
	// Memory and Disk are in bytes. For these, CPUs and Pids, zero means the level's own.
	Memory, Disk int64
	CPUs         float64
	Pids         int64
}

// Policy is one column of the safety table, with the user's adjustments.
type Policy struct {
	Level Level
	// ProviderTools allows web search, fetch and remote MCP on the provider's side.
	ProviderTools bool
	// Breaker turns on the circuit breaker and the hourly limit on calls.
	Breaker bool
	// MustLimit refuses an engine that cannot enforce Limits.
	MustLimit bool
	// Limits may name more CPUs than the machine has.
	Limits sandbox.Limits
	// Disk sizes the temporary folders and caps the pack, in bytes. Zero means no limit.
	Disk int64

	allowHosts                        Hosts
	allowCommands, allowPaths, copied []string
}

const gib = 1 << 30

// Threads count as processes, and Go, Node and browsers start dozens each.
var levels = map[Level]Policy{
	Minimal: {
		ProviderTools: true,
		Limits:        sandbox.Limits{Pids: 8192},
	},
	Moderate: {
		Breaker: true,
		Limits:  sandbox.Limits{Memory: 4 * gib, CPUs: 4, Pids: 4096},
		Disk:    4 * gib,
	},
	Strict: {
		Breaker: true, MustLimit: true,
		Limits: sandbox.Limits{Memory: 3 * gib, CPUs: 2, Pids: 2048},
		Disk:   2 * gib,
	},
}

// New applies the settings to their level.
func New(settings Settings) (Policy, error) {
	p, ok := levels[settings.Level]
	if !ok {
		return Policy{}, errors.New("no safety level is set: use minimal, moderate or strict")
	}
	if min(settings.Memory, settings.Disk, settings.Pids) < 0 || settings.CPUs < 0 {
		return Policy{}, errors.New("safety.memory, cpus, pids and disk cannot be negative")
	}
	var err error
	if p.allowHosts, err = ParseHosts(settings.AllowHosts); err != nil {
		return Policy{}, fmt.Errorf("safety.allow_hosts: %w", err)
	}
	for _, text := range settings.AllowPaths {
		pattern, err := ParsePathPattern(text)
		if err != nil {
			return Policy{}, fmt.Errorf("safety.allow_paths: %w", err)
		}
		p.allowPaths = append(p.allowPaths, pattern)
	}
	p.Level = settings.Level
	p.allowCommands = slices.Clone(settings.AllowCommands)
	p.copied = slices.Clone(settings.Copied)
	p.Disk = cmp.Or(settings.Disk, p.Disk)
	p.Limits = sandbox.Limits{
		Memory:   cmp.Or(settings.Memory, p.Limits.Memory),
		CPUs:     cmp.Or(settings.CPUs, p.Limits.CPUs),
		Pids:     cmp.Or(settings.Pids, p.Limits.Pids),
		FileSize: p.Disk,
	}
	return p, nil
}

// Step is the kind of job that a container runs.
type Step int

// The steps, which differ in what they may reach.
const (
	// StepSetup installs the dependencies of a tree that the user trusts.
	StepSetup Step = iota + 1
	StepAgent
	StepGate
	// StepInstall installs the dependencies of a tree that an agent may have written.
	StepInstall
)

// Hosts is what a sandbox may send anything to, besides the model.
func (p Policy) Hosts() Hosts {
	if p.Level == Minimal {
		return p.allowHosts.Join(AnyPublicHost())
	}
	return p.allowHosts
}

// Registries reports whether a step may download from the user's package registries.
func (p Policy) Registries(step Step) bool { return p.Level != Strict || step == StepSetup }

// CommonDownloads reports whether a step may also fetch the files outside registries that installs commonly need.
func (p Policy) CommonDownloads(step Step) bool {
	return p.Level == Moderate && (step == StepSetup || step == StepInstall)
}

// BoundsDownloads reports whether there is a limit to how much a step may ask for. Every step that can run an agent's code has one.
func (p Policy) BoundsDownloads(step Step) bool { return p.Level != Minimal && step != StepSetup }
