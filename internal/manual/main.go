// Command manual writes what is derived from ralph's tree of commands. It is a
// program of its own so that ralph need not link the libraries for that.
//
//	manual reference   prints docs/commands.md
//	manual files DIR   writes manual pages and completions below DIR, laid out as in /usr/share
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"ralph/internal/cli"
)

func main() {
	root := cli.NewRoot(nil)
	root.InitDefaultCompletionCmd()
	err := errors.New("usage: manual reference | manual files DIR")
	if args := os.Args[1:]; len(args) == 1 && args[0] == "reference" {
		_, err = os.Stdout.WriteString(reference(root))
	} else if len(args) == 2 && args[0] == "files" {
		err = writeFiles(root, args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func writeFiles(root *cobra.Command, dir string) error {
	root.DisableAutoGenTag = true
	for name, write := range map[string]func(path string) error{
		"bash-completion/completions/ralph":    func(path string) error { return root.GenBashCompletionFileV2(path, true) },
		"fish/vendor_completions.d/ralph.fish": func(path string) error { return root.GenFishCompletionFile(path, true) },
		"zsh/site-functions/_ralph":            root.GenZshCompletionFile,
		"man/man1/ralph.1": func(path string) error {
			return doc.GenManTree(root, &doc.GenManHeader{Source: "ralph", Manual: "ralph manual"}, filepath.Dir(path))
		},
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := write(path); err != nil {
			return err
		}
	}
	return nil
}

func reference(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("# Commands\n\nThis is what `--help` says of each command. `make docs` writes this page. " +
		"The keys are in [Configuration](configuration.md).\n")
	var describe func(*cobra.Command)
	describe = func(cmd *cobra.Command) {
		if cmd.Runnable() {
			text := strings.TrimSpace(cmd.Long)
			if text == "" {
				text = cmd.Short + "."
			}
			usage := strings.TrimSpace(cmd.UseLine() + "\n\n" + text + "\n\n" + cmd.LocalFlags().FlagUsagesWrapped(110))
			fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n```\n", cmd.CommandPath(), usage)
		}
		for _, inner := range cmd.Commands() {
			if inner.IsAvailableCommand() && inner.Name() != "completion" {
				describe(inner)
			}
		}
	}
	describe(root)
	return page.String()
}
