//go:build heavy

// Package cluster tests the Kubernetes engine on one real cluster, which
// scripts/with-cluster starts. Each test has a namespace of its own, made from
// examples/kubernetes/rbac.yaml, and ralph acts only as that file's service account.
package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/need"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/kubernetes"
)

// clusterDir is set beside the cluster, and adminConfig is then its administrator's kubeconfig.
var (
	clusterDir  = os.Getenv("RALPH_TEST_CLUSTER")
	adminConfig = filepath.Join(clusterDir, "kubeconfig")
)

// nodeAddress is the node's, and the API server's. It exists only in the cluster's network namespace.
const nodeAddress = "10.96.0.1"

// TestMain starts again beside a cluster, if it can have one.
func TestMain(m *testing.M) {
	if _, err := exec.LookPath("kubectl"); clusterDir == "" && err == nil && os.Geteuid() == 0 {
		script := filepath.Join(testutil.Source(), "scripts", "with-cluster")
		fmt.Fprintln(os.Stderr, syscall.Exec(script, append([]string{script}, os.Args...), os.Environ()))
		os.Exit(1)
	}
	testutil.Main(m)
}

// space is a namespace, and a kubeconfig for ralph's service account there.
type space struct {
	t                testing.TB
	name, kubeconfig string
}

func kubeconfigOf(namespace string) string { return filepath.Join(clusterDir, namespace+".kubeconfig") }

func newSpace(t testing.TB, name string) *space {
	t.Helper()
	if clusterDir == "" {
		need.Missing(t, "a cluster needs root, and `scripts/install-tools engines kubernetes`")
	}
	s := &space{t: t, name: name, kubeconfig: kubeconfigOf(name)}
	s.apply(s.example("rbac.yaml"))
	t.Cleanup(func() { s.kubectl("delete", "pods", "--all", "--wait=false") })
	s.kubectl("wait", "--for=create", "serviceaccount/default")
	s.writeConfig(s.kubeconfig, "https://"+nodeAddress)
	return s
}

func (s *space) writeConfig(path, server string) {
	require.NoError(s.t, os.WriteFile(path, fmt.Appendf(nil, `
current-context: test
clusters: [{name: test, cluster: {server: %q, tls-server-name: kubernetes, certificate-authority: %q}}]
users: [{name: ralph, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: ralph, namespace: %q}}]
`, server, filepath.Join(clusterDir, "pki", "apiserver.crt"), s.kubectl("create", "token", "ralph"), s.name), 0o600))
}

// example returns a file of examples/kubernetes, for this namespace.
func (s *space) example(name string) string {
	text, err := os.ReadFile(filepath.Join(testutil.Source(), "examples", "kubernetes", name))
	require.NoError(s.t, err)
	return strings.NewReplacer("namespace: ralph", "namespace: "+s.name, "\n  name: ralph\n  labels", "\n  name: "+s.name+"\n  labels").Replace(string(text))
}

// command is kubectl, as the administrator.
func (s *space) command(args ...string) *exec.Cmd {
	return exec.Command("kubectl", append([]string{"--kubeconfig", adminConfig, "--namespace", s.name}, args...)...)
}

func (s *space) kubectl(args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(s.t, err, "kubectl %s: %s", args, &stderr)
	return strings.TrimSpace(string(output))
}

// apply fails on a warning too, which is all that Pod Security gives for a pod's template.
func (s *space) apply(manifest string) {
	s.t.Helper()
	cmd := s.command("apply", "--warnings-as-errors", "-f", "-")
	cmd.Stdin = strings.NewReader("---\n" + manifest) // Or one that starts with a brace is taken for JSON.
	output, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
}

// provideVolumes makes local volumes by hand, of a class named after the namespace. None is used twice.
func (s *space) provideVolumes(count int) {
	var manifest strings.Builder
	fmt.Fprintf(&manifest, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}", s.name)
	for i := range count {
		dir, err := os.MkdirTemp(clusterDir, "volume")
		require.NoError(s.t, err)
		fmt.Fprintf(&manifest, `
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s-%[2]d}
spec:
  storageClassName: %[1]s
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  local: {path: %[3]s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}`, s.name, i, dir)
	}
	s.apply(manifest.String())
}

// opening keeps two tests from setting KUBECONFIG at once.
var opening = make(chan struct{}, 1)

func openEngine(t testing.TB, kubeconfig string, options engines.Options) (sandbox.Engine, error) {
	opening <- struct{}{}
	defer func() { <-opening }()
	require.NoError(t, os.Setenv("KUBECONFIG", kubeconfig))
	return engines.Open(t.Context(), engines.Kubernetes, options)
}

// open returns an engine that lasts as long as the test.
func (s *space) open(settings kubernetes.Settings, runtimeClass string) sandbox.Engine {
	s.t.Helper()
	engine, err := openEngine(s.t, s.kubeconfig, engines.Options{StateDir: s.t.TempDir(), CacheDir: s.t.TempDir(), Cluster: &settings, Runtime: runtimeClass})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, engine.Close()) })
	return engine
}
