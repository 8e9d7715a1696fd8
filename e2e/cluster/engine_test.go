//go:build heavy

package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
	"ralph/sandbox/guest"
	"ralph/sandbox/kubernetes"
	"ralph/sandbox/sandboxtest"
)

func prepare(t testing.TB, engine sandbox.Engine, name string) sandbox.Image {
	t.Helper()
	image, err := engine.Prepare(t.Context(), sandbox.ImageRequest{Name: name})
	require.NoError(t, err)
	return image
}

// catSpec echoes its input, unless the job could open the stream's pipes.
func catSpec(image sandbox.Image) sandbox.Spec {
	return sandbox.Spec{Owner: "test", Image: image, Command: []string{"sh", "-c", `read -r line; echo "$line$(find /.ralph-pipes -type p)"; exec cat`}}
}

// startCat returns a container that has echoed a line, and the name of its pod.
func (s *space) startCat(engine sandbox.Engine, spec sandbox.Spec, line string) (sandbox.Container, string) {
	s.t.Helper()
	spec.Env = []string{"MARK=" + line}
	container, err := engine.Start(s.t.Context(), spec)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, container.Close()) })
	_, err = fmt.Fprintln(container, "said", line)
	require.NoError(s.t, err)
	echoed, err := bufio.NewReader(container).ReadString('\n')
	require.NoError(s.t, err)
	require.Equal(s.t, "said "+line+"\n", echoed)
	for pod := range strings.Lines(s.kubectl("get", "pods", "--output", `jsonpath={range .items[*]}{.metadata.name} {.spec.containers[0].env[?(@.name=="MARK")].value}{"\n"}{end}`)) {
		if name, mark, _ := strings.Cut(strings.TrimSpace(pod), " "); mark == line {
			return container, name
		}
	}
	require.FailNow(s.t, "the container has no pod")
	return nil, ""
}

func assertFinal(t *testing.T, err error, final bool, text string) {
	t.Helper()
	assert.ErrorContains(t, err, text)
	_, unfit := errors.AsType[sandbox.UnfitError](err)
	assert.Equal(t, final, unfit, "whether this is final: %v", err)
}

// assertLost checks that a container's end is neither a result nor put down to its memory.
func assertLost(t *testing.T, container sandbox.Container, text string) {
	t.Helper()
	_, _ = io.Copy(io.Discard, container)
	_, err := container.Wait(t.Context())
	assertFinal(t, err, false, text)
	assert.NotErrorIs(t, guest.Explain(container), guest.ErrOutOfMemory)
}

func TestHeavyAPodThatIsTakenAwayIsNoResult(t *testing.T) {
	t.Parallel()
	s := newSpace(t, "lost")
	cut := s.connectThroughRelay()
	engine := s.open(kubernetes.Settings{}, "")
	spec := catSpec(prepare(t, engine, sandboxtest.TinyImage(t)))

	container, pod := s.startCat(engine, spec, "evicted")
	assert.Empty(t, s.kubectl("logs", pod, "--all-containers"))
	s.assertUnlogged("said evicted")
	assert.Equal(t, "false false", s.kubectl("get", "pod", pod, "--output", "jsonpath={.spec.automountServiceAccountToken} {.spec.enableServiceLinks}"))
	evict := s.command("create", "--raw", "/api/v1/namespaces/lost/pods/"+pod+"/eviction", "-f", "-")
	evict.Stdin = strings.NewReader(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "` + pod + `"}}`)
	require.NoError(t, evict.Run())
	assertLost(t, container, "EvictionByEvictionAPI")

	// As if ralph had died: the pod ends by itself, and the next ralph removes its record.
	container, pod = s.startCat(engine, spec, "cut")
	cut()
	assertLost(t, container, "lost the connection")
	s.kubectl("wait", "pod/"+pod, "--for", "jsonpath={.status.phase}=Succeeded", "--timeout", "2m")
	require.NoError(t, s.open(kubernetes.Settings{}, "").Sweep(t.Context(), "another"))
	s.kubectl("wait", "pod/"+pod, "--for", "delete", "--timeout", "2m")

	// The first engine has made its watch anew.
	spec.Lifetime = time.Hour
	container, pod = s.startCat(engine, spec, "overdue")
	assert.Equal(t, "3600", s.kubectl("get", "pod", pod, "--output", "jsonpath={.spec.activeDeadlineSeconds}"))
	s.kubectl("patch", "pod", pod, "--patch", `{"spec": {"activeDeadlineSeconds": 1}}`)
	assertLost(t, container, "lost")
}

// connectThroughRelay points the kubeconfig at a relay on loopback, and returns a function that cuts its connections.
func (s *space) connectThroughRelay() (cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { listener.Close() })
	s.kubeconfig = filepath.Join(s.t.TempDir(), "kubeconfig")
	s.writeConfig(s.kubeconfig, "https://"+listener.Addr().String())
	var open sync.Map
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", nodeAddress+":443"); err == nil {
				open.Store(client, server)
				go guest.Splice(client, server)
			}
		}
	}()
	return func() {
		for client, server := range open.Range {
			_, _ = client.(net.Conn).Close(), server.(net.Conn).Close()
		}
	}
}

func TestHeavyAPodThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	s := newSpace(t, "refusals")
	// With no WebSocket allowed, this test's streams fall back on SPDY.
	s.kubectl("patch", "role", "ralph", "--type", "json", "--patch", `[{"op": "replace", "path": "/rules/1/verbs", "value": ["create"]}]`)
	name := sandboxtest.TinyImage(t)
	tryImage := func(engine sandbox.Engine, name string) error {
		_, err := engine.Prepare(t.Context(), sandbox.ImageRequest{Name: name})
		return err
	}
	registry, _, _ := strings.Cut(name, "/")
	plain := s.open(kubernetes.Settings{}, "")
	assertFinal(t, tryImage(plain, registry+"/absent:1"), true, "not found")
	assertFinal(t, tryImage(plain, "pause:test"), true, "/bin/sh")
	assertFinal(t, tryImage(s.open(kubernetes.Settings{}, "absent"), name), true, `RuntimeClass "absent" not found`)

	// No node suits at first, and then one does.
	s.apply("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: usual}, handler: runc}")
	engine := s.open(kubernetes.Settings{NodeSelector: map[string]string{"pool": "agents"}, Tolerations: []string{"agents"}, PullSecrets: []string{"registry"}}, "usual")
	var said []string
	image, err := engine.Prepare(t.Context(), sandbox.ImageRequest{Name: name, Progress: func(message string) {
		if said = append(said, message); strings.Contains(message, "Unschedulable: 0/1 nodes are available") {
			s.kubectl("label", "node", "node", "pool=agents")
		}
	}})
	require.NoError(t, err, "%s", said)
	_, pod := s.startCat(engine, catSpec(image), "placed")
	assert.Equal(t, "usual registry agents",
		s.kubectl("get", "pod", pod, "--output", "jsonpath={.spec.runtimeClassName} {.spec.imagePullSecrets[0].name} {.spec.tolerations[0].key}"))

	// The API server learns of a quota, and of a lost role, a moment after they are stored.
	refusal := func() (err error) {
		require.Eventually(t, func() bool {
			var container sandbox.Container
			if container, err = engine.Start(t.Context(), catSpec(image)); err == nil {
				_ = container.Close()
			}
			return err != nil
		}, time.Minute, 10*time.Millisecond)
		return err
	}
	s.kubectl("create", "quota", "none", "--hard", "pods=0")
	s.kubectl("wait", "quota/none", "--for", "jsonpath={.status.used.pods}")
	assertFinal(t, refusal(), false, "quota: none")
	s.kubectl("delete", "quota", "none")
	s.kubectl("patch", "role", "ralph", "--type", "json", "--patch", `[{"op": "remove", "path": "/rules/0/verbs/0"}]`)
	assert.Eventually(t, func() bool { return strings.Contains(refusal().Error(), "rbac.yaml") }, time.Minute, 10*time.Millisecond)
	assertFinal(t, refusal(), true, `cannot create resource "pods"`)
}

func isolate(ctx context.Context, engine sandbox.Engine, image sandbox.Image) error {
	return engine.(sandbox.Isolator).Isolate(ctx, image, func(string) {})
}

func TestHeavyIsolationHoldsForEveryPod(t *testing.T) {
	t.Parallel()
	s := newSpace(t, "probed")
	stop := s.closeSandboxes("drop")
	engine := s.open(kubernetes.Settings{}, "")
	image := prepare(t, engine, sandboxtest.GitImage(t))
	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: dns}, spec: {podSelector: %s, egress: [{ports: [{port: 53}]}]}}"
	s.apply(fmt.Sprintf(policy, "{matchLabels: {app: other}}"))
	require.NoError(t, isolate(t.Context(), engine, image))

	s.apply(fmt.Sprintf(policy, "{matchLabels: null}"))
	_, err := engine.Start(t.Context(), catSpec(image))
	assertFinal(t, err, true, "the NetworkPolicy dns allows traffic")
	s.kubectl("delete", "networkpolicy", "dns")

	// Without its listener no pod could be checked, so the probe runs again.
	s.kubectl("delete", "pods", "--selector", "ralph.role=probe")
	s.startCat(engine, catSpec(image), "closed")
	assert.NotEmpty(t, s.names("pods", "--selector", "ralph.role=probe"))

	stop()
	_, err = engine.Start(t.Context(), catSpec(image))
	assertFinal(t, err, false, "a sandbox reached another pod")
}

func TestHeavyTheProbeNeedsItsControlAndBothDirections(t *testing.T) {
	t.Parallel()
	name := sandboxtest.GitImage(t)
	var all sync.WaitGroup
	defer all.Wait()
	for _, c := range []struct{ namespace, role, direction, want string }{
		{"uncontrolled", "probe", "saddr", "would prove nothing"},
		{"inbound", "sandbox", "saddr", "another pod reached a sandbox"},
	} {
		s := newSpace(t, c.namespace)
		s.enforce(c.role, "reject", c.direction)
		engine := s.open(kubernetes.Settings{}, "")
		image := prepare(t, engine, name)
		all.Go(func() { assertFinal(t, isolate(t.Context(), engine, image), true, c.want) })
	}
}
