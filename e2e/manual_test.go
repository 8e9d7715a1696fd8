package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/cli"
	"ralph/internal/testutil"
)

var (
	// shownCommand finds ralph's commands in code spans, and on lines of their own.
	shownCommand = regexp.MustCompile("(?m)`ralph ([a-z-][^`]*)`|^(?:    |\\$ )ralph ([a-z-].*)$")
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	jsonBlock    = regexp.MustCompile("(?s)```json\n(.*?)```")
)

func manualPage(t *testing.T, name string) string {
	page, err := os.ReadFile(filepath.Join(testutil.Source(), name))
	require.NoError(t, err)
	return string(page)
}

// typedCommands returns the lines of a page's shell blocks that start with ralph.
func typedCommands(page string) (lines []string) {
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			if strings.HasPrefix(line, "ralph ") {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	}
	return lines
}

// unknownIn returns the command or the flag of a command line that ralph does not have, if there is one.
func unknownIn(line string) string {
	line, _, _ = strings.Cut(line, " #")
	line, _, _ = strings.Cut(line, " | ")
	line, _, _ = strings.Cut(line, " -- ")
	root := cli.NewRoot(nil)
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	words := strings.Fields(line)
	cmd, rest, err := root.Find(words)
	if err != nil || cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
		return line
	}
	cmd.InitDefaultHelpFlag()
	for _, word := range words {
		name, isFlag := strings.CutPrefix(strings.Trim(word, "[]"), "--")
		if name, _, _ = strings.Cut(name, "="); isFlag && cmd.Flag(strings.TrimSuffix(name, "[")) == nil {
			return word
		}
	}
	return ""
}

func TestTheManualNamesOnlyRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"walk", "image burn", "--fast"}, []string{unknownIn("walk"), unknownIn("image burn"), unknownIn("run --fast")})
	pages, err := filepath.Glob(filepath.Join(testutil.Source(), "docs", "*.md"))
	require.NoError(t, err)
	checked := 0
	for _, path := range append(pages, "README.md") {
		name := strings.TrimPrefix(path, testutil.Source())
		page := manualPage(t, name)
		lines := typedCommands(page)
		for _, found := range shownCommand.FindAllStringSubmatch(page, -1) {
			lines = append(lines, found[1]+found[2])
		}
		for _, line := range lines {
			assert.Empty(t, unknownIn(strings.TrimPrefix(line, "ralph ")), "%s: %s", name, line)
			checked++
		}
	}
	assert.Greater(t, checked, 50)
}

// The project is the README's own task list, and the agent a script.
func TestTheManualsCommandsWork(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"README.md", "docs/install.md", "docs/ci.md", "docs/watching.md"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, writesOwnFile)
			p.Write("prd.json", jsonBlock.FindStringSubmatch(manualPage(t, "README.md"))[1])
			p.Commit()
			var followers []*testutil.Process
			if name == "docs/watching.md" {
				pauseAtStart(p)
				followers = append(followers, p.Command("run").Begin())
				followers[0].Await("Paused")
			}
			lines := typedCommands(manualPage(t, name))
			require.NotEmpty(t, lines)
			for _, line := range lines {
				typed := p.Command()
				typed.Path, typed.Args = "/bin/sh", []string{"sh", "-c", p.Binary + strings.TrimPrefix(line, "ralph")}
				followers = append(followers, typed.Begin())
				if !strings.HasPrefix(line, "ralph watch") && !strings.Contains(line, "--follow") {
					typed.End()
				}
				// The commands that come next read what the run has done.
				if line == "ralph resume" {
					followers[0].End()
				}
			}
			for _, process := range followers {
				result := process.End()
				assert.Zero(t, result.Code, "%s\n%s", process.Args, result)
				assert.NotEmpty(t, result.Stdout, process.Args)
			}
		})
	}
}
