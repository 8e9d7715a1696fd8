package engines

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"ralph/images"
	"ralph/sandbox/docker"
)

// BuildOptions describe a build of Dockerfile.agent.
type BuildOptions struct {
	// Project is the folder whose files name the toolchain versions.
	Project string
	// Base replaces the base image, unless it is empty.
	Base string
	// Rebuild builds an image that exists already, to bring its programs up to date.
	Rebuild bool
	// Output receives the builder's log. It may be nil.
	Output io.Writer
	// Starting is called if there is something to build. It may be nil.
	Starting func()
}

// BuildImage builds the agent image for a project, which needs Docker or
// Podman. It returns a name that every engine can prepare.
func BuildImage(ctx context.Context, opts BuildOptions) (string, error) {
	toolchains, err := images.DetectToolchains(opts.Project)
	if err != nil {
		return "", err
	}
	recipe := images.Recipe{Base: opts.Base, Toolchains: toolchains}
	daemon, err := docker.Connect(ctx)
	if err != nil {
		return "", fmt.Errorf("building an image needs Docker or Podman: %w", err)
	}
	defer daemon.Close()
	id, err := daemon.ImageID(ctx, recipe.Name())
	if err == nil && (id == "" || opts.Rebuild) {
		if opts.Starting != nil {
			opts.Starting()
		}
		err = daemon.Build(ctx, recipe, cmp.Or(opts.Output, io.Discard))
	}
	if err != nil {
		return "", err
	}
	return recipe.Name(), nil
}
