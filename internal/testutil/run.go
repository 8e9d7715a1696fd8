package testutil

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/ui"
)

// commandTimeout ends a ralph that hangs. No test depends on how long anything takes.
const commandTimeout = 20 * time.Minute

// Result is how a ralph command ended. Code is -1 if a signal killed it.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string { return r.Stdout + r.Stderr }

// Process is a ralph command.
type Process struct {
	*exec.Cmd
	project        *Project
	stdout, stderr output
	ended          chan struct{}
}

// output collects a stream, and wakes whoever waits for more.
type output struct {
	mu    sync.Mutex
	text  bytes.Buffer
	wrote chan struct{}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.wrote <- struct{}{}:
	default:
	}
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Command prepares a ralph command, which the caller may adjust before Begin.
func (p *Project) Command(args ...string) *Process {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	p.T.Cleanup(cancel)
	process := &Process{Cmd: exec.CommandContext(ctx, p.Binary, args...), project: p, ended: make(chan struct{})}
	process.stdout.wrote = make(chan struct{}, 1)
	process.Dir, process.Env, process.Stdout, process.Stderr = p.Dir, p.environ(args), &process.stdout, &process.stderr
	process.WaitDelay = 5 * time.Second
	return process
}

// Begin starts the command. It is killed when the test ends.
func (p *Process) Begin() *Process {
	p.project.T.Helper()
	require.NoError(p.project.T, p.Start())
	go func() {
		_ = p.Wait() // End reports the exit code.
		close(p.ended)
	}()
	p.project.T.Cleanup(func() {
		_ = p.Process.Kill()
		<-p.ended
	})
	return p
}

// Await returns once the command has printed text on its standard output.
func (p *Process) Await(text string) {
	p.project.T.Helper()
	for !strings.Contains(p.stdout.String(), text) {
		select {
		case <-p.stdout.wrote:
		case <-p.ended:
			require.Contains(p.project.T, p.stdout.String(), text, p.stderr.String())
		}
	}
}

// End waits for the command.
func (p *Process) End() Result {
	<-p.ended
	result := Result{p.stdout.String(), p.stderr.String(), p.ProcessState.ExitCode()}
	require.NotContains(p.project.T, result.Stderr, "DATA RACE")
	return result
}

// Run runs ralph, which must exit with code.
func (p *Project) Run(code int, args ...string) Result {
	p.T.Helper()
	result := p.Command(args...).Begin().End()
	require.Equal(p.T, code, result.Code, "ralph %s\n%s", strings.Join(args, " "), result)
	return result
}

// Events decodes the output of a run with --json, and keeps the events of one kind.
func (p *Project) Events(result Result, kind journal.Kind) (events []journal.Event) {
	p.T.Helper()
	for line := range strings.Lines(result.Stdout) {
		var e journal.Event
		require.NoError(p.T, json.Unmarshal([]byte(line), &e), line)
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

// Status returns the document of `ralph status --json`.
func (p *Project) Status() (status ui.Status) {
	p.T.Helper()
	require.NoError(p.T, json.Unmarshal([]byte(p.Run(0, "status", "--json").Stdout), &status))
	return status
}

// Task returns one task of the status.
func (p *Project) Task(id string) journal.Task {
	p.T.Helper()
	for _, task := range p.Status().Tasks {
		if task.ID == id {
			return task
		}
	}
	require.FailNow(p.T, "the status has no task "+id)
	return journal.Task{}
}
