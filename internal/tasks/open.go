package tasks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Request says which task list the user asked for, and where they stand.
type Request struct {
	// Dir is the working directory, and Root the top of the checkout. Both are absolute.
	Dir, Root string
	// Path is a task file, or a folder that has one. When it is empty, and Beads, Epic and Prompt are too, the
	// usual places are tried.
	Path string
	// Branch is the current branch, which names the epic when Epic is empty.
	Branch string
	Beads  bool
	Epic   string
	// Prompt is a file whose text is the only task.
	Prompt string
}

const planRemedy = "make one with `ralph plan PRD.md`"

// Open finds the source that the request means, and checks that it loads. Neither Open nor Load changes the source.
func Open(ctx context.Context, req Request) (Source, error) {
	source, err := req.find(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := source.Load(ctx); err != nil {
		return nil, err
	}
	return source, nil
}

func (req Request) find(ctx context.Context) (Source, error) {
	beads := req.Beads || req.Epic != ""
	switch {
	case (beads && req.Path != "") || (req.Prompt != "" && (beads || req.Path != "")):
		return nil, errors.New("a task file, --beads and --prompt each name the tasks; give only one of them")
	case beads:
		return openBeads(ctx, req)
	case req.Prompt != "":
		path := req.absolute(req.Prompt)
		if !exists(path) {
			return nil, fmt.Errorf("the prompt %s does not exist; check the path", req.Prompt)
		}
		return &prompt{file{name: req.shown(path), path: path, parse: parsePrompt}}, req.checkLink(path)
	case req.Path != "":
		return req.findPath()
	}
	if path, ok := firstFile([]string{req.Dir, req.Root}, ".ralph/prd.json", "prd.json"); ok {
		return req.fileAt(path), req.checkLink(path)
	}
	if hasBeads(req.Root) {
		return openBeads(ctx, req)
	}
	return nil, errors.New("prd.json not found, here or in .ralph/; name a task file, or " + planRemedy)
}

func (req Request) findPath() (Source, error) {
	path := req.absolute(req.Path)
	if !exists(path) {
		return nil, fmt.Errorf("task file %s not found; check the path, or %s", req.Path, planRemedy)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		var ok bool
		if path, ok = firstFile([]string{path}, "prd.json", ".ralph/prd.json"); !ok {
			return nil, fmt.Errorf("prd.json not found in %s; name a task file, or %s", req.Path, planRemedy)
		}
	}
	return req.fileAt(path), req.checkLink(path)
}

// checkLink keeps a link that came with a clone from having a file elsewhere read and rewritten.
func (req Request) checkLink(path string) error {
	// Loading reports a path that leads nowhere.
	target, _ := filepath.EvalSymlinks(path)
	root, _ := filepath.EvalSymlinks(req.Root)
	if target != "" && (within(req.Root, path) || within(root, path)) && !within(root, target) {
		return fmt.Errorf("%s leads out of the repository through a link; to use that file, pass its real path, %s", req.shown(path), target)
	}
	return nil
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func (req Request) fileAt(path string) Source {
	return &file{name: req.shown(path), path: path, parse: Parse}
}

func (req Request) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(req.Dir, path)
}

// shown returns the path from the top of the checkout where it can, so that a source has one name from any folder.
func (req Request) shown(path string) string {
	if relative, err := filepath.Rel(req.Root, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func firstFile(dirs []string, names ...string) (path string, ok bool) {
	for _, dir := range slices.Compact(dirs) {
		for _, name := range names {
			if path := filepath.Join(dir, name); dir != "" && exists(path) {
				return path, true
			}
		}
	}
	return "", false
}

// exists counts a file that cannot be read as there, so that the reason is reported and no other list is run instead.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
