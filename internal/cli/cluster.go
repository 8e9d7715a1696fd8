package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/statefile"
	"ralph/policy"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/kubernetes"
)

// clusterFile says where this checkout last had pods, for the commands that read no configuration.
func (s *site) clusterFile() string { return filepath.Join(s.stateDir, "cluster.json") }

// openChosenEngine opens the engine that the configuration names.
func (s *site) openChosenEngine(ctx context.Context, chosen config.Sandbox) (sandbox.Engine, error) {
	options := s.shared
	options.Runtime, options.Cluster = chosen.Runtime, new(kubernetes.Settings(chosen.Kubernetes))
	engine, err := openEngine(ctx, chosen.Engine, options)
	if err != nil || chosen.Engine != engines.Kubernetes {
		return engine, err
	}
	record, err := json.Marshal(options.Cluster.Resolved())
	if err == nil {
		err = errors.Join(os.MkdirAll(s.stateDir, 0o700), statefile.Write(s.clusterFile(), record))
	}
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return engine, nil
}

// reopenEngine opens an engine to clear up. It contacts no cluster that this checkout has not used.
func (s *site) reopenEngine(ctx context.Context, name string) (sandbox.Engine, error) {
	options := s.shared
	if record, err := os.ReadFile(s.clusterFile()); err == nil && json.Unmarshal(record, &options.Cluster) != nil {
		options.Cluster = nil
	}
	return openEngine(ctx, name, options)
}

// isolate has the sandboxes' network proved closed, on an engine that cannot close it by itself.
func (e *equipment) isolate(ctx context.Context, progress func(string)) error {
	isolator, needed := e.engine.(sandbox.Isolator)
	if !needed {
		return nil
	}
	progress("Probing the cluster's network isolation")
	err := isolator.Isolate(ctx, e.image, progress)
	if err == nil || ctx.Err() != nil {
		return err
	} else if e.policy.Level != policy.Minimal {
		return fmt.Errorf("the %s safety level needs a closed network, but %w. To run with an open one, pass --safety-level minimal", e.policy.Level, err)
	}
	e.openNetwork = err
	return nil
}

// warnUnenforced says what the level has that is not in force.
func (e *equipment) warnUnenforced(j *journal.Journal) {
	if names := e.unenforced(); len(names) > 0 {
		warn(j, "%s cannot limit %s here, so that is not in force", e.engine.Info().Name, strings.Join(names, " or "))
	}
	if e.openNetwork != nil {
		warn(j, "Network isolation is not in force, so an agent can reach whatever a pod can, and nothing logs it: %s", e.openNetwork)
	}
}
