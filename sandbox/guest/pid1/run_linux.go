package pid1

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ralph/sandbox/confine"
	"ralph/sandbox/guest"
)

// runner runs one command at a time.
type runner struct {
	rules guest.Rules
	jail  *confine.Jail
	// building waits for a jail that is being built ahead of its command.
	building sync.WaitGroup
	// serving is set while services run.
	serving bool

	mu               sync.Mutex
	started          time.Time // zero between commands
	running, stopped int       // ids of commands
}

// prepareAhead builds the jail for rules in the background. It reports whether the kernel is unable to enforce them, and the
// host decides what follows.
func (r *runner) prepareAhead(rules guest.Rules) (unconfined bool) {
	r.building.Wait()
	r.building.Go(func() { _ = r.prepare(rules) }) // On failure, run tries again and reports the error.
	return rules.Commands.Restricts() && !confine.Supported()
}

// prepare builds the jail for rules, unless the last one had the same.
func (r *runner) prepare(rules guest.Rules) error {
	if r.jail != nil && reflect.DeepEqual(rules, r.rules) {
		return nil
	}
	scratch, err := os.MkdirTemp(guest.RunDir, "jail")
	if err != nil {
		return err
	}
	r.rules = rules
	r.jail, err = confine.New(rules.Commands, rules.Path, scratch, []string{guest.Workspace, guest.Cache, guest.Home, guest.Temp})
	return err
}

func (r *runner) run(command guest.Command, streams guest.IO) (guest.Exit, error) {
	r.building.Wait()
	if err := r.prepare(command.Rules); err != nil {
		return guest.Exit{}, err
	}
	keepTempCaches()
	// Errors are ignored: a command that misses its files reports that better itself.
	if command.Empty != "" {
		_, _ = removeAll(command.Empty), os.MkdirAll(command.Empty, 0o755)
	}
	_ = writeFiles("/", command.Files)
	program := lookPath(command.Args[0], r.jail.Path())
	if program == "" {
		return guest.Exit{Code: 127, NotStarted: "it is not on the sandbox's PATH"}, nil
	}
	cmd := &exec.Cmd{
		Path: program, Args: command.Args, Dir: guest.Workspace,
		Env:         slices.Concat(os.Environ(), command.Env, []string{"PATH=" + r.jail.Path()}),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if command.Service != nil {
		return r.serve(command.ID, cmd, *command.Service, streams.Stdout)
	}
	drain, err := connect(cmd, streams)
	if err != nil {
		return guest.Exit{}, err
	}
	defer drain()

	kills := oomKills()
	if err := r.start(command.ID, cmd); err != nil {
		return guest.Exit{Code: 127, NotStarted: err.Error()}, nil // As in a shell, this is an exit code and no error.
	}
	// When memory runs out, the kernel should pick the command and not the guest.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", cmd.Process.Pid), []byte("1000"), 0)
	streams.Started()
	code := r.reap(cmd.Process.Pid)
	_ = cmd.Process.Release()
	return guest.Exit{Code: code, OutOfMemory: oomKills() > kills, Denied: r.jail.Denied()}, nil
}

func (r *runner) start(id int, cmd *exec.Cmd) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped >= id {
		return errors.New("it was stopped")
	}
	if err := r.jail.Start(cmd); err != nil {
		return err
	}
	r.started, r.running = time.Now(), id
	return nil
}

// reap waits for pid, and kills what it left.
func (r *runner) reap(pid int) int {
	defer r.finish()
	var status unix.WaitStatus
	for {
		if child, err := unix.Wait4(-1, &status, unix.WALL, nil); child == pid || errors.Is(err, unix.ECHILD) {
			break
		}
	}
	if r.serving {
		_ = unix.Kill(-pid, unix.SIGKILL)
	} else {
		r.killAll()
	}
	return exitCode(status)
}

// killAll kills every other process, and waits until all are gone.
func (r *runner) killAll() {
	r.serving = false
	for {
		_ = unix.Kill(-1, unix.SIGKILL)
		if _, err := unix.Wait4(-1, nil, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			return
		}
	}
}

func exitCode(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (r *runner) finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.started, r.running = time.Time{}, 0
}

func (r *runner) wasStopped(id int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopped >= id
}

func (r *runner) stop(id int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = max(r.stopped, id)
	if r.running == id {
		_ = unix.Kill(-1, unix.SIGKILL)
	}
}

func (r *runner) startedAt() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.started
}

// connect gives cmd pipes to and from streams. drain copies the output that is still in the pipes. It does not wait for them to
// close, as a process that survives beside the services may hold them open.
func connect(cmd *exec.Cmd, streams guest.IO) (drain func(), err error) {
	var reads, writes [3]*os.File
	for i := range reads {
		if reads[i], writes[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = reads[0], writes[1], writes[2]
	go func() {
		_, _ = io.Copy(writes[0], streams.Stdin)
		_ = writes[0].Close()
	}()
	var copying sync.WaitGroup
	for i, to := range []io.Writer{streams.Stdout, streams.Stderr} {
		copying.Go(func() {
			pipe := reads[i+1]
			defer pipe.Close()
			if _, err := io.Copy(to, pipe); errors.Is(err, os.ErrDeadlineExceeded) && pipe.SetReadDeadline(time.Time{}) == nil {
				_, _ = io.CopyN(to, pipe, buffered(pipe))
			}
		})
	}
	return func() {
		_, _, _ = reads[0].Close(), writes[1].Close(), writes[2].Close()
		_, _ = reads[1].SetReadDeadline(time.Now()), reads[2].SetReadDeadline(time.Now())
		copying.Wait()
	}, nil
}

// buffered returns the number of bytes that wait in a pipe.
func buffered(pipe *os.File) (size int64) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			count, _ := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
			size = int64(count)
		})
	}
	return size
}

// lookPath finds a program as a shell in the workspace would, or returns "".
func lookPath(name, path string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, dir := range filepath.SplitList(path) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program
		}
	}
	return ""
}
