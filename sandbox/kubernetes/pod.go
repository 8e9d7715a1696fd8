package kubernetes

import (
	"hash/crc32"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

const (
	jobName, sidecarName = "job", "relay"

	managerLabel = "app.kubernetes.io/managed-by"
	managed      = managerLabel + "=ralph"
	ownerLabel   = launch.OwnerLabel
	volumeLabel  = "ralph.volume"
	// roleLabel is what the NetworkPolicies select.
	roleLabel, roleSandbox, roleProbe = "ralph.role", "sandbox", "probe"

	// Uids stay below 65536, the most that a cluster in a user namespace has, and above those of most real accounts.
	firstUID, uids = 20000, 40000
)

// podRequest is a Spec, and the pod's role in the network policies.
type podRequest struct {
	sandbox.Spec
	role string
	// canary, if set, is a listener that the pod must fail to reach before its command starts.
	canary *shell
}

// ownerValue fits an owner of any length into a label.
func ownerValue(owner string) string { return strings.TrimSuffix(launch.NamePrefix(owner), "-") }

func labelsOf(owner, role string) map[string]string {
	return map[string]string{
		managerLabel: "ralph", ownerLabel: ownerValue(owner), roleLabel: role,
		// Opt out of service meshes. Their proxy would accept the probe's connections, and could reach nothing itself.
		"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none",
	}
}

// describe writes out a pod. claim names its volume's claim, if it has one.
func (e *engine) describe(b podRequest, name, claim string) *core.Pod {
	// Kubernetes has no process limit for one pod, so the kernel's limit for one user stands in. That works only if the sandboxes on a node do
	// not all share a uid.
	user := name
	if claim != "" {
		user = claim
	}
	uid, gid := firstUID+int64(crc32.ChecksumIEEE([]byte(user))%uids), int64(launch.RemoteUser.GID)
	job := describeContainer(jobName, b.Image, jobScript, b.arguments()...)
	job.SecurityContext.RunAsUser, job.Env, job.Resources = &uid, environment(b.Spec), e.resources(b.Limits)
	sidecar := describeContainer(sidecarName, b.Image, sidecarScript)
	sidecar.Resources = e.resources(sandbox.Limits{Memory: 64 << 20, CPUs: 0.5})
	pod := &core.Pod{
		Name: name, Labels: labelsOf(b.Owner, b.role), Annotations: map[string]string{"linkerd.io/inject": "disabled"},
		Spec: core.PodSpec{
			Containers: []core.Container{job, sidecar}, RestartPolicy: core.RestartPolicyNever, Hostname: launch.Hostname,
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), Affinity: &core.Affinity{},
			// With a grace period of zero, the API would forget a deleted pod while it still runs.
			TerminationGracePeriodSeconds: new(int64(1)),
			// A look-up fails at once, as it does in a container with no network.
			DNSPolicy: core.DNSNone, DNSConfig: &core.PodDNSConfig{Nameservers: []string{"127.0.0.1"}},
			SecurityContext: &core.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(launch.RemoteUser.UID)), RunAsGroup: &gid,
				FSGroup: &gid, FSGroupChangePolicy: new(core.FSGroupChangeOnRootMismatch),
				SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
	if b.Lifetime > 0 {
		pod.Spec.ActiveDeadlineSeconds = new(int64(min(math.Ceil(b.Lifetime.Seconds()), math.MaxInt32)))
	}
	e.place(&pod.Spec)
	addPipes(pod)
	addFiles(pod, b.Image.Files, uid)
	addFolders(pod, b.Spec, claim)
	return pod
}

func describeContainer(name string, image sandbox.Image, script string, args ...string) core.Container {
	command := append([]string{"/bin/sh", "-c", script, name}, args...)
	for i := range command {
		command[i] = literal(command[i])
	}
	return core.Container{
		Name: name, Image: image.Ref, Command: command, WorkingDir: "/",
		TerminationMessagePolicy: core.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &core.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &core.Capabilities{Drop: []core.Capability{"ALL"}},
		},
	}
}

// literal keeps Kubernetes from expanding $(NAME).
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// arguments are those of jobScript.
func (b podRequest) arguments() []string {
	const block = 512
	args := make([]string, 3)
	if b.canary != nil {
		args[0] = b.canary.address()
	}
	if b.Limits.Pids > 0 {
		args[1] = strconv.FormatInt(b.Limits.Pids, 10)
	}
	if b.Limits.FileSize > 0 {
		args[2] = strconv.FormatInt(b.Limits.FileSize/block, 10)
	}
	return append(args, b.Command...)
}

func environment(spec sandbox.Spec) (env []core.EnvVar) {
	for _, entry := range launch.Env(spec) {
		name, value, _ := strings.Cut(entry, "=")
		env = append(env, core.EnvVar{Name: name, Value: literal(value)})
	}
	return env
}

// resources requests by default a small part of the limits: an agent mostly waits for its
// model, and half of a worker's pods wait for a job.
func (e *engine) resources(limits sandbox.Limits) core.ResourceRequirements {
	const memoryShare, cpuShare, mostMilliCPUs = 16, 64, 250 // A limit may name more CPUs than any node has.
	r := core.ResourceRequirements{Limits: core.ResourceList{}}
	memory, milliCPUs := int64(4<<30), int64(4000)
	if limits.Memory > 0 {
		memory = limits.Memory
		r.Limits[core.ResourceMemory] = *bytesOf(memory)
	}
	if limits.CPUs > 0 {
		milliCPUs = int64(math.Ceil(limits.CPUs * 1000))
		r.Limits[core.ResourceCPU] = *quantity.NewMilliQuantity(milliCPUs, quantity.DecimalSI)
	}
	if percent := int64(e.settings.RequestPercent); percent > 0 {
		memory, milliCPUs = (memory*percent+99)/100, (milliCPUs*percent+99)/100
	} else {
		memory, milliCPUs = memory/memoryShare, min(max(1, milliCPUs/cpuShare), mostMilliCPUs)
	}
	r.Requests = core.ResourceList{
		core.ResourceMemory: *bytesOf(memory),
		core.ResourceCPU:    *quantity.NewMilliQuantity(milliCPUs, quantity.DecimalSI),
	}
	return r
}

func bytesOf(size int64) *quantity.Quantity { return quantity.NewQuantity(size, quantity.BinarySI) }

// place applies the user's settings.
func (e *engine) place(spec *core.PodSpec) {
	spec.NodeSelector = map[string]string{core.LabelOSStable: "linux"}
	// The first pod chooses the processor for the rest. An image that was built here fits this machine's.
	if arch := e.Info().Arch; arch != "" {
		spec.NodeSelector[core.LabelArchStable] = arch
	} else {
		ours := core.NodeSelectorRequirement{Key: core.LabelArchStable, Operator: core.NodeSelectorOpIn, Values: []string{runtime.GOARCH}}
		spec.Affinity.NodeAffinity = &core.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []core.PreferredSchedulingTerm{
			{Weight: 100, Preference: core.NodeSelectorTerm{MatchExpressions: []core.NodeSelectorRequirement{ours}}},
		}}
	}
	maps.Copy(spec.NodeSelector, e.settings.NodeSelector)
	for _, key := range e.settings.Tolerations {
		spec.Tolerations = append(spec.Tolerations, core.Toleration{Key: key, Operator: core.TolerationOpExists})
	}
	for _, name := range e.settings.PullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, core.LocalObjectReference{Name: name})
	}
	if e.runtimeClass != "" {
		spec.RuntimeClassName = &e.runtimeClass
	}
}

// checkAdmitted refuses a pod to whose job the cluster has added a credential,
// as the workload identity of several clouds does.
func checkAdmitted(pod *core.Pod) error {
	var added []string
	for _, job := range pod.Spec.Containers {
		if job.Name != jobName {
			continue
		}
		for _, volume := range pod.Spec.Volumes {
			mounted := slices.ContainsFunc(job.VolumeMounts, func(m core.VolumeMount) bool { return m.Name == volume.Name })
			if mounted && (volume.Projected != nil || volume.Secret != nil) {
				added = append(added, "the volume "+volume.Name)
			}
		}
		for _, variable := range job.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
				added = append(added, "the variable "+variable.Name)
			}
		}
		for _, source := range job.EnvFrom {
			if source.SecretRef != nil {
				added = append(added, "the secret "+source.SecretRef.Name)
			}
		}
	}
	if len(added) > 0 {
		return unfit("the cluster adds credentials to ralph's pods (%s), which an agent could read: use a namespace where it does not",
			strings.Join(added, ", "))
	}
	return nil
}
