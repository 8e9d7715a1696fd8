package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// transient follows the owner's prefix in the names of the volumes that go with their container.
const transient = "tmp-"

// volumePrefix starts the name of each of a container's Docker volumes.
func volumePrefix(spec sandbox.Spec, container string) string {
	if spec.Volume.Name != "" {
		return launch.VolumeName(spec.Owner, spec.Volume.Name) + "-"
	}
	owner := launch.NamePrefix(spec.Owner)
	return owner + transient + strings.TrimPrefix(container, owner) + "-"
}

// volumeMounts gives each folder a Docker volume, since only recent daemons can
// mount a part of one. The daemon makes those that it lacks.
func volumeMounts(spec sandbox.Spec, container string) (mounts []mount.Mount) {
	for _, folder := range spec.Volume.Folders {
		mounts = append(mounts, mount.Mount{
			Type: mount.TypeVolume, Source: volumePrefix(spec, container) + folder.Name, Target: folder.Target, ReadOnly: folder.ReadOnly,
			VolumeOptions: &mount.VolumeOptions{Labels: map[string]string{launch.OwnerLabel: spec.Owner}},
		})
	}
	return mounts
}

func (e *engine) RemoveVolumes(ctx context.Context, owner string, keep []string) error {
	if err := launch.CheckOwner(owner); err != nil {
		return err
	}
	var kept []string
	for _, name := range keep {
		kept = append(kept, launch.VolumeName(owner, name)+"-")
	}
	return errors.Join(e.daemon.removeVolumes(ctx, launch.NamePrefix(owner), kept), e.removeDerived(ctx))
}

// removeVolumes removes the volumes whose names start with prefix, and with none of kept.
func (d *Daemon) removeVolumes(ctx context.Context, prefix string, kept []string) error {
	list, err := d.api.VolumeList(ctx, client.VolumeListOptions{Filters: client.Filters{}.Add("name", prefix)})
	if err != nil {
		return fmt.Errorf("list volumes: %w", err)
	}
	var failures []error
	for _, volume := range list.Items {
		starts := func(prefix string) bool { return strings.HasPrefix(volume.Name, prefix) }
		if !starts(prefix) || slices.ContainsFunc(kept, starts) {
			continue
		}
		if _, err := d.api.VolumeRemove(ctx, volume.Name, client.VolumeRemoveOptions{}); err != nil && !errdefs.IsNotFound(err) {
			failures = append(failures, fmt.Errorf("remove volume %s: %w", volume.Name, err))
		}
	}
	return errors.Join(failures...)
}
