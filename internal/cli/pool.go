package cli

import (
	"cmp"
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
	"ralph/policy"
	"ralph/sandbox/guest"
)

// maxCopied bounds the files of sandbox.copy together, in bytes.
const maxCopied = 64 << 20

// workplace says what a pool of worktrees is for.
type workplace struct {
	// owner labels the containers. Whoever holds its lock may remove all that it has.
	owner  string
	branch string
	author repo.Identity
	// disposable is set if the cache folder is removed afterwards.
	disposable bool
}

// fetch brings a commit of the checkout into the store. The zero hash gives an empty first commit.
func (s *site) fetch(ctx context.Context, name string, commit repo.Hash, author repo.Identity) (repo.Commit, error) {
	if err := s.store.Create(); err != nil {
		return repo.Commit{}, err
	}
	if commit.IsZero() {
		return s.store.FirstCommit(author)
	}
	if err := s.store.Import(ctx, name, commit); err != nil {
		return repo.Commit{}, err
	}
	return s.store.Commit(commit)
}

// openPool removes what a dead process of the same owner left, and returns its worktrees.
// They can start a container at once, and take a job after supply.
func (e *equipment) openPool(ctx context.Context, j *journal.Journal, place workplace) (_ *worktree.Pool, err error) {
	owner, err := e.ownerOn(e.engine.Info(), place.owner)
	if err != nil {
		return nil, err
	}
	swept := background(func() error { return e.engine.Sweep(ctx, owner) })
	box := e.config.Sandbox
	disposable := place.disposable || e.cacheDir == e.stateDir // as in the site that doctor makes up
	options := worktree.Options{
		Engine: e.engine, Image: e.image, Store: e.store, Gateway: e.gateway, Journal: j, Policy: e.policy,
		Dir: e.cacheDir, Owner: owner, Disposable: disposable, SetupEnv: e.setupEnv, Mounts: box.Mounts, Forward: box.Forward,
		Setup: e.config.Setup, Programs: e.programs(),
		Checkout: guest.Checkout{Branch: place.branch, Name: place.author.Name, Email: place.author.Email},
	}
	if longest := e.config.Limits.MaxDuration; longest > 0 {
		options.Lifetime = longest + time.Hour // Work is still saved after the limit.
	}
	if options.Guest, err = guest.Install(filepath.Join(e.shared.CacheDir, "guests")); err != nil {
		return nil, err
	}
	if options.Checkout.Files, err = readCopied(e.checkout.Root, box.Copy); err != nil {
		return nil, err
	}
	e.warnUnenforced(j)
	if err := cmp.Or(e.store.Create(), swept()); err != nil {
		return nil, err
	}
	return worktree.NewPool(options), nil
}

// supply tells a pool what takes time to find out: what goes with a commit of the store, and the user's registries.
func (e *equipment) supply(ctx context.Context, pool *worktree.Pool, commit repo.Commit) (err error) {
	if err := e.describeCheckout(ctx, pool.Journal, &pool.Checkout, commit); err != nil {
		return err
	}
	found := e.registries()
	pool.RegistryPorts, pool.Env = found.LoopbackPorts, slices.Concat(project.PythonEnv(guest.Cache, e.image.Env), found.Env, e.env)
	for _, file := range found.Files {
		pool.Settings = append(pool.Settings, guest.File{Path: project.SettingsPath(guest.Home, guest.Cache, file.Path), Data: []byte(file.Content)})
	}
	for _, warning := range found.Warnings {
		warn(pool.Journal, "%s", warning)
	}
	pool.Registries, err = policy.ParseHosts(found.Hosts)
	return err
}

// programs lists what the configuration itself has the sandbox run.
func (e *equipment) programs() (names []string) {
	names = slices.Clone(e.agentPrograms)
	for _, command := range e.config.Setup {
		names = append(names, project.Programs(command)...)
	}
	for _, gate := range e.config.Gates {
		names = append(names, project.Programs(gate.Cmd)...)
	}
	for _, service := range e.config.Services {
		names = append(names, project.Programs(service.Start)...)
	}
	if e.config.UI.AgentBrowser.Enabled {
		names = append(names, browser.Programs...)
	}
	return names
}

// describeCheckout gathers what every worktree has besides its tree.
func (e *equipment) describeCheckout(ctx context.Context, j *journal.Journal, c *guest.Checkout, commit repo.Commit) error {
	modules, missing, err := e.store.ImportModules(ctx, commit.Tree)
	if err != nil {
		return err
	}
	for _, module := range modules {
		c.Modules = append(c.Modules, guest.Module{Path: module.Path, Commit: module.Commit.String()})
	}
	if len(missing) > 0 {
		warn(j, "These submodules are empty in the sandbox: %s. Fetch them with `git submodule update --init --recursive`", strings.Join(missing, ", "))
	}
	if c.LFS, missing, err = e.store.ImportLFS(ctx, commit); err != nil {
		return err
	} else if len(missing) > 0 {
		warn(j, "The sandbox has only pointers for %s, such as %s. Run `git lfs pull`", english.Count(len(missing), "LFS file"), missing[0])
	}
	c.Shallow = e.store.Shallow()
	for _, name := range e.config.Sandbox.Copy {
		if entry, _ := e.store.Lookup(commit.Tree, name); !entry.Hash.IsZero() {
			return fmt.Errorf("sandbox.copy names %s, which git tracks: name only files and folders that are not committed", name)
		}
		c.Exclude = append(c.Exclude, worktree.Literal(name))
	}
	return nil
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

func warn(j *journal.Journal, format string, args ...any) {
	j.Emit(journal.Event{Kind: journal.Warning, Message: fmt.Sprintf(format, args...)})
}

func notice(j *journal.Journal, format string, args ...any) {
	j.Emit(journal.Event{Kind: journal.Notice, Message: fmt.Sprintf(format, args...)})
}
