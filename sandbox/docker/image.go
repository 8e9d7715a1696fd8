package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"ralph/images"
	"ralph/sandbox"
)

func (e *engine) Prepare(ctx context.Context, request sandbox.ImageRequest) (sandbox.Image, error) {
	if request.Name == sandbox.HostImage {
		return e.prepareHost(ctx, request)
	}
	tag, err := images.LocalName(request.Name)
	if err != nil {
		return sandbox.Image{}, err
	}
	found, err := e.daemon.api.ImageInspect(ctx, tag)
	if errdefs.IsNotFound(err) {
		if err := e.pull(ctx, request); err != nil {
			return sandbox.Image{}, err
		}
		found, err = e.daemon.api.ImageInspect(ctx, tag)
	}
	if err != nil {
		return sandbox.Image{}, fmt.Errorf("look up image %s: %w", request.Name, err)
	}
	image := sandbox.Image{Name: request.Name, Ref: found.ID, Digest: found.ID}
	if found.Config != nil {
		image.Env = found.Config.Env
	}
	if e.info.Remote {
		return images.CompleteRemote(image, e.info.User), nil
	}
	return e.Store.Complete(image, e.info.User)
}

// prepareHost gives the daemon the host view's own few files as an image.
func (e *engine) prepareHost(ctx context.Context, request sandbox.ImageRequest) (sandbox.Image, error) {
	if !e.info.ServesHost {
		return sandbox.Image{}, errors.New("this Docker runs containers on another machine, real or virtual, " +
			"where the host's programs do not work: " +
			"run `ralph image build`, and pass its result to --image")
	}
	view, err := e.Store.Host(request.Hidden, e.info.User)
	if err != nil {
		return sandbox.Image{}, err
	}
	image := view.Image
	tag := "ralph-host:" + filepath.Base(image.Ref)
	// Docker replaces an image's /etc/hosts with an empty one.
	image.Mounts = append(image.Mounts, sandbox.Mount{Source: filepath.Join(image.Ref, "etc", "hosts"), Target: "/etc/hosts"})
	image.Ref = tag
	if _, err = e.daemon.api.ImageInspect(ctx, tag); errdefs.IsNotFound(err) {
		var archive bytes.Buffer
		if err = view.WriteTar(&archive); err == nil {
			err = e.daemon.Import(ctx, tag, &archive)
		}
	}
	if err != nil {
		return sandbox.Image{}, fmt.Errorf("give Docker the host image: %w", err)
	}
	return image, nil
}

// pull downloads in this process, so that every engine has the same logins, proxy and certificates.
func (e *engine) pull(ctx context.Context, request sandbox.ImageRequest) error {
	request.Arch = e.info.Arch
	archive, err := images.PullArchive(ctx, request)
	if err != nil {
		return err
	}
	defer archive.Close()
	response, err := e.daemon.api.ImageLoad(ctx, archive, client.ImageLoadWithQuiet(true))
	if err == nil {
		err = follow(response, io.Discard)
	}
	if err != nil {
		return fmt.Errorf("pull image %s into Docker: %w", request.Name, err)
	}
	return nil
}

// Import makes an image of a root filesystem in a tar archive.
func (d *Daemon) Import(ctx context.Context, tag string, archive io.Reader) error {
	response, err := d.api.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, tag, client.ImageImportOptions{})
	if err != nil {
		return err
	}
	return follow(response, io.Discard)
}

// ImageID returns the id of one of the daemon's images, or "" if it has none of that name.
func (d *Daemon) ImageID(ctx context.Context, name string) (string, error) {
	found, err := d.api.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return "", nil
	}
	return found.ID, err
}

// Save returns an image in the format of `docker save`.
func (d *Daemon) Save(ctx context.Context, id string) (io.ReadCloser, error) {
	return d.api.ImageSave(ctx, []string{id})
}

// follow reads and closes a stream of progress messages, in which the daemon also reports failure.
func follow(response io.ReadCloser, output io.Writer) error {
	defer response.Close()
	messages := json.NewDecoder(response)
	for {
		var message jsonstream.Message
		if err := messages.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.Error != nil {
			return errors.New(strings.TrimSpace(message.Error.Message))
		}
		if _, err := io.WriteString(output, message.Stream); err != nil {
			return err
		}
	}
}
