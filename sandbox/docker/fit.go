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

// fittedName is the name of the images that fit makes.
const fittedName = "ralph-remote"

// fit returns the name of the image that a remote daemon starts for a Spec. That is
// the Spec's own, with one more layer: its Files, and an empty folder of the user's
// wherever a volume goes, since Docker makes a new volume like the folder that it covers.
func (e *engine) fit(ctx context.Context, spec sandbox.Spec) (string, error) {
	sum := sha256.New()
	if err := writeFittings(sum, spec, e.info.User); err != nil {
		return "", err
	}
	sum.Write([]byte(spec.Image.Ref))
	tag := fmt.Sprintf("%s:%.12x", fittedName, sum.Sum(nil))

	e.fitting.Lock()
	defer e.fitting.Unlock()
	if e.fitted[tag] {
		return tag, nil
	}
	id, err := e.daemon.ImageID(ctx, tag)
	if err == nil && id == "" {
		err = e.addLayer(ctx, tag, spec)
	}
	if err != nil {
		return "", fmt.Errorf("prepare image %s on the daemon: %w", spec.Image.Name, err)
	}
	e.fitted[tag] = true
	return tag, nil
}

// doubt has fit look for an image again, which somebody may have pruned.
func (e *engine) doubt(tag string) {
	e.fitting.Lock()
	defer e.fitting.Unlock()
	delete(e.fitted, tag)
}

// removeFitted removes the images of fit that no container uses, and leaves those that they were made of.
func (e *engine) removeFitted(ctx context.Context) error {
	e.fitting.Lock()
	defer e.fitting.Unlock()
	clear(e.fitted)
	list, err := e.daemon.api.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", fittedName)})
	for _, image := range list.Items {
		_, _ = e.daemon.api.ImageRemove(ctx, image.ID, client.ImageRemoveOptions{}) // The daemon refuses one that is in use.
	}
	return err
}

// addLayer commits a container that never runs.
func (e *engine) addLayer(ctx context.Context, tag string, spec sandbox.Spec) (err error) {
	var layer bytes.Buffer
	if err := writeFittings(&layer, spec, e.info.User); err != nil {
		return err
	}
	api, scratch := e.daemon.api, &container{daemon: e.daemon, name: launch.NewName(spec.Owner)}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	_, err = api.ContainerCreate(ctx, client.ContainerCreateOptions{
		Name:       scratch.name,
		Config:     &dockerapi.Config{Image: spec.Image.Ref, Entrypoint: []string{"sh"}, Labels: map[string]string{launch.OwnerLabel: spec.Owner}},
		HostConfig: &dockerapi.HostConfig{NetworkMode: "none"},
	})
	if errdefs.IsNotFound(err) {
		return sandbox.UnfitError("the daemon no longer has it: run the same command again")
	} else if err != nil {
		return err
	}
	_, err = api.CopyToContainer(ctx, scratch.name, client.CopyToContainerOptions{DestinationPath: "/", Content: &layer, AllowOverwriteDirWithFile: true})
	if err == nil {
		_, err = api.ContainerCommit(ctx, scratch.name, client.ContainerCommitOptions{Reference: tag, Config: &dockerapi.Config{}}) // Podman needs one.
	}
	return err
}

func writeFittings(to io.Writer, spec sandbox.Spec, user sandbox.User) (err error) {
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
