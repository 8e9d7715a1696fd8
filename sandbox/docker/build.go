package docker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/moby/moby/client"

	"ralph/images"
)

// Build builds a recipe from the start, under the recipe's name, and writes the builder's log to output.
func (d *Daemon) Build(ctx context.Context, recipe images.Recipe, output io.Writer) error {
	var buildContext bytes.Buffer
	if err := recipe.WriteContext(&buildContext); err != nil {
		return err
	}
	args := map[string]*string{}
	for _, arg := range recipe.Args() {
		args[arg.Name] = &arg.Value
	}
	// Docker keeps these arguments out of the image's history.
	for _, lower := range []string{"http_proxy", "https_proxy", "no_proxy"} {
		upper := strings.ToUpper(lower)
		if value := cmp.Or(os.Getenv(upper), os.Getenv(lower)); value != "" {
			args[upper], args[lower] = &value, &value
		}
	}
	response, err := d.api.ImageBuild(ctx, &buildContext, client.ImageBuildOptions{
		Dockerfile: images.Dockerfile,
		Tags:       []string{recipe.Name()},
		BuildArgs:  args,
		// A cached step would keep an old Claude Code for ever.
		NoCache: true,
		Remove:  true, ForceRemove: true,
		// The build runs nothing of the project's, and needs the host's proxy and name servers.
		NetworkMode: "host",
	})
	if err == nil {
		err = follow(response.Body, output)
	}
	if err != nil {
		return fmt.Errorf("the build of %s failed, so check that Docker can reach the base image, Debian, conda-forge and npm: %.300w",
			images.Dockerfile, err)
	}
	return nil
}
