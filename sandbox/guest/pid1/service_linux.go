package pid1

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ralph/sandbox/guest"
)

// probeInterval is how often a starting service is checked for being ready.
const probeInterval = 20 * time.Millisecond

// serve starts a service, and returns once it is ready or has failed. It runs until killAll.
func (r *runner) serve(id int, cmd *exec.Cmd, service guest.Service, output io.Writer) (guest.Exit, error) {
	log, err := os.OpenFile(service.Log, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o644)
	if err != nil {
		return guest.Exit{Code: 1, NotStarted: err.Error()}, nil // Only an earlier command can have put a file there.
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := r.start(id, cmd); err != nil {
		return guest.Exit{Code: 127, NotStarted: err.Error()}, nil // As in a shell, this is an exit code and no error.
	}
	r.serving = true
	defer r.finish()
	exit := r.awaitService(id, cmd.Process.Pid, service)
	if exit.Code != 0 {
		_ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL)
		_, err = io.Copy(output, io.NewSectionReader(log, 0, 1<<20))
	}
	exit.Denied = r.jail.Denied()
	return exit, err
}

func (r *runner) awaitService(id, pid int, service guest.Service) guest.Exit {
	deadline := time.Now().Add(service.Timeout)
	for ; service.Port != 0; time.Sleep(probeInterval) {
		var status unix.WaitStatus
		// One that exits with zero may have left a daemon.
		if child, _ := unix.Wait4(pid, &status, unix.WNOHANG, nil); child == pid && exitCode(status) != 0 {
			return guest.Exit{Code: exitCode(status)}
		}
		err := probe(service, deadline)
		if err == nil {
			break
		} else if time.Now().After(deadline) || r.wasStopped(id) {
			return guest.Exit{Code: 1, NotStarted: fmt.Sprintf("it was not up after %s: %s", service.Timeout, err)}
		}
	}
	return guest.Exit{}
}

func probe(service guest.Service, deadline time.Time) error {
	port := strconv.Itoa(service.Port)
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		if conn, _ = net.Dial("tcp", "[::1]:"+port); conn == nil {
			return err
		}
	}
	defer conn.Close()
	if service.Health == "" {
		return nil
	}
	_ = conn.SetDeadline(deadline.Add(time.Second))
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost:%s\r\nAccept: text/html, */*\r\nConnection: close\r\n\r\n", service.Health, port)
	line, err := bufio.NewReader(io.LimitReader(conn, 1024)).ReadString('\n')
	_, status, _ := strings.Cut(strings.TrimSpace(line), " ")
	if err == nil && !strings.HasPrefix(status, "2") && !strings.HasPrefix(status, "3") {
		return fmt.Errorf("%s answers %q", service.Health, status)
	}
	return err
}
