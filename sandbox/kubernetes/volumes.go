package kubernetes

import (
	"bytes"
	"fmt"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// addVolume adds a volume to a pod, and mounts it in the job's container.
func addVolume(pod *core.Pod, name string, source core.VolumeSource, mounts ...core.VolumeMount) {
	if len(mounts) == 0 {
		return
	}
	pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{Name: name, VolumeSource: source})
	job := &pod.Spec.Containers[0]
	for _, mount := range mounts {
		mount.Name = name
		job.VolumeMounts = append(job.VolumeMounts, mount)
	}
}

func inMemory(size int64) core.VolumeSource {
	dir := &core.EmptyDirVolumeSource{Medium: core.StorageMediumMemory}
	if size > 0 {
		dir.SizeLimit = bytesOf(size)
	}
	return core.VolumeSource{EmptyDir: dir}
}

func addPipes(pod *core.Pod) {
	mount := core.VolumeMount{Name: "pipes", MountPath: pipesDir}
	addVolume(pod, mount.Name, inMemory(16<<20), mount)
	pod.Spec.Containers[1].VolumeMounts = []core.VolumeMount{mount}
	// Unless it is told to share the folder, gVisor gives each container its own pipes.
	for key, value := range map[string]string{"share": "pod", "type": "tmpfs", "options": "rw,rprivate"} {
		pod.Annotations["dev.gvisor.spec.mount.pipes."+key] = value
	}
}

// addFiles carries the image's small files in the pod's annotations, so that there is no other object to remove.
func addFiles(pod *core.Pod, files []sandbox.File, uid int64) {
	var items []core.DownwardAPIVolumeFile
	var mounts []core.VolumeMount
	for i, file := range files {
		if file.Path == "/etc/passwd" {
			file.Data = bytes.Replace(file.Data, fmt.Appendf(nil, ":%d:", launch.RemoteUser.UID), fmt.Appendf(nil, ":%d:", uid), 1)
		}
		name := fmt.Sprintf("ralph.file-%d", i)
		pod.Annotations[name] = string(file.Data)
		items = append(items, core.DownwardAPIVolumeFile{
			Path: name, FieldRef: &core.ObjectFieldSelector{FieldPath: "metadata.annotations['" + name + "']"},
		})
		mounts = append(mounts, core.VolumeMount{MountPath: file.Path, SubPath: name, ReadOnly: true})
	}
	addVolume(pod, "files", core.VolumeSource{DownwardAPI: &core.DownwardAPIVolumeSource{Items: items}}, mounts...)
}

func addFolders(pod *core.Pod, spec sandbox.Spec, claim string) {
	for i, tmpfs := range spec.Tmpfs {
		addVolume(pod, fmt.Sprintf("memory-%d", i), inMemory(tmpfs.Size), core.VolumeMount{MountPath: tmpfs.Target})
	}
	source := core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{}}
	if claim != "" {
		source = core.VolumeSource{PersistentVolumeClaim: &core.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		// A claim is mounted on one node at a time, and the next pod starts while the last one works.
		pod.Labels[volumeLabel] = claim
		pod.Spec.Affinity.PodAffinity = &core.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []core.PodAffinityTerm{{
			TopologyKey: core.LabelHostname, LabelSelector: &meta.LabelSelector{MatchLabels: map[string]string{volumeLabel: claim}},
		}}}
	}
	var mounts []core.VolumeMount
	for _, folder := range spec.Volume.Folders {
		mounts = append(mounts, core.VolumeMount{MountPath: folder.Target, SubPath: folder.Name, ReadOnly: folder.ReadOnly})
	}
	addVolume(pod, "worktree", source, mounts...)
}
