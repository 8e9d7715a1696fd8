package app

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator/plan"
	"ralph/prompts"
	"ralph/sandbox/engines"
)

// Project is a checkout, and the places where ralph keeps its state. Opening one writes nothing.
type Project struct {
	// Dir is the working directory, somewhere in Checkout.
	Dir      string
	Checkout *repo.Checkout
	Store    *repo.Store
	Runs     journal.Runs
	// StateDir has what ralph must not lose of this checkout, and cacheDir its worktrees.
	StateDir, cacheDir string
	// shared are ralph's folders for all checkouts.
	shared engines.Options
	// id tells this checkout's folders and containers from those of others.
	id string
}

// OpenProject finds the checkout that holds dir.
func OpenProject(ctx context.Context, dir string) (p *Project, err error) {
	p = &Project{}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	} else if p.Dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	} else if p.Checkout, err = repo.Find(ctx, p.Dir); err != nil {
		return nil, err
	} else if p.shared, err = sharedDirs(); err != nil {
		return nil, err
	}
	// A new repository at the same path, as in CI, is the same project: its branches say what is done.
	p.id = fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.Checkout.Root+"\x00"+p.shared.StateDir)))
	p.StateDir, p.cacheDir = filepath.Join(p.shared.StateDir, "checkouts", p.Name()), filepath.Join(p.shared.CacheDir, "checkouts", p.Name())
	p.Store = repo.NewStore(filepath.Join(p.StateDir, "store.git"), p.Checkout)
	p.Runs = journal.Runs(filepath.Join(p.StateDir, "runs"))
	return p, nil
}

// Name is short, safe in a path, and different for each checkout on this machine.
func (p *Project) Name() string { return plan.Slug(filepath.Base(p.Checkout.Root)) + "-" + p.id }

func sharedDirs() (dirs engines.Options, err error) {
	if dirs.StateDir, err = config.StateDir(os.Getenv); err == nil {
		dirs.CacheDir, err = config.CacheDir(os.Getenv)
	}
	return dirs, err
}

// SafeEnviron is the environment without the folders of PATH through which the repository could get a program run.
func (p *Project) SafeEnviron() []string {
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		target, _ := filepath.EvalSymlinks(dir)
		return !filepath.IsAbs(dir) || strings.HasPrefix(target+"/", p.Checkout.Root+"/")
	})
	others := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	return append(others, "PATH="+strings.Join(path, string(filepath.ListSeparator)))
}

// loadPrompts lays the user's own templates, and then the repository's, over the built-in ones.
func (p *Project) loadPrompts() (*prompts.Set, error) {
	own, err := config.UserDir(os.Getenv)
	if err != nil {
		return nil, err
	}
	return prompts.Load(own, p.Checkout.Root)
}

// leftOut lists the changes in the checkout that a sandbox will not see. ralph's
// own files and the task list are not among them: those are read from there.
func (p *Project) leftOut(ctx context.Context, taskFile string) []string {
	paths, _ := p.Checkout.Uncommitted(ctx) // It is only for a notice.
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.HasPrefix(path, ".ralph") || path == taskFile || strings.HasSuffix(path, "/") && strings.HasPrefix(taskFile, path)
	})
}

func noteLeftOut(j *journal.Journal, paths []string) {
	const shown = 3
	if len(paths) > shown {
		paths = append(paths[:shown], fmt.Sprintf("and %d more", len(paths)-shown))
	}
	if len(paths) > 0 {
		j.Notice(journal.Tag{}, "Starting from HEAD: uncommitted changes are left out (%s)", strings.Join(paths, ", "))
	}
}
