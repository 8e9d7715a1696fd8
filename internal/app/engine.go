package app

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"ralph/internal/config"
	"ralph/internal/statefile"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/kubernetes"
)

func openEngine(ctx context.Context, name string, dirs engines.Options) (sandbox.Engine, error) {
	if err := errors.Join(os.MkdirAll(dirs.StateDir, 0o700), os.MkdirAll(dirs.CacheDir, 0o700)); err != nil {
		return nil, err
	}
	return engines.Open(ctx, name, dirs)
}

// clusterFile says where this checkout last had pods, for the commands that read no configuration.
func (p *Project) clusterFile() string { return filepath.Join(p.StateDir, "cluster.json") }

// openChosenEngine opens the engine that the configuration names.
func (p *Project) openChosenEngine(ctx context.Context, chosen config.Sandbox) (sandbox.Engine, error) {
	options := p.shared
	options.Runtime, options.Cluster = chosen.Runtime, new(kubernetes.Settings(chosen.Kubernetes))
	engine, err := openEngine(ctx, chosen.Engine, options)
	if err != nil || chosen.Engine != engines.Kubernetes {
		return engine, err
	}
	record, err := json.Marshal(options.Cluster.Resolved())
	if err == nil {
		err = errors.Join(os.MkdirAll(p.StateDir, 0o700), statefile.Write(p.clusterFile(), record))
	}
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return engine, nil
}

// reopenEngine opens an engine to clear up. It contacts no cluster that this checkout has not used.
func (p *Project) reopenEngine(ctx context.Context, name string) (sandbox.Engine, error) {
	options := p.shared
	if record, err := os.ReadFile(p.clusterFile()); err == nil && json.Unmarshal(record, &options.Cluster) != nil {
		options.Cluster = nil
	}
	return openEngine(ctx, name, options)
}

// ownerOn returns the label of an owner's containers. A remote engine may serve other
// machines, whose checkouts have the same paths, so there the label also names this one.
func (p *Project) ownerOn(engine sandbox.Info, owner string) (string, error) {
	if !engine.Remote {
		return owner, nil
	}
	path := filepath.Join(p.shared.StateDir, "machine")
	lock, err := statefile.WaitLock(path + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Release() //nolint:errcheck // a file that stays behind holds no lock
	id, err := os.ReadFile(path)
	if err != nil || len(id) == 0 {
		id = []byte(rand.Text()[:10])
		err = statefile.Write(path, id)
	}
	return string(id) + "-" + owner, err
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
