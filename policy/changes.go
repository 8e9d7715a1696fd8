package policy

import (
	"fmt"
	"slices"
	"sync"
)

// Kind is what happened to a path.
type Kind int

// The kinds of change. A rename is a deletion and an addition.
const (
	Added Kind = iota + 1
	Modified
	Deleted
)

// Mode is what a path is in a git tree.
type Mode int

// The modes of a tree's entries.
const (
	File Mode = iota
	Executable
	Symlink
	Gitlink
)

// Change is one path that differs between two trees.
type Change struct {
	// Path has forward slashes, and starts at the repository's root.
	Path string
	Kind Kind
	// Mode is the new mode, or the old one of a deleted path.
	Mode Mode
	// Old and New read the content on demand. They are nil where there is none.
	Old, New func() ([]byte, error)
}

// Refusal is one reason why a change cannot land. It never quotes a secret.
type Refusal struct {
	Path string
	// Reason and Remedy are phrases, for the agent and for the user alike.
	Reason, Remedy string
	// Conflict marks a merge that is not resolved.
	Conflict bool
	// Manifest marks a change of dependencies, which the user can approve.
	Manifest bool
	// Packages names what a manifest adds or changes, where its format is known.
	Packages []string
}

// CheckChanges lists what the level refuses, in the order of the changes. A path
// may be refused more than once, so that approving a manifest approves nothing
// else in it. link gives the target of a symlink in the new tree.
func (p Policy) CheckChanges(changes []Change, link func(path string) (target string, ok bool)) ([]Refusal, error) {
	g := guard{Policy: p, links: newLinks(changes, link), secrets: newSecretCheck(changes)}
	var refusals []Refusal
	for _, change := range changes {
		// The checks share one reading of the content, which is let go before the next change's.
		change.Old, change.New = once(change.Old), once(change.New)
		for _, check := range []func(Change) (*Refusal, error){g.checkMarkers, g.checkEntry, g.checkPath, g.checkContent} {
			refusal, err := check(change)
			if err != nil {
				return nil, fmt.Errorf("check the change to %q: %w", change.Path, err)
			}
			if refusal != nil {
				refusal.Path = change.Path
				refusals = append(refusals, *refusal)
			}
		}
	}
	return refusals, nil
}

type guard struct {
	Policy
	links   links
	secrets secretCheck
}

// checkEntry refuses what no level and no setting allows.
func (g guard) checkEntry(change Change) (*Refusal, error) {
	names := foldPath(change.Path)
	switch {
	case change.Kind == Deleted:
		return nil, nil
	case change.Mode == Gitlink:
		return &Refusal{Reason: "it adds or moves a submodule", Remedy: "undo that, or add the content as plain files"}, nil
	case slices.Contains(names, ".git"):
		return &Refusal{Reason: "some systems take it for git's own folder", Remedy: "give it another name"}, nil
	case slices.ContainsFunc(g.copied, func(copied string) bool { return within(names, foldPath(copied)) }):
		return &Refusal{Reason: "it comes from sandbox.copy, and is never committed", Remedy: "keep it ignored by git"}, nil
	}
	return nil, nil
}

func (g guard) checkPath(change Change) (*Refusal, error) {
	rule, found := ruleFor(change)
	if !found || g.Level < rule.from || g.allowsPath(change.Path) {
		return nil, nil
	}
	refusal := &Refusal{Reason: "it is " + rule.what, Remedy: "undo the change; the user can allow it with safety.allow_paths"}
	if !rule.manifest {
		return refusal, nil
	}
	before, after, err := change.contents()
	if err != nil {
		return nil, err
	}
	refusal.Manifest = true
	refusal.Remedy = "the user can approve it with `ralph retry TASK --allow-deps`"
	refusal.Packages, err = withoutSecrets(changedPackages(change.Path, before, after))
	return refusal, err
}

func (g guard) checkContent(change Change) (*Refusal, error) {
	switch {
	case g.Level == Minimal, change.Kind == Deleted, change.Mode == Gitlink:
		return nil, nil
	case change.Mode == Symlink:
		return g.links.check(change)
	}
	// Listing a file that no path rule protects can only be meant to exempt it from the secret scan. Allowing a protected file, such as a
	// workflow, or a whole folder does not exempt it.
	if slices.Contains(g.allowPaths, change.Path) {
		if _, covered := ruleFor(change); !covered {
			return nil, nil
		}
	}
	return g.secrets.check(change)
}

func (c Change) contents() (before, after string, err error) {
	if before, err = read(c.Old); err != nil {
		return "", "", err
	}
	after, err = read(c.New)
	return before, after, err
}

func once(content func() ([]byte, error)) func() ([]byte, error) {
	if content == nil {
		return nil
	}
	return sync.OnceValues(content)
}

func read(content func() ([]byte, error)) (string, error) {
	if content == nil {
		return "", nil
	}
	data, err := content()
	return string(data), err
}
