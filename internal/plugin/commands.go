package plugin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"

	"ralph/internal/journal"
	"ralph/internal/statefile"
)

// start begins a run, and returns once it has a plan or has ended.
func (h Hooks) start(ctx context.Context, in Input) (Output, error) {
	args, err := h.runArguments(in.Arguments)
	if err != nil {
		return Output{}, err
	}
	if _, err := os.Lstat(h.statePath()); !errors.Is(err, fs.ErrNotExist) {
		if _, ours := h.load(); !ours {
			return Output{}, fmt.Errorf("%s is not ralph's: end the loop that wrote it, or remove it", stateName)
		}
	}
	before, err := h.Runs.Latest("")
	if err = errors.Join(err, h.Hide("**/"+stateName)); err != nil {
		return Output{}, err
	}
	run, err := h.launch(args)
	if err != nil {
		return Output{}, err
	}
	progress, ended, err := h.await(ctx, func(now *journal.State) bool {
		latest, _ := h.Runs.Latest("")
		return latest != before && len(now.Listed) > 0
	})
	if err != nil {
		return Output{}, err
	}
	loop := state{
		Promise: promise, Started: time.Now().UTC().Truncate(time.Second), Status: running, Writer: writer, Session: in.Session,
	}.following(progress)
	news := h.news(&loop)
	switch {
	case !ended:
		return report("The run has started.\n\n" + quote(news)), h.save(loop)
	case run.Wait() != nil:
		// Blocking shows the error to the user without spending a model request.
		return Block(news), h.forget()
	}
	return report("ralph has finished, and no run is under way.\n\n" + quote(news)), h.forget()
}

// runArguments splits what the user typed at spaces, minding quotes. Nothing in it is expanded.
func (h Hooks) runArguments(typed string) ([]string, error) {
	words, err := shellquote.Split(typed)
	if err != nil {
		return nil, fmt.Errorf("the arguments cannot be read (%w): close the quote, or put a backslash before it", err)
	}
	for i, word := range words {
		// Claude Code completes a file's name only after an at sign.
		if path, mention := strings.CutPrefix(word, "@"); mention {
			if _, err := os.Stat(filepath.Join(h.Dir, path)); err == nil {
				words[i] = path
			}
		}
	}
	// The user's own --mode comes later, and wins.
	return append([]string{"run", "--mode", "auto"}, words...), nil
}

// launch starts ralph in a session of its own, so that it outlives the hook and Claude Code.
func (h Hooks) launch(args []string) (*exec.Cmd, error) {
	if err := os.MkdirAll(filepath.Dir(h.Log), 0o700); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(h.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// The lock goes with the open file, so the run inherits it.
	if syscall.Flock(int(log.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, errors.New("a run is under way: wait for it, or stop it with /cancel-ralph")
	}
	if err := log.Truncate(0); err != nil {
		return nil, err
	}
	run := exec.Command(h.Ralph, args...)
	run.Dir, run.Stdout, run.Stderr, run.SysProcAttr = h.Dir, log, log, &syscall.SysProcAttr{Setsid: true}
	return run, run.Start()
}

func (h Hooks) cancel(ctx context.Context) (Output, error) {
	cancel := exec.CommandContext(ctx, h.Ralph, "cancel")
	cancel.Dir = h.Dir
	said, err := cancel.CombinedOutput()
	if err != nil {
		return Output{}, fmt.Errorf("ralph cancel failed (%w): %s", err, said)
	}
	if _, ours := h.load(); ours {
		err = h.forget()
	}
	return report(quote(string(said))), err
}

// pollInterval is how often the log is looked at.
const pollInterval = 200 * time.Millisecond

// await returns the latest run's state once isNews says so, or the run has ended.
func (h Hooks) await(ctx context.Context, isNews func(*journal.State) bool) (progress *journal.State, ended bool, err error) {
	for size := int64(-1); ; {
		ended = !statefile.Held(h.Log)
		// The journal can be long, so read it only when the run's log has grown.
		if info, err := os.Stat(h.Log); ended || err == nil && info.Size() != size {
			if progress, err = h.Runs.Last(""); err != nil || ended || isNews(progress) {
				return progress, ended, err
			}
			size = info.Size()
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, false, context.Cause(ctx)
		}
	}
}
