package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// unread is a command whose standard output and error go to a full pipe that nobody reads yet.
type unread struct {
	*testutil.Process
	t      *testing.T
	pipe   *os.File
	filler int
}

func startUnread(t *testing.T, p *testutil.Project, args ...string) unread {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, writer.SetWriteDeadline(time.Now().Add(500*time.Millisecond)))
	filler, err := writer.Write(make([]byte, 4<<20))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	t.Cleanup(func() { reader.Close() })
	command := p.Command(args...)
	command.Stdout, command.Stderr = writer, writer
	return unread{command.Begin(), t, reader, filler}
}

// exitCode waits for the command, and kills one that hangs.
func (u unread) exitCode() int {
	defer time.AfterFunc(90*time.Second, func() { _ = u.Process.Process.Kill() }).Stop()
	return u.End().Code
}

func (u unread) signal(signal syscall.Signal) { require.NoError(u.t, u.Process.Process.Signal(signal)) }

// read is the reader coming back: it returns all that the command printed.
func (u unread) read() string {
	all, err := io.ReadAll(u.pipe)
	require.NoError(u.t, err)
	return string(all[u.filler:])
}

func awaitLog(t *testing.T, p *testutil.Project, text string) {
	t.Helper()
	require.Eventually(t, func() bool {
		return strings.Contains(p.Command("logs", "--only", "agent").Begin().End().Stdout, text)
	}, 90*time.Second, 200*time.Millisecond, "the agent never said %q", text)
}

func TestARunThatNobodyReadsStopsAtTheFirstSignal(t *testing.T) {
	t.Parallel()
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, writesOwnFile+"echo working; sleep 600", "a")
			run := startUnread(t, p, "run")
			awaitLog(t, p, "working")
			run.signal(signal)
			require.Equal(t, code, run.exitCode())
			assert.Equal(t, "a", p.Git("show", p.Task("a").Ref+":a.txt"))
			assert.Regexp(t, `(?s)^\[ralph\] Starting automation.*Stopping, and keeping the work.*Carry on: ralph run\n`, run.read())
		})
	}
}

func TestARunThatNobodyReadsEndsAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	run := startUnread(t, newProject(t, "sleep 600", "a"), "run", "--max-duration", "2s")
	require.Equal(t, 2, run.exitCode())
	assert.Contains(t, run.read(), "Reached the maximum duration")
}

func TestAReaderThatComesBackAfterTheRunLosesNoLine(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+"seq 5000", "a")
	run := startUnread(t, p, "run", "--json")
	require.Zero(t, run.exitCode())
	assert.Equal(t, []string{"a"}, p.Landed())
	result := testutil.Result{Stdout: run.read()}
	actions := p.Events(result, journal.AgentAction)
	require.Len(t, actions, 5000)
	for i, action := range actions {
		require.Equal(t, fmt.Sprint(i+1), action.Message)
	}
	assert.Len(t, p.Events(result, journal.RunFinished), 1)
}

func TestOutputBeyondTheBoundIsLeftOutWithAWarning(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+"seq -f %0190g 40000", "a")
	run := startUnread(t, p, "run", "--json")
	require.Zero(t, run.exitCode())
	result := testutil.Result{Stdout: run.read()}
	assert.Less(t, len(result.Stdout), 9<<20)
	warnings := p.Events(result, journal.Warning)
	require.Len(t, warnings, 1)
	assert.Regexp(t, `^Left out here: \d+ lines .* journal`, warnings[0].Message)
	assert.Len(t, p.Events(result, journal.RunFinished), 1, "the newest lines are the ones to stay")
}

func TestExecWaitsForItsReaderAndLosesNothing(t *testing.T) {
	t.Parallel()
	const last = 2_000_000
	p := newProject(t, "", "a")
	command := startUnread(t, p, "exec", "--", "seq", fmt.Sprint(last))
	time.Sleep(5 * time.Second) // A run would have begun to leave lines out.
	var want bytes.Buffer
	for i := range last {
		fmt.Fprintln(&want, i+1)
	}
	assert.True(t, want.String() == command.read(), "the output differs")
	assert.Zero(t, command.exitCode())
}

func TestExecThatNobodyReadsEndsAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	command := startUnread(t, newProject(t, "", "a"), "exec", "--max-duration", "2s", "--", "yes")
	require.Equal(t, 2, command.exitCode())
	assert.Contains(t, command.read(), "Reached the maximum duration")
}

func TestLogsThatNobodyReadsStopAtASignal(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+"seq -f %0190g 10000", "a")
	p.Run(0, "run")
	logs := startUnread(t, p, "logs")
	// Once it has printed, it is listening for signals.
	_, err := io.CopyN(io.Discard, logs.pipe, int64(logs.filler+1))
	require.NoError(t, err)
	logs.signal(syscall.SIGTERM)
	assert.Equal(t, 143, logs.exitCode())
}
