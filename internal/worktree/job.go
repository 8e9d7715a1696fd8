package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"

	"ralph/internal/bounded"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/results/collect"
	"ralph/policy"
	"ralph/sandbox/guest"
)

// Job is a command to run in the workspace.
type Job struct {
	Step      policy.Step
	Tag       journal.Tag
	Args, Env []string
	// Model is nil for a job without model access.
	Model *gateway.Needs
	// Search lets the provider search the web, at any level.
	Search bool
	guest.IO
	// Timeout bounds the whole job. Idle bounds a time without output, network traffic or processor use. Zero is no bound.
	Timeout, Idle time.Duration
	// Files are written first, by absolute path, after the folder Empty has been emptied.
	Files []guest.File
	Empty string
	// Tests has RunScript collect a result for each test that the script runs.
	Tests *collect.Options

	service *guest.Service
}

// hangsAfter is how long the model's provider may be silent before the gateway reports a hang. It is well below the job's own
// limits, so that a job which runs into one while it waits for the provider is not blamed for that.
func (j Job) hangsAfter() time.Duration {
	const longest = time.Minute
	return min(longest, cmp.Or(j.Idle/2, longest), cmp.Or(j.Timeout/2, longest))
}

// Shell is the command line that runs a script.
func Shell(script string) []string { return []string{"sh", "-c", script} }

// Result is how a job ended.
type Result struct {
	guest.Exit
	// Killed says which limit ended the job, as in "ran out of time after 10m0s".
	Killed string
	gateway.Report
}

// OK reports whether the job ran to its end and exited with zero.
func (r Result) OK() bool { return r.Code == 0 && r.Killed == "" }

// Failure says how a job that is not OK ended.
func (r Result) Failure() string {
	switch {
	case r.Killed != "":
		return r.Killed
	case r.NotStarted != "":
		return "could not be started: " + r.NotStarted
	}
	return fmt.Sprintf("exited with %d", r.Code)
}

// Run runs a job to its end. If ctx ends first, the job is killed, the error is
// the context's cause, and the container can still take a snapshot.
func (c *Container) Run(ctx context.Context, job Job) (Result, error) {
	p := c.pool
	netLog := p.Journal.Log(job.Tag.Iteration, journal.NetworkLog)
	defer netLog.Close()
	refusals := &refusals{journal: p.Journal, tag: job.Tag}
	session := p.Gateway.Open(gateway.Access{
		Model: job.Model, ProviderTools: p.Policy.ProviderTools || job.Search, Hosts: p.Policy.Hosts(),
		Downloads: p.downloads(job.Step), HangsAfter: job.hangsAfter(), OnRefusal: refusals.report,
		OnRequest: func(r gateway.Request) { logRequest(netLog, r) },
	})
	c.network.Store(session)
	c.w.tree = repo.Hash{}
	c.commands++
	command := guest.Command{
		ID: c.commands, Args: job.Args, Env: slices.Concat(p.env(), session.Env(), job.Env), Rules: p.rules(c.requirements),
		Files: slices.Concat(p.Settings, job.Files), Empty: job.Empty, Service: job.service,
	}

	result, err := c.supervise(ctx, job, command, session)
	c.network.Store(nil)
	result.Report = session.Close()
	for _, name := range result.Denied {
		reason := "the command is not allowed at " + p.Policy.Level.String()
		refusals.report(gateway.Refusal{Target: name, Reason: reason, Remedy: "add it to safety.allow_commands"})
	}
	if errors.Is(err, guest.ErrOutOfMemory) {
		result.Code, result.OutOfMemory, err = 137, true, nil
	}
	if result.OutOfMemory && result.Code != 0 {
		result.Killed = "ran out of memory"
		if limit := p.Policy.Limits.Memory; limit > 0 {
			result.Killed += " at " + units.BytesSize(float64(limit)) + ", the limit that safety.memory sets"
		}
	}
	return result, err
}

// supervise runs the command, and stops it when ctx ends or it passes a limit.
func (c *Container) supervise(ctx context.Context, job Job, command guest.Command, session *gateway.Session) (result Result, err error) {
	const grace = 10 * time.Second
	output := &lastWrite{}
	streams := guest.IO{Stdin: job.Stdin, Stdout: output.of(job.Stdout), Stderr: output.of(job.Stderr), Started: job.Started}
	watching, finish := context.WithCancel(ctx)
	call, abandon := context.WithCancelCause(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() {
		result.Killed = awaitLimit(watching, c.limits(job, output, session))
		if call.Err() == nil {
			defer time.AfterFunc(grace, func() { abandon(errors.New("the container did not stop when told to")) }).Stop()
			_ = c.client.Stop(call, command.ID) // If the stream is lost, client.Run reports it.
			<-call.Done()
		}
	})
	exit, err := c.client.Run(call, command, streams)
	abandon(nil)
	finish()
	watcher.Wait()
	result.Exit = exit
	if err != nil {
		c.busy = true
		return result, c.explain(err)
	}
	return result, context.Cause(ctx)
}

func logRequest(log io.Writer, r gateway.Request) {
	verdict, failure := "allowed", ""
	if r.Error != "" {
		failure = ": " + r.Error
	}
	if !r.Allowed {
		verdict = "refused"
	}
	now := time.Now().Format(time.TimeOnly)
	fmt.Fprintf(log, "%s %s %s:%d sent %d received %d%s\n", now, verdict, r.Host, r.Port, r.Sent, r.Received, failure)
}

// maxRefusals is how many different refusals of one job become events. The network log has the rest.
const maxRefusals = 20

type refusals struct {
	journal *journal.Journal
	tag     journal.Tag
	seen    []gateway.Refusal
}

func (r *refusals) report(refusal gateway.Refusal) {
	if len(r.seen) < maxRefusals && !slices.Contains(r.seen, refusal) {
		r.seen = append(r.seen, refusal)
		r.journal.Emit(journal.Event{Kind: journal.Refused, Tag: r.tag, Name: refusal.Target, Message: refusal.Reason, Remedy: refusal.Remedy})
	}
}

// Modified lists the tracked files that jobs have changed since the checkout, whatever
// they did to the workspace's .git. It leaves the services running.
func (c *Container) Modified(ctx context.Context) ([]string, error) {
	const maxList = 64 << 20
	serving := c.serving
	defer func() { c.serving = serving }()
	list := &bounded.Head{Limit: maxList, Strict: true}
	err := c.call(ctx, func(ctx context.Context) error { return c.client.Modified(ctx, list) })
	return strings.FieldsFunc(list.String(), func(r rune) bool { return r == 0 }), err
}
