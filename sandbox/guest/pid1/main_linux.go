package pid1

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"ralph/sandbox/guest"
)

type server struct {
	stream  *guest.Watchdog
	session *yamux.Session
	runner  runner

	// mu makes calls run one at a time, so that the guest's git never runs beside a command.
	mu        sync.Mutex
	workspace workspace
}

// Main serves the host on stdio, and returns when the stream closes. The kernel
// then kills whatever else is in the container.
func Main() error {
	// Anywhere else, killing "every other process" would mean the user's own.
	if os.Getpid() != 1 {
		return errors.New("the guest runs only as the first process of a container")
	}
	// Commands must not read the guest's memory, take over its stream or signal it to death.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("shielding the guest: %w", err)
	}
	signal.Notify(make(chan os.Signal, 1))
	unix.Umask(0o022)
	// A guest is short-lived, and its heap small: collecting it early only costs time.
	debug.SetGCPercent(400)
	reserveThreads()

	host := &guest.Watchdog{ReadWriter: stdio{os.Stdin, os.Stdout}}
	session, err := yamux.Server(host, guest.SessionConfig())
	if err != nil {
		return err
	}
	s := &server{stream: host, session: session}
	for {
		stream, err := session.AcceptStream()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		go s.answer(&guest.Conn{Stream: stream})
	}
}

type stdio struct {
	io.Reader
	io.Writer
}

// reserveThreads starts the threads that the guest will need. The Go runtime crashes if it cannot start a thread, which would
// happen once a command has used up the process limit.
func reserveThreads() {
	const threads = 12
	runtime.GOMAXPROCS(2)
	var locked sync.WaitGroup
	locked.Add(threads)
	for range threads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

func (s *server) answer(conn *guest.Conn) {
	defer conn.Close()
	input := bufio.NewReader(conn)
	answer := guest.NewAnswer(conn)
	var request guest.Request
	var reply guest.Reply
	err := gob.NewDecoder(input).Decode(&request)
	if err == nil {
		streams := guest.IO{Stdin: input, Stdout: answer.Output(guest.Stdout), Stderr: answer.Output(guest.Stderr), Started: answer.Started}
		reply, err = s.dispatch(request, streams)
	}
	if err != nil {
		_, reply.Unfit = errors.AsType[guest.UnfitError](err)
		_, reply.Content = errors.AsType[guest.ContentError](err)
		reply.Err = fmt.Sprintf("%.4000s", err)
	}
	reply.Now = time.Now()
	_ = answer.Finish(reply) // If this fails, the host finds the stream lost.
}

func (s *server) dispatch(request guest.Request, streams guest.IO) (reply guest.Reply, err error) {
	switch request.Call {
	case guest.CallStop:
		s.runner.stop(request.Command.ID)
		return reply, nil
	case guest.CallCPU:
		return guest.Reply{CPU: cpuUsed()}, nil
	case guest.CallGrowth:
		return guest.Reply{Bytes: writtenSince(s.runner.startedAt())}, nil
	case guest.CallFree:
		reply.Bytes, err = freeSpace()
		return reply, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runner.serving && !slices.Contains([]guest.Call{guest.CallRun, guest.CallModified, guest.CallReadFile}, request.Call) {
		s.runner.killAll()
	}
	switch request.Call {
	case guest.CallKillServices:
	case guest.CallHello:
		reply.Unconfined, err = s.hello(request.Hello)
	case guest.CallCheckout:
		err = s.workspace.checkout(request.Checkout)
	case guest.CallModified:
		err = s.workspace.modified(streams.Stdout)
	case guest.CallRun:
		reply.Exit, err = s.runner.run(request.Command, streams)
	case guest.CallSnapshot:
		reply.Snapshot, err = s.workspace.snapshot(request.Checkout, request.Restore, streams.Stdout, streams.Stderr)
	case guest.CallCheckpoint:
		s.workspace.checkpoint, err = newCheckpoint(s.workspace.current)
	case guest.CallRollback:
		reply.Damaged, err = s.workspace.rollback(request.Since)
	case guest.CallDropOutputs:
		err = dropOutputs(s.workspace.current, request.Since)
	case guest.CallReset:
		s.workspace.index = nil
		if err = resetWorktree(request.Path); err == nil && request.CacheOnly {
			err = empty(guest.Workspace)
		}
	case guest.CallInstalled:
		reply.Paths, err = installed(request.Checkout)
	case guest.CallReadFile:
		err = sendFile(request.Path, streams.Stdout)
	case guest.CallInspect:
		reply.VolumeInfo = inspect()
	case guest.CallAddPack:
		err = addPack(request.Clear, streams.Stdin)
		reply.VolumeInfo.Fingerprint = storeFingerprint()
	case guest.CallAddLFS:
		err = addLFS(streams.Stdin)
		reply.VolumeInfo.Fingerprint = storeFingerprint()
	case guest.CallResetVolume:
		s.workspace.index = nil
		err = resetVolume(request.ID, request.CacheOnly, streams.Stdin)
	case guest.CallExport:
		err = export(request.Path, streams.Stdout)
	case guest.CallImport:
		err = errors.Join(removeAll(request.Path), importBelow(request.Path, streams.Stdin))
	default:
		err = fmt.Errorf("unknown call %d", request.Call)
	}
	return reply, err
}

func (s *server) hello(hello guest.Hello) (unconfined bool, err error) {
	if hello.SilenceTimeout > 0 {
		err = prepareRemote(hello.FileSize)
		go func() {
			if s.stream.AwaitSilence(nil, hello.SilenceTimeout, func() {}) {
				fmt.Fprintln(os.Stderr, "nothing came from the host for", hello.SilenceTimeout)
				os.Exit(1)
			}
		}()
	}
	if err := errors.Join(err, s.listen(hello.Ports), writeFiles("/", hello.Files)); err != nil {
		return false, err
	}
	return s.runner.prepareAhead(hello.Rules), nil
}

// listen passes connections to the loopback ports on to the host.
func (s *server) listen(ports []uint16) error {
	for _, port := range ports {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
		if err != nil {
			return err
		}
		go func() {
			for {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				go s.relay(port, conn)
			}
		}()
	}
	return nil
}

func (s *server) relay(port uint16, local net.Conn) {
	defer local.Close()
	stream, err := s.session.OpenStream()
	if err != nil {
		return
	}
	remote := &guest.Conn{Stream: stream}
	defer remote.Close()
	if binary.Write(remote, binary.BigEndian, port) == nil {
		guest.Splice(local, remote)
	}
	// Yamux cannot abort a stream. If a command abandons a download, the rest must be read, or the host would hold the stream open.
	if stream.SetReadDeadline(time.Time{}) == nil {
		_, _ = io.Copy(io.Discard, stream)
	}
}
