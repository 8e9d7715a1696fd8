package app

import (
	"context"
	"fmt"
	"strings"

	"ralph/internal/journal"
	"ralph/policy"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/guest"
)

// unenforced names the limits of the level that the engine cannot enforce here.
func (rt *Runtime) unenforced() (names []string) {
	limits, enforces := rt.policy.Limits, rt.engine.Info().Enforces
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

func (rt *Runtime) checkLimits() error {
	if names := rt.unenforced(); len(names) > 0 && rt.policy.MustLimit {
		remedy := "use Docker or runc as root, set Delegate=cpu memory pids for systemd's user@.service"
		if rt.config.Sandbox.Runtime != "" {
			remedy = "change sandbox.runtime"
		} else if rt.engine.Info().Name == engines.Kubernetes {
			remedy = "choose other nodes with sandbox.kubernetes.node_selector"
		}
		return fmt.Errorf("the %s safety level needs limits that %s cannot enforce here (%s): %s, or pass --safety-level moderate",
			rt.policy.Level, rt.engine.Info().Name, strings.Join(names, ", "), remedy)
	}
	return nil
}

// checkRemote refuses what a remote engine cannot do.
func (rt *Runtime) checkRemote() error {
	info := rt.engine.Info()
	if !info.Remote {
		return nil
	} else if len(rt.config.Sandbox.Mounts) > 0 {
		return sandbox.UnfitError("sandbox.mounts cannot work, as " + describeEngine(info) +
			" cannot see this machine's files: put them in the image, or in the checkout and under sandbox.copy")
	}
	return guest.Fits(info)
}

// isolate has the sandboxes' network proved closed, on an engine that cannot close it by itself.
func (rt *Runtime) isolate(ctx context.Context, progress func(string)) error {
	isolator, needed := rt.engine.(sandbox.Isolator)
	if !needed {
		return nil
	}
	progress("Probing the cluster's network isolation")
	err := isolator.Isolate(ctx, rt.image, progress)
	if err == nil || ctx.Err() != nil {
		return err
	} else if rt.policy.Level != policy.Minimal {
		return fmt.Errorf("the %s safety level needs a closed network, but %w. To run with an open one, pass --safety-level minimal",
			rt.policy.Level, err)
	}
	rt.openNetwork = err
	return nil
}

// warnUnenforced says what the level has that is not in force.
func (rt *Runtime) warnUnenforced(j *journal.Journal) {
	if names := rt.unenforced(); len(names) > 0 {
		j.Warn("%s cannot limit %s here, so that is not in force", rt.engine.Info().Name, strings.Join(names, " or "))
	}
	if rt.openNetwork != nil {
		j.Warn("Network isolation is not in force, so an agent can reach whatever a pod can, and nothing logs it: %s", rt.openNetwork)
	}
}
