package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"ralph/images"
	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

const howToPush = "run `ralph image build`, push its result to a private registry that the cluster can pull from, " +
	"and pass that name to --image"

// Prepare asks a pod about the image, since only the nodes may be able to pull it.
func (e *engine) Prepare(ctx context.Context, request sandbox.ImageRequest) (image sandbox.Image, err error) {
	if request.Name == sandbox.HostImage {
		return image, unfit("a cluster cannot run this machine's programs, so it needs an image: %s", howToPush)
	} else if _, err := images.LocalName(request.Name); err != nil {
		return image, err
	}
	e.mu.Lock()
	image, known := e.prepared[request.Name]
	e.mu.Unlock()
	if known {
		return image, nil
	}
	progress := request.Progress
	if progress == nil {
		progress = func(string) {}
	}
	err = retry(ctx, progress, func(ctx context.Context) error {
		image, err = e.inspect(ctx, request.Name, progress)
		if errors.Is(err, errCannotPull) {
			return unfit("%s. Check its name and sandbox.kubernetes.pull_secrets. If it is only on this machine, %s", err, howToPush)
		}
		return err
	})
	if err != nil {
		return sandbox.Image{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.prepared[request.Name] = image
	return image, nil
}

func (e *engine) inspect(ctx context.Context, reference string, progress func(string)) (sandbox.Image, error) {
	image := sandbox.Image{Name: reference, Ref: reference}
	pod, err := e.startShell(ctx, image, roleSandbox, nil, progress)
	if err != nil {
		return image, err
	}
	defer e.discard(pod)
	environ, err := pod.ask(ctx, `tr '\n' ' ' </proc/1/environ`)
	if err != nil {
		return image, err
	}
	image.Env = slices.DeleteFunc(strings.Split(environ, "\x00"), func(entry string) bool {
		variable, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"", "_", "HOME", "HOSTNAME", "PWD", "SHLVL"}, variable)
	})
	now, _ := pod.pod.current()
	image.Ref, image.Digest = pin(reference, now.imageID)
	return images.CompleteRemote(image, launch.RemoteUser), e.measure(ctx, pod)
}

// pin names the image by its digest, so that every node runs the same one though the tag moves.
// An image that was loaded into the node has no such name.
func pin(reference, imageID string) (pinned, digest string) {
	imageID = strings.TrimPrefix(imageID, "docker-pullable://")
	digest = imageID[strings.LastIndexByte(imageID, '@')+1:]
	asked, askedErr := name.ParseReference(reference)
	found, foundErr := name.NewDigest(imageID)
	if askedErr != nil || foundErr != nil || asked.Context().Name() != found.Context().Name() {
		return reference, digest
	}
	return imageID, digest
}

// measure finds the node's processor, and the limits that a kubelet or a runtime accepts and does not apply.
func (e *engine) measure(ctx context.Context, pod *shell) error {
	// A runtime with its own kernel, such as gVisor, is limited from outside, whatever the cgroups inside it say.
	unlimited := func(files string) string {
		return `set -- $(cd /sys/fs/cgroup && cat ` + files + `); case $1 in max | -1 | 9223372036854*) ;; *) false ;; esac`
	}
	anyMemory, memoryErr := pod.try(ctx, unlimited("memory.max memory/memory.limit_in_bytes"))
	anyCPU, cpuErr := pod.try(ctx, unlimited("cpu.max cpu/cpu.cfs_quota_us"))
	refused, forkErr := pod.try(ctx, "timeout 5 true && ! (limit_processes 1 && exec timeout 5 true)")
	machine, machineErr := pod.ask(ctx, `printf %s "$(uname -m)"`)
	if err := cmp.Or(memoryErr, cpuErr, forkErr, machineErr); err != nil {
		return err
	}
	ownKernel := e.runtimeClass != ""
	found := sandbox.Enforced{Memory: ownKernel || !anyMemory, CPUs: ownKernel || !anyCPU, Pids: refused}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.info.Enforces, e.info.Arch = found, launch.GoArch(machine)
	return nil
}
