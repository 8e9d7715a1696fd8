package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ralph/internal/browser"
	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/retry"
	"ralph/sandbox/guest"
)

// maxCopied bounds the files of sandbox.copy together, in bytes.
const maxCopied = 64 << 20

// sandboxOptions says what a pool of worktrees is for.
type sandboxOptions struct {
	journal *journal.Journal
	store   *repo.Store
	// dir holds the worktrees. It is removed afterwards if disposable is set.
	dir        string
	disposable bool
	// owner labels the containers. Whoever holds its lock may remove all that it has.
	owner  string
	branch string
	author repo.Identity
	// tip is where work starts, and base the user's own commit.
	tip, base repo.Commit
}

// openSandboxes removes the containers that a dead process of the same owner left, and returns its worktrees.
// The caller closes their Pool.
func (rt *Runtime) openSandboxes(ctx context.Context, o sandboxOptions) (s orchestrator.Sandboxes, err error) {
	options, err := rt.poolOptions(ctx, o)
	if err != nil {
		return s, err
	}
	s.Pool = worktree.NewPool(options)
	s.Retrier = retry.New(o.journal, rt.config.Limits.RetryDelay, o.dir, o.store.ObjectsDir())
	s.Invoker = invoke.New(invoke.Options{
		Config: rt.config, Policy: rt.policy, Journal: o.journal, Gateway: rt.gateway, Prompts: rt.prompts,
		Retrier: s.Retrier, Agents: rt.agents.byRole, Guest: options.Guest,
	})
	return s, nil
}

func (rt *Runtime) poolOptions(ctx context.Context, o sandboxOptions) (options worktree.Options, err error) {
	settings := rt.config.Sandbox
	options = worktree.Options{
		Engine: rt.engine, Image: rt.image, Store: o.store, Gateway: rt.gateway, Journal: o.journal, Policy: rt.policy,
		Dir: o.dir, Disposable: o.disposable, Mounts: settings.Mounts, Forward: settings.Forward,
		Setup: rt.config.Setup, Programs: rt.programs(), Base: o.base.Tree,
	}
	if longest := rt.config.Limits.MaxDuration; longest > 0 {
		options.Lifetime = longest + time.Hour // Work is still saved after the limit.
	}
	if options.Owner, err = rt.project.ownerOn(rt.engine.Info(), o.owner); err != nil {
		return options, err
	}
	owner := options.Owner
	swept := background(func() error { return rt.engine.Sweep(ctx, owner) })
	rt.warnUnenforced(o.journal)
	if options.Guest, err = guest.Install(filepath.Join(rt.project.shared.CacheDir, "guests")); err != nil {
		return options, err
	} else if options.Checkout, err = rt.checkoutOf(ctx, o); err != nil {
		return options, err
	}
	// newGateway has reported a variable that cannot be resolved.
	env, _ := settings.Env.Resolve(os.Getenv)
	options.SetupEnv, _ = settings.SetupEnv.Resolve(os.Getenv)
	found := rt.registries()
	options.Registries, options.RegistryPorts = found.Registries, found.LoopbackPorts()
	options.Env = slices.Concat(project.PythonEnv(guest.Cache, rt.image.Env), found.Env, env)
	for _, file := range found.Files {
		path := project.SettingsPath(guest.Home, guest.Cache, file.Path)
		options.Settings = append(options.Settings, guest.File{Path: path, Data: []byte(file.Content)})
	}
	for _, warning := range found.Warnings {
		o.journal.Warn("%s", warning)
	}
	return options, swept()
}

// programs lists what the configuration itself has the sandbox run.
func (rt *Runtime) programs() (names []string) {
	names = slices.Clone(rt.agents.programs)
	for _, command := range rt.config.Setup {
		names = append(names, project.Programs(command)...)
	}
	for _, gate := range rt.config.Gates {
		names = append(names, project.Programs(gate.Cmd)...)
	}
	for _, service := range rt.config.Services {
		names = append(names, project.Programs(service.Start)...)
	}
	if rt.config.UI.AgentBrowser.Enabled {
		names = append(names, browser.Programs...)
	}
	return names
}

// checkoutOf gathers what every worktree has besides its tree.
func (rt *Runtime) checkoutOf(ctx context.Context, o sandboxOptions) (c guest.Checkout, err error) {
	c = guest.Checkout{Branch: o.branch, Name: o.author.Name, Email: o.author.Email, Shallow: o.store.Shallow()}
	modules, missing, err := o.store.ImportModules(ctx, o.tip.Tree)
	if err != nil {
		return c, err
	}
	for _, module := range modules {
		c.Modules = append(c.Modules, guest.Module{Path: module.Path, Commit: module.Commit.String()})
	}
	if len(missing) > 0 {
		o.journal.Warn("These submodules are empty in the sandbox: %s. Fetch them with `git submodule update --init --recursive`",
			strings.Join(missing, ", "))
	}
	if c.LFS, missing, err = o.store.ImportLFS(ctx, o.tip); err != nil {
		return c, err
	} else if len(missing) > 0 {
		o.journal.Warn("The sandbox has only pointers for %s, such as %s. Run `git lfs pull`",
			english.Count(len(missing), "LFS file"), missing[0])
	}
	for _, name := range rt.config.Sandbox.Copy {
		if entry, _ := o.store.Lookup(o.tip.Tree, name); !entry.Hash.IsZero() {
			return c, fmt.Errorf("sandbox.copy names %s, which git tracks: name only files and folders that are not committed", name)
		}
		c.Exclude = append(c.Exclude, worktree.Literal(name))
	}
	c.Files, err = readCopied(rt.project.Checkout.Root, rt.config.Sandbox.Copy)
	return c, err
}

// readCopied reads the files and folders of sandbox.copy. No link may lead out of the checkout.
func readCopied(dir string, names []string) (files []guest.File, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var size int64
	for _, name := range names {
		err := fs.WalkDir(root.FS(), path.Clean(name), func(name string, _ fs.DirEntry, err error) error {
			info, statErr := root.Stat(name)
			if err != nil || statErr != nil || !info.Mode().IsRegular() {
				return statErr
			}
			if size += info.Size(); size > maxCopied {
				return errors.New("its files are larger than 64 MiB together: use sandbox.mounts for large ones")
			}
			data, err := root.ReadFile(name)
			files = append(files, guest.File{Path: name, Data: data, Executable: info.Mode()&0o100 != 0})
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("sandbox.copy: %w", err)
		}
	}
	return files, nil
}

// fetch brings a commit of the checkout into a store. The zero hash gives an empty first commit.
func fetch(ctx context.Context, store *repo.Store, name string, commit repo.Hash, author repo.Identity) (repo.Commit, error) {
	if err := store.Create(); err != nil {
		return repo.Commit{}, err
	}
	if commit.IsZero() {
		return store.FirstCommit(author)
	}
	if err := store.Import(ctx, name, commit); err != nil {
		return repo.Commit{}, err
	}
	return store.Commit(commit)
}
