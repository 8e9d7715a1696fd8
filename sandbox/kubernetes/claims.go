package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// claim makes sure that a Spec's volume has its claim, and returns the name.
// That is empty for a volume that dies with its pod.
func (e *engine) claim(ctx context.Context, spec sandbox.Spec) (string, error) {
	if e.settings.StorageClass == "" || spec.Volume.Name == "" {
		return "", nil
	}
	name := launch.VolumeName(spec.Owner, spec.Volume.Name)
	var found core.PersistentVolumeClaimList
	if err := e.api.list(ctx, claims, volumeLabel+"="+name, &found); err != nil {
		return "", err
	}
	if len(found.Items) > 0 {
		return name, e.checkClaim(found.Items[0])
	}
	err := e.api.create(ctx, claims, &core.PersistentVolumeClaim{
		Name: name, Labels: map[string]string{managerLabel: "ralph", ownerLabel: ownerValue(spec.Owner), volumeLabel: name},
		Spec: core.PersistentVolumeClaimSpec{
			AccessModes: []core.PersistentVolumeAccessMode{core.ReadWriteOnce}, StorageClassName: &e.settings.StorageClass,
			Resources: core.VolumeResourceRequirements{Requests: core.ResourceList{core.ResourceStorage: *bytesOf(e.settings.StorageSize)}},
		},
	}, nil)
	if apierrors.IsAlreadyExists(err) {
		err = nil
	}
	return name, err
}

func (e *engine) checkClaim(claim core.PersistentVolumeClaim) error {
	if claim.DeletionTimestamp != nil {
		return fmt.Errorf("the volume claim %s is still being deleted", claim.Name)
	}
	if class := claim.Spec.StorageClassName; class != nil && *class != e.settings.StorageClass {
		return unfit("the volume claim %s has the storage class %s, and sandbox.kubernetes.storage_class is now %s: run `ralph clean`",
			claim.Name, *class, e.settings.StorageClass)
	}
	return nil
}

// RemoveVolumes returns once the claims are gone, since one that is being deleted can be neither used nor made again.
func (e *engine) RemoveVolumes(ctx context.Context, owner string, keep []string) error {
	if err := launch.CheckOwner(owner); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*apiTimeout)
	defer cancel()
	for {
		var found core.PersistentVolumeClaimList
		if err := e.api.list(ctx, claims, ownerLabel+"="+ownerValue(owner), &found); isUnfit(err) && e.settings.StorageClass == "" {
			return nil // A role that is not meant for claims has made none.
		} else if err != nil {
			return err
		}
		doomed := slices.DeleteFunc(found.Items, func(claim core.PersistentVolumeClaim) bool {
			return slices.ContainsFunc(keep, func(name string) bool { return launch.VolumeName(owner, name) == claim.Name })
		})
		if len(doomed) == 0 {
			return nil
		}
		for _, claim := range doomed {
			if _, err := e.api.delete(ctx, claims, claim.Name); err != nil {
				return err
			}
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return fmt.Errorf("the volume claim %s is deleted, but still in use: %w", doomed[0].Name, err)
		}
	}
}
