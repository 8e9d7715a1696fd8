// Package prompts holds what ralph says to agents: embedded templates, each of
// which a file of the same name can replace. Values are only ever inserted, so
// template syntax in a task or a note stays text.
package prompts

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"ralph/internal/textfile"
)

//go:embed *.md
var builtin embed.FS

const maxTemplate = 1 << 20

// Prompt is the data of one template.
type Prompt interface{ file() string }

// all has an empty value of each kind of Prompt.
var all = []Prompt{Implement{}, Approach{}, Test{}, Review{}, Browser{}, Plan{}, Analysis{}, Research{}, Questions{}, PRD{}, Tasks{}}

// Set is the templates in force.
type Set struct{ templates *template.Template }

// functions are those that templates may call.
var functions = template.FuncMap{
	"quote": quote,
	"lines": func(lines []string) string { return strings.Join(lines, "\n") },
	"add":   func(a, b int) int { return a + b },
}

// Load reads the built-in templates, then the user's own, and then those of
// the checkout at root. No link in the checkout may lead out of it.
func Load(userDir, root string) (*Set, error) {
	set := &Set{template.Must(template.New("").Funcs(functions).ParseFS(builtin, "*.md"))}
	places := []struct{ dir, bound string }{{filepath.Join(userDir, "prompts"), "/"}, {filepath.Join(root, ".ralph", "prompts"), root}}
	for _, place := range places {
		dir := place.dir
		paths, _ := fs.Glob(builtin, "*.md")
		for _, name := range paths {
			text, err := readTemplate(place.bound, filepath.Join(dir, name))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err == nil {
				_, err = set.templates.New(name).Parse(text)
			}
			if err != nil {
				return nil, fmt.Errorf("the prompt %s: %w", filepath.Join(dir, name), err)
			}
		}
	}
	// Render once now, so that a misspelt field fails at the start and not in the middle of a run.
	for _, prompt := range all {
		if err := set.templates.ExecuteTemplate(io.Discard, prompt.file(), prompt); err != nil {
			return nil, fmt.Errorf("the prompt %s: %w", prompt.file(), err)
		}
	}
	return set, nil
}

// readTemplate follows a link only to Markdown inside bound, so that it cannot name .env or .git/config.
func readTemplate(bound, path string) (string, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil && filepath.Ext(target) != ".md" {
		return "", errors.New("it is a link to a file that is not Markdown: copy the text there")
	}
	return textfile.ReadInside(bound, path, maxTemplate)
}

// Render fills in a prompt's template.
func (s *Set) Render(prompt Prompt) (string, error) {
	var text strings.Builder
	if err := s.templates.ExecuteTemplate(&text, prompt.file(), prompt); err != nil {
		return "", fmt.Errorf("the prompt %s: %w", prompt.file(), err)
	}
	return text.String(), nil
}

var backticks = regexp.MustCompile("`{3,}")

// quote puts text in a code fence that nothing in it can close.
func quote(text string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}
