package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/containerd/errdefs"
	dockerapi "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// derivedName is the repository name of the images that deriveImage makes.
const derivedName = "ralph-remote"

// deriveImage returns the name of the image that a remote daemon starts for a Spec. It is the Spec's image plus one layer, with the image's
// Files and an empty folder at each volume's target. The user owns those folders, because Docker gives a new volume the owner and content
// of the folder that it is mounted on.
func (e *engine) deriveImage(ctx context.Context, spec sandbox.Spec) (string, error) {
	sum := sha256.New()
	if err := writeLayer(sum, spec, e.info.User); err != nil {
		return "", err
	}
	sum.Write([]byte(spec.Image.Ref))
	tag := fmt.Sprintf("%s:%.12x", derivedName, sum.Sum(nil))

	e.derivedMu.Lock()
	defer e.derivedMu.Unlock()
	if e.derived[tag] {
		return tag, nil
	}
	id, err := e.daemon.ImageID(ctx, tag)
	if err == nil && id == "" {
		err = e.addLayer(ctx, tag, spec)
	}
	if err != nil {
		return "", fmt.Errorf("prepare image %s on the daemon: %w", spec.Image.Name, err)
	}
	e.derived[tag] = true
	return tag, nil
}

// forgetDerived makes deriveImage check again that an image exists, since somebody may have pruned it.
func (e *engine) forgetDerived(tag string) {
	e.derivedMu.Lock()
	defer e.derivedMu.Unlock()
	delete(e.derived, tag)
}

// removeDerived removes the derived images that no container uses, and keeps their base images.
func (e *engine) removeDerived(ctx context.Context) error {
	e.derivedMu.Lock()
	defer e.derivedMu.Unlock()
	clear(e.derived)
	list, err := e.daemon.api.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", derivedName)})
	for _, image := range list.Items {
		_, _ = e.daemon.api.ImageRemove(ctx, image.ID, client.ImageRemoveOptions{}) // The daemon refuses one that is in use.
	}
	return err
}

// addLayer commits a container that never runs.
func (e *engine) addLayer(ctx context.Context, tag string, spec sandbox.Spec) (err error) {
	var layer bytes.Buffer
	if err := writeLayer(&layer, spec, e.info.User); err != nil {
		return err
	}
	api, scratch := e.daemon.api, &container{daemon: e.daemon, name: launch.NewName(spec.Owner)}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	_, err = api.ContainerCreate(ctx, client.ContainerCreateOptions{
		Name: scratch.name,
		Config: &dockerapi.Config{
			Image: spec.Image.Ref, Entrypoint: []string{"sh"}, Labels: map[string]string{launch.OwnerLabel: spec.Owner},
		},
		HostConfig: &dockerapi.HostConfig{NetworkMode: "none"},
	})
	if errdefs.IsNotFound(err) {
		return sandbox.UnfitError("the daemon no longer has it: run the same command again")
	} else if err != nil {
		return err
	}
	_, err = api.CopyToContainer(ctx, scratch.name, client.CopyToContainerOptions{
		DestinationPath: "/", Content: &layer, AllowOverwriteDirWithFile: true,
	})
	if err == nil {
		// Podman needs a Config, even an empty one.
		_, err = api.ContainerCommit(ctx, scratch.name, client.ContainerCommitOptions{Reference: tag, Config: &dockerapi.Config{}})
	}
	return err
}

func writeLayer(to io.Writer, spec sandbox.Spec, user sandbox.User) (err error) {
	archive := tar.NewWriter(to)
	for _, file := range spec.Image.Files {
		if file.Path != "/etc/hosts" { // The daemon writes its own.
			err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: file.Path[1:], Mode: 0o644, Size: int64(len(file.Data))}))
			_, _ = archive.Write(file.Data) // Close reports it.
		}
	}
	for _, folder := range spec.Volume.Folders {
		name := strings.Trim(folder.Target, "/")
		// A file of that name first removes whatever the image has there.
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644}),
			archive.WriteHeader(&tar.Header{Name: name + "/", Typeflag: tar.TypeDir, Mode: 0o755, Uid: user.UID, Gid: user.GID}))
	}
	return errors.Join(err, archive.Close())
}
