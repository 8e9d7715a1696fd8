package bench

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/yamux"

	"ralph/internal/gateway"
	"ralph/internal/repo"
	"ralph/sandbox/guest"
)

// simulatedGuest speaks the guest's protocol. Its workspace is no more than the name of a tree.
type simulatedGuest struct {
	*simulation
	session *yamux.Session
	volume  *simulatedVolume
	tree    repo.Hash
	// written is what the agent has changed. An empty text removes a file.
	written map[string]string
}

func (s *simulation) serveContainer(c simulatedContainer, stdio io.ReadWriteCloser) {
	// After the shell's own four arguments, each of the guest's files has its name, size, compressed size and sum.
	for file := c.command[4:]; file[0] != "--" && !c.volume.hasGuest.Load(); file = file[4:] {
		size, _ := strconv.ParseInt(file[2], 10, 64)
		fmt.Fprintf(stdio, "want %s gzip\n", file[0])
		if _, err := io.CopyN(io.Discard, stdio, size); err != nil {
			return
		}
	}
	c.volume.hasGuest.Store(true)
	fmt.Fprintln(stdio, guest.BootReady)
	session, err := yamux.Server(stdio, guest.SessionConfig())
	if err != nil {
		s.t.Error(err)
		return
	}
	g := &simulatedGuest{simulation: s, session: session, volume: c.volume}
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}
		go g.answer(&guest.Conn{Stream: stream})
	}
}

func (g *simulatedGuest) answer(conn *guest.Conn) {
	defer conn.Close()
	input, answer := bufio.NewReader(conn), guest.NewAnswer(conn)
	var request guest.Request
	if gob.NewDecoder(input).Decode(&request) != nil {
		return
	}
	received, err := io.Copy(io.Discard, input)
	if err != nil {
		return
	}
	reply := guest.Reply{Now: time.Now()}
	switch request.Call {
	case guest.CallInspect, guest.CallResetVolume, guest.CallAddPack:
		g.packBytes.Add(received)
		reply.VolumeInfo = g.volume.after(request)
	case guest.CallFree:
		reply.Bytes = 1 << 40
	case guest.CallCheckout:
		g.tree = repo.ParseHash(request.Checkout.Tree)
	case guest.CallRun:
		answer.Started()
		reply.Exit.Code, err = g.run(request.Command, answer.Output(guest.Stdout))
	case guest.CallSnapshot:
		reply.Snapshot.Tree, err = g.trees.snapshot(repo.ParseHash(request.Checkout.Tree), g.written, answer.Output(guest.Stdout))
	}
	if err != nil {
		reply.Err = err.Error()
	}
	_ = answer.Finish(reply) // The host sees a lost stream.
}

func (v *simulatedVolume) after(request guest.Request) guest.VolumeInfo {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch request.Call {
	case guest.CallResetVolume:
		v.contents.ID = request.ID
	case guest.CallAddPack:
		v.contents.Fingerprint = rand.Text()
	}
	return v.contents
}

func (g *simulatedGuest) run(command guest.Command, stdout io.Writer) (exit int, err error) {
	switch line := strings.Join(command.Args, " "); {
	case line == simulatedAgent:
		return 0, g.agent(command.Env, stdout)
	case strings.HasSuffix(line, simulatedGate):
		return g.gate(stdout)
	}
	return 0, nil
}

// agent asks the model, and writes its task's file. Some break the gate at their first attempt.
func (g *simulatedGuest) agent(env []string, stdout io.Writer) error {
	getenv := func(name string) string {
		return strings.TrimPrefix(env[slices.IndexFunc(env, func(v string) bool { return strings.HasPrefix(v, name+"=") })], name+"=")
	}
	g.awaitAllWorkers()
	id := getenv("RALPH_TASK_ID")
	for _, size := range g.requestBytes {
		if err := g.askModel(getenv("ANTHROPIC_BASE_URL"), size); err != nil {
			return err
		}
		fmt.Fprint(stdout, strings.Repeat("The agent of task "+id+" says what it is doing.\n", 10))
	}
	g.written = map[string]string{fileOfTask(id): "Work on " + id + "\n", brokenFile: ""}
	if getenv("RALPH_ATTEMPT") == "1" && g.breaks(id) {
		g.written[brokenFile] = id
	}
	return nil
}

func modelRequest(content string) string {
	return `{"model": "claude-sonnet-4-5", "stream": true, "messages": [{"role": "user", "content": "` + content + `"}]}`
}

func (g *simulatedGuest) askModel(baseURL string, size int) error {
	stream, err := g.session.OpenStream()
	if err != nil {
		return err
	}
	conn := &guest.Conn{Stream: stream}
	defer conn.Close()
	const line = `A line of a file that the agent has read, \"quoted\" in part.\n`
	body := modelRequest(strings.Repeat(line, size/len(line)))
	request, err := http.NewRequest(http.MethodPost, baseURL+"/v1/messages", strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("X-Api-Key", gateway.Placeholder)
	if err := binary.Write(conn, binary.BigEndian, uint16(gateway.Port)); err != nil {
		return err
	} else if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the gateway answered %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func (g *simulatedGuest) gate(stdout io.Writer) (exit int, err error) {
	time.Sleep(g.gateTime)
	if broken, err := g.trees.has(g.tree, brokenFile); broken || err != nil {
		fmt.Fprintln(stdout, "FAIL")
		return 1, err
	}
	g.passed.Store(g.tree.String(), true)
	fmt.Fprint(stdout, strings.Repeat("ok\n", 100))
	return 0, nil
}
