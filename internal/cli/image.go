package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/sandbox/engines"
)

func newImageCommand() *cobra.Command {
	var options engines.BuildOptions
	build := &cobra.Command{
		Use:   "build",
		Short: "Build the agent image, with the toolchain versions that this project names",
		Long: `Build Dockerfile.agent, which is part of ralph, with Docker or Podman. The image holds Claude Code and the
versions of Go, Node, Python and Rust that this project names. Its name goes to standard output:

  ralph run --image "$(ralph image build)"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return buildImage(cmd.Context(), options) },
	}
	build.Flags().StringVar(&options.Base, "base", "", "base image, of Debian or Ubuntu (default debian:stable-slim)")
	build.Flags().BoolVar(&options.Rebuild, "rebuild", false, "build an image that exists already, to bring its programs up to date")
	image := &cobra.Command{
		Use: "image", Short: "Build the image for machines where --image host cannot serve", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	image.AddCommand(build)
	return image
}

func buildImage(ctx context.Context, options engines.BuildOptions) error {
	options.Project, options.Output = ".", os.Stderr
	if checkout, err := repo.Find(ctx, "."); err == nil {
		options.Project = checkout.Root
	}
	name, err := engines.BuildImage(ctx, options)
	if err != nil {
		return err
	}
	ui.Say(os.Stderr, "The image is ready. Use it with --image, or as sandbox.image")
	_, err = fmt.Println(name)
	return err
}
