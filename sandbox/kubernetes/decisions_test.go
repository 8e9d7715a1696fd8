package kubernetes

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"ralph/sandbox"
)

func parse[T any](t *testing.T, text string) (object T) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &object))
	return object
}

func TestWhichPoliciesOpenASandbox(t *testing.T) {
	const allows = "policyTypes: [Egress], egress: [{}], "
	for spec, opens := range map[string]bool{
		allows + "podSelector: {}":                                 true,
		"policyTypes: [Ingress], ingress: [{}], podSelector: {}":   true,
		"policyTypes: [Ingress], egress: [{}], podSelector: {}":    false,
		"policyTypes: [Ingress, Egress], podSelector: {}":          false,
		allows + "podSelector: {matchLabels: {app: web}}":          false,
		allows + "podSelector: {matchLabels: {ralph.role: probe}}": false,
		allows + "podSelector: {matchLabels: {ralph.owner: one}}":  true,

		allows + "podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}":            true,
		allows + "podSelector: {matchExpressions: [{key: ralph.role, operator: NotIn, values: [sandbox]}]}": false,
	} {
		assert.Equal(t, opens, opensSandboxes(parse[networking.NetworkPolicy](t, "spec: {"+spec+"}")), spec)
	}
	for _, own := range ownPolicies() {
		assert.False(t, opensSandboxes(own), own.Name)
	}
}

func TestAnExitIsTheJobsOnlyIfItCameFirst(t *testing.T) {
	const killed = "containerStatuses: [{name: job, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]"
	const deleting = "metadata: {deletionTimestamp: '2027-01-01T00:00:00Z'}\n"
	for _, c := range []struct {
		pods []string
		lost string
	}{
		{[]string{"status: {" + killed + "}", deleting}, ""},
		{[]string{deleting, "status: {" + killed + "}"}, deleted},
		{[]string{"status: {phase: Failed, reason: Evicted, message: Low on memory., " + killed + "}"}, "Evicted: Low on memory"},
		{[]string{"status: {conditions: [{type: DisruptionTarget, status: 'True', reason: Preempted}]}", deleting + "status: {" + killed + "}"}, "Preempted"},
		{[]string{"status: {phase: Failed, reason: OutOfcpu}"}, "OutOfcpu"},
	} {
		var s state
		for _, pod := range c.pods {
			s = s.then(stateOf(new(parse[core.Pod](t, pod))))
		}
		assert.True(t, s.over(), "%s", c.pods)
		assert.Equal(t, c.lost, s.lost, "%s", c.pods)
	}
}

func TestWhichPodsAreAbandoned(t *testing.T) {
	pod := func(phase core.PodPhase, age time.Duration) (pod core.Pod) {
		pod.Status.Phase, pod.CreationTimestamp.Time = phase, time.Now().Add(-age)
		return pod
	}
	assert.True(t, abandoned(pod(core.PodFailed, 0)))
	assert.True(t, abandoned(pod(core.PodPending, time.Hour)))
	assert.False(t, abandoned(pod(core.PodPending, startTimeout)))
	assert.False(t, abandoned(pod(core.PodRunning, time.Hour)))
}

func TestRequests(t *testing.T) {
	for percent, want := range map[int]string{0: "256Mi 62m", 50: "2Gi 2", 100: "4Gi 4"} {
		requests := (&engine{settings: Settings{RequestPercent: percent}}).resources(sandbox.Limits{Memory: 4 << 30, CPUs: 4}).Requests
		assert.Equal(t, want, requests.Memory().String()+" "+requests.Cpu().String())
	}
}

func TestPin(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct{ asked, found, want string }{
		{"registry.test/agent:1", "registry.test/agent@" + digest, "registry.test/agent@" + digest},
		{"debian", "docker-pullable://docker.io/library/debian@" + digest, "docker.io/library/debian@" + digest},
		{"agent:1", "docker.io/library/import-1@" + digest, "agent:1"},
		{"agent:1", digest, "agent:1"},
	} {
		pinned, found := pin(c.asked, c.found)
		assert.Equal(t, []string{c.want, digest}, []string{pinned, found})
	}
}

func TestCredentialsThatTheClusterAddsAreRefused(t *testing.T) {
	spec := sandbox.Spec{Image: sandbox.Image{Files: []sandbox.File{{Path: "/etc/passwd"}}}, Env: []string{"A=b"}}
	require.NoError(t, checkAdmitted(new(engine).describe(podRequest{Spec: spec}, "pod", "claim")))
	for want, pod := range map[string]string{
		"volume token": "spec: {containers: [{name: job, volumeMounts: [{name: token}]}], volumes: [{name: token, projected: {}}]}",
		"variable KEY": "spec: {containers: [{name: job, env: [{name: KEY, valueFrom: {secretKeyRef: {key: a}}}]}]}",
		"secret keys":  "spec: {containers: [{name: job, envFrom: [{secretRef: {name: keys}}]}]}",
	} {
		assert.ErrorContains(t, checkAdmitted(new(parse[core.Pod](t, pod))), want)
	}
}

func TestEachWorktreeHasItsOwnUser(t *testing.T) {
	user := func(pod, claim string) int64 {
		return *new(engine).describe(podRequest{}, pod, claim).Spec.Containers[0].SecurityContext.RunAsUser
	}
	assert.NotEqual(t, user("a", ""), user("b", ""))
	assert.NotEqual(t, user("a", "one"), user("a", "two"))
	assert.Equal(t, user("a", "one"), user("b", "one"))
}
