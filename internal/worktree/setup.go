package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"ralph/internal/bounded"
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/results"
	"ralph/internal/results/collect"
	"ralph/policy"
	"ralph/sandbox/guest"
)

const (
	setupTimeout = 30 * time.Minute
	// unfinished is the key of an installation that has not succeeded. It matches no tree, so setup runs again.
	unfinished = "unfinished"
	// maxKnown bounds the trees whose requirements are remembered.
	maxKnown = 256
)

// requirements is what a tree needs in a worktree, as configured or detected.
type requirements struct {
	// key changes when setup must run again. It is empty for a tree with no setup.
	key                     string
	setup, ignore, programs []string
	gates                   []project.Gate
}

// SetupKey changes when a tree's dependencies must be installed again.
func (p *Pool) SetupKey(tree repo.Hash) string { return p.requirementsOf(tree).key }

// Gates returns the gates that are detected in a tree.
func (p *Pool) Gates(tree repo.Hash) []project.Gate { return p.requirementsOf(tree).gates }

func (p *Pool) requirementsOf(tree repo.Hash) requirements {
	p.mu.Lock()
	n, known := p.known[tree]
	p.mu.Unlock()
	if known {
		return n
	}
	found := project.Detect(p.Store.FS(tree))
	n = requirements{setup: p.Setup, ignore: found.Ignore, programs: found.Programs, gates: found.Gates}
	if n.setup == nil {
		n.setup = found.Setup
	}
	if len(n.setup) > 0 {
		n.key = p.keyOf(tree, n.setup)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.known) >= maxKnown {
		clear(p.known)
	}
	p.known[tree] = n
	return n
}

// keyOf hashes what setup depends on: its commands, the image, the manifests and any file that a command names.
func (p *Pool) keyOf(tree repo.Hash, setup []string) string {
	sum := sha256.New()
	manifests, err := p.Store.Digest(tree, policy.IsManifest)
	if err != nil {
		manifests = tree
	}
	fmt.Fprintf(sum, "%q %s %s", setup, p.Image.Digest, manifests)
	for word := range strings.FieldsSeq(strings.Join(setup, " ")) {
		if entry, err := p.Store.Lookup(tree, path.Clean(strings.Trim(word, `"';&|()`))); err == nil && entry.Mode.IsFile() {
			fmt.Fprint(sum, entry.Hash)
		}
	}
	return fmt.Sprintf("%.10x", sum.Sum(nil))
}

// SetupError is a setup command that failed.
type SetupError struct{ Command, Failure, Output string }

func (e *SetupError) Error() string { return fmt.Sprintf("setup `%s` %s", e.Command, e.Failure) }

// Provision brings the workspace to a view, with its dependencies installed.
// After a *SetupError the workspace has the view all the same.
func (c *Container) Provision(ctx context.Context, view View, tag journal.Tag) error {
	w := c.w
	c.requirements = c.pool.requirementsOf(view.Tree)
	if w.state.Reusable && w.state.Installed.Key == c.requirements.key {
		return c.checkout(ctx, view)
	}
	seed, exact := c.pool.seed(c.requirements.key)
	if !exact {
		seed, _ = c.pool.seed(c.pool.base.key)
	}
	if exact || !w.state.Reusable {
		if err := c.reset(ctx, seed, false); err != nil {
			return err
		}
	}
	if err := c.checkout(ctx, view); err != nil || exact {
		return err
	}
	// An agent may have written this tree, so its setup gets no secrets and, at strict, no registries.
	return c.install(ctx, view, Job{Step: policy.StepInstall, Tag: tag})
}

// Reinstall empties the worktree and runs setup afresh on a landed view, starting from only a seed's package cache. If setup
// needs secrets or, at strict, the registries, it must not run on a tree that an agent wrote. The whole seed is then used
// instead.
func (c *Container) Reinstall(ctx context.Context, view View, tag journal.Tag) (err error) {
	p := c.pool
	defer func() {
		c.w.state.Landed = view.Head.String()
		err = cmp.Or(err, c.w.save())
	}()
	c.requirements = p.requirementsOf(view.Tree)
	c.w.state.Reusable = false
	if c.requirements.key == "" || len(p.SetupEnv) > 0 || !p.Policy.Registries(policy.StepInstall) {
		return c.Provision(ctx, view, tag)
	}
	seed, _ := p.seed(p.base.key)
	if err := c.reset(ctx, installation{Key: seed.Key}, true); err != nil {
		return err
	}
	if err := c.checkout(ctx, view); err != nil {
		return err
	}
	return c.install(ctx, view, Job{Step: policy.StepInstall, Tag: tag})
}

// reset empties the worktree, and fills it from a seed.
func (c *Container) reset(ctx context.Context, seed installation, cacheOnly bool) error {
	w := c.w
	w.state, w.tree = state{Format: stateFormat, Unsaved: w.state.Unsaved, Copied: w.state.Copied}, repo.Hash{}
	if err := w.save(); err != nil {
		return err
	}
	err := c.call(ctx, func(ctx context.Context) (err error) {
		seed.At, err = w.storage.reset(ctx, c, seed.Key, cacheOnly)
		return err
	})
	if err != nil {
		return err
	}
	if cacheOnly {
		seed.Key = unfinished
	}
	w.state.Reusable, w.state.Installed, w.state.Copied = true, seed, c.pool.copied
	return w.save()
}

// install runs the tree's setup commands. job supplies their step, tag and environment.
func (c *Container) install(ctx context.Context, view View, job Job) error {
	w := c.w
	w.state.Installed = installation{Key: unfinished, At: time.Now()}
	if err := w.save(); err != nil {
		return err
	}
	log := c.pool.Journal.Log(job.Tag.Iteration, journal.GatesLog)
	defer log.Close()
	job.Timeout = setupTimeout
	var failure error
	for _, command := range c.requirements.setup {
		c.pool.Journal.Emit(journal.Event{Kind: journal.SetupStarted, Tag: job.Tag, Name: command})
		result, output, err := c.RunScript(ctx, command, job, log)
		c.pool.Journal.Emit(journal.Event{Kind: journal.SetupFinished, Tag: job.Tag, Name: command})
		if err != nil {
			return err
		} else if !result.OK() {
			failure = &SetupError{command, result.Failure(), output}
			break
		}
	}
	if failure == nil {
		err := c.call(ctx, func(ctx context.Context) (err error) {
			w.state.Installed.Made, w.state.Installed.At, err = c.client.Installed(ctx, c.describe(view))
			return err
		})
		if content, ok := errors.AsType[guest.ContentError](err); ok {
			failure = &SetupError{Command: strings.Join(c.requirements.setup, "; "), Failure: content.Error()}
		} else if err != nil {
			return err
		} else {
			w.state.Installed.Key = c.requirements.key
		}
		// A lock file that setup wrote is cleaned away, so that an agent can commit its own.
		w.state.Installed.Made = slices.DeleteFunc(w.state.Installed.Made, policy.IsManifest)
	}
	// Setup may have changed tracked files.
	if err := c.checkout(ctx, view); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	return w.save()
}

// RunScript runs job with a shell script as its command. It writes the output to log, and returns an excerpt.
func (c *Container) RunScript(ctx context.Context, script string, job Job, log io.Writer) (Result, string, error) {
	var excerpt bounded.Excerpt
	output := c.pool.Gateway.Redactor(io.MultiWriter(log, &excerpt))
	fmt.Fprintf(log, "$ %s\n", c.pool.Gateway.Redact(script))
	// One pipe for both keeps the lines in the order in which they were printed.
	if script = "exec 2>&1\n" + script; job.Tests == nil {
		job.Args = Shell(script)
	} else {
		options := *job.Tests
		options.Self = c.pool.Guest.Self
		job.Args, job.Empty, job.Files = collect.Command(script, options)
	}
	job.IO = guest.IO{Stdout: output, Stderr: output}
	result, err := c.Run(ctx, job)
	_ = output.Close() // Neither writer fails.
	if err == nil && !result.OK() {
		fmt.Fprintf(log, "[%s]\n", result.Failure())
	}
	return result, excerpt.String(), err
}

// Tests returns the results of the last script that had Job.Tests.
func (c *Container) Tests(ctx context.Context) (results.Run, error) {
	lines, err := c.ReadFile(ctx, collect.ResultsFile, results.MaxSize)
	if tooLarge, ok := errors.AsType[*repo.RejectedError](err); ok {
		return results.Run{Reported: true, Tests: []results.Test{{Name: "the results", Status: results.Broken, Message: tooLarge.Reason}}}, nil
	}
	return results.Decode(c.pool.Gateway.Redact(lines)), err
}
