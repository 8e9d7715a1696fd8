package prompting

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/bounded"
	"ralph/internal/config"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/textfile"
	"ralph/orchestrator/plan"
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

// reader reads the user's documents, from their checkout or from the branch.
type reader struct {
	checkout *repo.Checkout
	store    *repo.Store
	// base is the user's own commit.
	base repo.Hash
	// list is the task file's absolute path, if there is one, and listInside says whether that is in the checkout.
	list       string
	listInside bool
}

func readerOf(p *plan.Plan) reader {
	return reader{p.Checkout, p.Store, p.Branch.Base, p.Source.Path(), p.File.Path != ""}
}

// Instructions reads the repository's instruction files, for an agent that has no task list. It reads the file named native by itself.
func Instructions(checkout *repo.Checkout, store *repo.Store, head repo.Commit, native string) ([]prompts.Document, error) {
	instructions, _, err := reader{checkout: checkout, store: store, base: head.Hash}.documents(tasks.Task{}, head.Tree, native, nil)
	return instructions, err
}

// CheckDocuments reads the files that every prompt will carry, so that a bad one stops the run before it starts.
func CheckDocuments(p *plan.Plan, skills []config.Skill) error {
	_, _, err := readerOf(p).documents(tasks.Task{}, repo.Hash{}, "", skills)
	return err
}

// documents gathers the user's instructions and the task's background. The agent reads the file named native by itself.
func (r reader) documents(task tasks.Task, tip repo.Hash, native string, skills []config.Skill) (
	instructions, background []prompts.Document, err error,
) {
	add := func(to *[]prompts.Document, name, text string, readErr error) {
		if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		} else if strings.TrimSpace(text) != "" && !slices.ContainsFunc(*to, func(d prompts.Document) bool { return d.Text == text }) {
			*to = append(*to, prompts.Document{Name: name, Text: text})
		}
	}
	known, _ := fs.ReadFile(r.store.FS(tip), native)
	for _, name := range instructionFiles {
		if text, err := r.current(tip, filepath.Join(r.checkout.Root, name), maxDocument); text != string(known) || err != nil {
			add(&instructions, name, text, err)
		}
	}
	if r.list != "" {
		dir := filepath.Dir(r.list)
		if own := filepath.Join(dir, "PROMPT.md"); own != r.list {
			text, err := r.fromCheckout(own, maxDocument)
			add(&instructions, "PROMPT.md", text, err)
		}
		text, err := r.current(tip, filepath.Join(dir, "progress.txt"), maxProgress)
		add(&background, "progress.txt", bounded.End(text, shownProgress), err)
	}
	for _, skill := range skills {
		text, readErr := r.fromCheckout(filepath.Join(r.checkout.Root, skill.File), maxDocument)
		if errors.Is(readErr, fs.ErrNotExist) {
			readErr = fmt.Errorf("skills names %s, which does not exist: write it, or remove the entry", skill.File)
		}
		add(&instructions, skill.File, text, readErr)
	}
	if task.Spec != "" && err == nil {
		var text string
		if text, err = r.spec(task, tip); err == nil {
			add(&background, task.Spec, text, nil)
		}
	}
	return instructions, background, err
}

// missingSpec is a spec that cannot be shown. The task goes ahead without it.
type missingSpec struct{ error }

// spec finds the file that a task names, beside the list or from the top of the checkout.
func (r reader) spec(task tasks.Task, tip repo.Hash) (string, error) {
	name, _, _ := strings.Cut(strings.ReplaceAll(task.Spec, `\`, "/"), "#")
	if path.Ext(name) == "" {
		name += ".md"
	}
	problem := fs.ErrNotExist
	for _, dir := range []string{filepath.Dir(r.list), r.checkout.Root, "/"} {
		if filepath.IsAbs(name) != (dir == "/") || !filepath.IsAbs(dir) {
			continue
		}
		text, err := r.current(tip, filepath.Join(dir, name), maxDocument)
		if err == nil {
			return text, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			problem = err
		}
	}
	return "", &missingSpec{fmt.Errorf("the spec %s of task %s is left out of its prompt: %w", task.Spec, task.ID, problem)}
}

// current reads a file from the checkout, unless the branch has changed it or only the branch may be shown.
func (r reader) current(tip repo.Hash, file string, limit int64) (string, error) {
	text, err := r.fromCheckout(file, limit)
	name, _ := filepath.Rel(r.checkout.Root, file)
	onBranch, readErr := fs.ReadFile(r.store.FS(tip), name)
	if readErr != nil || int64(len(onBranch)) > limit {
		return text, err
	}
	if base, baseErr := r.store.Commit(r.base); err == nil && baseErr == nil {
		if before, _ := fs.ReadFile(r.store.FS(base.Tree), name); slices.Equal(before, onBranch) {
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
func (r reader) fromCheckout(file string, limit int64) (string, error) {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	if !slices.Contains(documentTypes, strings.ToLower(filepath.Ext(target))) {
		return "", fmt.Errorf("%s is not a document (%s), so only a committed copy is shown to agents", file, strings.Join(documentTypes, ", "))
	}
	// People keep keys in plain text files too, and have git ignore those.
	isText := strings.EqualFold(filepath.Ext(target), ".txt") && filepath.Base(target) != "progress.txt"
	if isText && r.checkout.Ignores(context.Background(), target) {
		return "", fmt.Errorf("%s is a text file that git ignores, so it may be private: commit it, or give it the ending .md", file)
	}
	root := r.checkout.Root
	if r.list != "" && !r.listInside && !strings.HasPrefix(file, root+"/") && !strings.HasPrefix(r.list, root+"/") {
		root = filepath.Dir(r.list)
	}
	return textfile.ReadInside(root, file, limit)
}
