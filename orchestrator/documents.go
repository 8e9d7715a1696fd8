package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/textfile"
	"ralph/prompts"
)

const (
	maxDocument = 1 << 20
	// progress.txt only grows, so a long one is read and its end is used.
	maxProgress, shownProgress = 32 << 20, 32 << 10
)

// documentTypes are the files that a task may pull in from the checkout. A list
// from a stranger must not be able to name .env or a key.
var documentTypes = []string{".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".feature"}

// instructionFiles are where a repository tells agents how to work in it.
var instructionFiles = []string{"CLAUDE.md", "AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md"}

// Instructions reads the instruction files of a checkout whose HEAD is in the store, for an agent that has no task list.
func (c *Crew) Instructions(checkout *repo.Checkout, head repo.Commit, role string) ([]prompts.Document, error) {
	p := &Plan{Checkout: checkout, Store: c.Pool.Store, Branch: repo.Branch{Base: head.Hash}}
	instructions, _, err := p.documents(tasks.Task{}, head.Tree, c.agentFor(role).Reads(), nil)
	return instructions, err
}

// listPath is the task file's absolute path, or "" if there is none.
func (p *Plan) listPath() string {
	if p.Source == nil {
		return ""
	}
	return p.Source.Path()
}

// CheckDocuments reads the files that every prompt will carry, so that a bad one stops nothing halfway.
func (p *Plan) CheckDocuments(skills []config.Skill) error {
	_, _, err := p.documents(tasks.Task{}, repo.Hash{}, "", skills)
	return err
}

// documents gathers the user's instructions and the task's background. The agent reads the file named native by itself.
func (p *Plan) documents(task tasks.Task, tip repo.Hash, native string, skills []config.Skill) (instructions, background []prompts.Document, err error) {
	add := func(to *[]prompts.Document, name, text string, readErr error) {
		if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		} else if strings.TrimSpace(text) != "" && !slices.ContainsFunc(*to, func(d prompts.Document) bool { return d.Text == text }) {
			*to = append(*to, prompts.Document{Name: name, Text: text})
		}
	}
	known, _ := fs.ReadFile(p.Store.FS(tip), native)
	for _, name := range instructionFiles {
		if text, err := p.current(tip, filepath.Join(p.Checkout.Root, name), maxDocument); text != string(known) || err != nil {
			add(&instructions, name, text, err)
		}
	}
	if p.listPath() != "" {
		dir := filepath.Dir(p.listPath())
		if own := filepath.Join(dir, "PROMPT.md"); own != p.listPath() {
			text, err := p.fromCheckout(own, maxDocument)
			add(&instructions, "PROMPT.md", text, err)
		}
		text, err := p.current(tip, filepath.Join(dir, "progress.txt"), maxProgress)
		add(&background, "progress.txt", lastPart(text, shownProgress), err)
	}
	for _, skill := range skills {
		text, readErr := p.fromCheckout(filepath.Join(p.Checkout.Root, skill.File), maxDocument)
		if errors.Is(readErr, fs.ErrNotExist) {
			readErr = fmt.Errorf("skills names %s, which does not exist: write it, or remove the entry", skill.File)
		}
		add(&instructions, skill.File, text, readErr)
	}
	if task.Spec != "" && err == nil {
		var text string
		if text, err = p.spec(task, tip); err == nil {
			add(&background, task.Spec, text, nil)
		}
	}
	return instructions, background, err
}

// missingSpec is a spec that cannot be shown. The task goes ahead without it.
type missingSpec struct{ error }

// spec finds the file that a task names, beside the list or from the top of the checkout.
func (p *Plan) spec(task tasks.Task, tip repo.Hash) (string, error) {
	name, _, _ := strings.Cut(strings.ReplaceAll(task.Spec, `\`, "/"), "#")
	if path.Ext(name) == "" {
		name += ".md"
	}
	problem := fs.ErrNotExist
	for _, dir := range []string{filepath.Dir(p.listPath()), p.Checkout.Root, "/"} {
		if filepath.IsAbs(name) != (dir == "/") || !filepath.IsAbs(dir) {
			continue
		}
		text, err := p.current(tip, filepath.Join(dir, name), maxDocument)
		if err == nil {
			return text, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			problem = err
		}
	}
	return "", &missingSpec{fmt.Errorf("the spec %s of task %s is left out of its prompt: %w", task.Spec, task.ID, problem)}
}

// current reads a file from the checkout, unless the branch has changed it or only the branch may be shown.
func (p *Plan) current(tip repo.Hash, file string, limit int64) (string, error) {
	text, err := p.fromCheckout(file, limit)
	name, _ := filepath.Rel(p.Checkout.Root, file)
	onBranch, readErr := fs.ReadFile(p.Store.FS(tip), name)
	if readErr != nil || int64(len(onBranch)) > limit {
		return text, err
	}
	if base, baseErr := p.Store.Commit(p.Branch.Base); err == nil && baseErr == nil {
		if before, _ := fs.ReadFile(p.Store.FS(base.Tree), name); slices.Equal(before, onBranch) {
			return text, nil
		}
	}
	// What an agent wrote may not be text, and that must not stop the run.
	if decoded, decodeErr := textfile.Decode(onBranch); decodeErr == nil {
		return decoded, nil
	}
	return text, err
}

// fromCheckout reads a document that lies in the checkout, or beside a task list that is outside it.
func (p *Plan) fromCheckout(file string, limit int64) (string, error) {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	if !slices.Contains(documentTypes, strings.ToLower(filepath.Ext(target))) {
		return "", fmt.Errorf("%s is not a document (%s), so only a committed copy is shown to agents", file, strings.Join(documentTypes, ", "))
	}
	// People keep keys in plain text files too, and have git ignore those.
	if strings.EqualFold(filepath.Ext(target), ".txt") && filepath.Base(target) != "progress.txt" && p.Checkout.Ignores(context.Background(), target) {
		return "", fmt.Errorf("%s is a text file that git ignores, so it may be private: commit it, or give it the ending .md", file)
	}
	root := p.Checkout.Root
	if list := p.listPath(); list != "" && p.File.Path == "" && !strings.HasPrefix(file, root+"/") && !strings.HasPrefix(list, root+"/") {
		root = filepath.Dir(list)
	}
	return textfile.ReadInside(root, file, limit)
}
