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
	"ralph/policy"
	"ralph/sandbox/guest"
)

const (
	setupTimeout = 30 * time.Minute
	// unfinished is the key of an installation that is no tree's.
	unfinished = "unfinished"
	// maxKnown bounds the trees whose needs are remembered.
	maxKnown = 256
)

// needs is what a tree asks of a worktree.
type needs struct {
	// key changes when setup must run again. It is empty for a tree with no setup.
	key                     string
	setup, ignore, programs []string
	gates                   []project.Gate
}

// SetupKey changes when a tree's dependencies must be installed again.
func (p *Pool) SetupKey(tree repo.Hash) string { return p.needsOf(tree).key }

// Gates returns the gates that are detected in a tree.
func (p *Pool) Gates(tree repo.Hash) []project.Gate { return p.needsOf(tree).gates }

func (p *Pool) needsOf(tree repo.Hash) needs {
	p.mu.Lock()
	n, known := p.known[tree]
	p.mu.Unlock()
	if known {
		return n
	}
	found := project.Detect(p.Store.FS(tree))
	n = needs{setup: p.Setup, ignore: found.Ignore, programs: found.Programs, gates: found.Gates}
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

// keyOf sums up the setup commands, the image, the manifests and any file that a command names.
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
func (b *Container) Provision(ctx context.Context, view View, tag journal.Tag) error {
	w := b.w
	b.needs = b.pool.needsOf(view.Tree)
	if w.state.Sound && w.state.Installed.Key == b.needs.key {
		return b.checkout(ctx, view)
	}
	seed, exact := b.pool.seed(b.needs.key)
	if !exact {
		seed, _ = b.pool.seed(b.pool.base.key)
	}
	if exact || !w.state.Sound {
		if err := b.replace(ctx, seed, false); err != nil {
			return err
		}
	}
	if err := b.checkout(ctx, view); err != nil || exact {
		return err
	}
	// An agent may have written this tree, so its setup gets no secrets, and only the network of a gate.
	return b.install(ctx, view, Job{Step: policy.StepGate, Tag: tag})
}

// Reinstall empties the worktree, and brings it to a landed view with a new setup that
// has only a seed's downloads to start from. A setup that needs secrets or, at
// strict, the registries cannot run on an agent's tree, so there the seed stands in.
func (b *Container) Reinstall(ctx context.Context, view View, tag journal.Tag) (err error) {
	p := b.pool
	defer func() {
		b.w.state.Landed = view.Head.String()
		err = cmp.Or(err, b.w.save())
	}()
	b.needs = p.needsOf(view.Tree)
	b.w.state.Sound = false
	if b.needs.key == "" || len(p.SetupEnv) > 0 || !p.Policy.Registries(policy.StepGate) {
		return b.Provision(ctx, view, tag)
	}
	seed, _ := p.seed(p.base.key)
	if err := b.replace(ctx, installation{Key: seed.Key}, true); err != nil {
		return err
	}
	if err := b.checkout(ctx, view); err != nil {
		return err
	}
	return b.install(ctx, view, Job{Step: policy.StepGate, Tag: tag})
}

// replace empties the worktree, and fills it from a seed.
func (b *Container) replace(ctx context.Context, seed installation, cacheOnly bool) error {
	w := b.w
	w.state, w.have = state{Format: stateFormat, Unsaved: w.state.Unsaved, Copied: w.state.Copied}, repo.Hash{}
	if err := w.save(); err != nil {
		return err
	}
	err := b.do(ctx, func(ctx context.Context) (err error) {
		if b.pool.engine.Remote {
			seed.At, err = b.refill(ctx, seed.Key, cacheOnly)
		} else {
			seed.At, err = b.client.Replace(ctx, seed.Key, cacheOnly)
		}
		return err
	})
	if err != nil {
		return err
	}
	if cacheOnly {
		seed.Key = unfinished
	}
	w.state.Sound, w.state.Installed, w.state.Copied = true, seed, b.pool.copied
	return w.save()
}

// install runs the tree's setup commands as jobs like job.
func (b *Container) install(ctx context.Context, view View, job Job) error {
	w := b.w
	w.state.Installed = installation{Key: unfinished, At: time.Now()}
	if err := w.save(); err != nil {
		return err
	}
	log := b.pool.Journal.Log(job.Tag.Iteration, journal.GatesLog)
	defer log.Close()
	job.Timeout = setupTimeout
	var failure error
	for _, command := range b.needs.setup {
		b.pool.Journal.Emit(journal.Event{Kind: journal.SetupStarted, Tag: job.Tag, Name: command})
		result, output, err := b.RunScript(ctx, command, job, log)
		b.pool.Journal.Emit(journal.Event{Kind: journal.SetupFinished, Tag: job.Tag, Name: command})
		if err != nil {
			return err
		} else if !result.OK() {
			failure = &SetupError{command, result.Failure(), output}
			break
		}
	}
	if failure == nil {
		err := b.do(ctx, func(ctx context.Context) (err error) {
			w.state.Installed.Made, w.state.Installed.At, err = b.client.Installed(ctx, b.describe(view))
			return err
		})
		if content, ok := errors.AsType[guest.ContentError](err); ok {
			failure = &SetupError{Command: strings.Join(b.needs.setup, "; "), Failure: content.Error()}
		} else if err != nil {
			return err
		} else {
			w.state.Installed.Key = b.needs.key
		}
		// A lock file that setup wrote is cleaned away, so that an agent can commit its own.
		w.state.Installed.Made = slices.DeleteFunc(w.state.Installed.Made, policy.IsManifest)
	}
	// Setup may have changed tracked files.
	if err := b.checkout(ctx, view); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	return w.save()
}

// RunScript runs a shell script as a job like job. It writes the output to log, and returns an excerpt.
func (b *Container) RunScript(ctx context.Context, script string, job Job, log io.Writer) (Result, string, error) {
	var excerpt bounded.Excerpt
	output := b.pool.Gateway.Redactor(io.MultiWriter(log, &excerpt))
	fmt.Fprintf(log, "$ %s\n", b.pool.Gateway.Redact(script))
	// One pipe for both keeps the lines in the order in which they were printed.
	job.Args, job.IO = Shell("exec 2>&1\n"+script), guest.IO{Stdout: output, Stderr: output}
	result, err := b.Run(ctx, job)
	_ = output.Close() // Neither writer fails.
	if err == nil && !result.OK() {
		fmt.Fprintf(log, "[%s]\n", result.Failure())
	}
	return result, excerpt.String(), err
}
