package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"ralph/sandbox"
)

// LocalName returns the name that an image has in Docker after PullArchive. It
// differs for a reference by digest, since an archive can carry only tags.
func LocalName(image string) (string, error) {
	reference, err := parseReference(image)
	if err != nil {
		return "", err
	}
	if digest, ok := reference.(name.Digest); ok {
		return "ralph-pulled:" + strings.Replace(digest.DigestStr(), ":", "-", 1), nil
	}
	return image, nil
}

// PullArchive downloads an image while it is read, in the format of `docker load`.
func PullArchive(ctx context.Context, request sandbox.ImageRequest) (io.ReadCloser, error) {
	local, err := LocalName(request.Name)
	if err != nil {
		return nil, err
	}
	tag, err := name.NewTag(local)
	if err != nil {
		return nil, err
	}
	image, err := pull(ctx, request)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(tarball.Write(tag, image, writer)) }()
	return reader, nil
}

// pull fetches a manifest, with the logins that Docker has. Layers are fetched as they are read.
func pull(ctx context.Context, request sandbox.ImageRequest) (v1.Image, error) {
	reference, err := parseReference(request.Name)
	if err != nil {
		return nil, err
	}
	report(request, "Pulling image "+request.Name)
	image, err := remote.Image(reference,
		remote.WithContext(ctx),
		remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: cmp.Or(request.Arch, runtime.GOARCH)}))
	if err != nil {
		return nil, fmt.Errorf("image %s is not on this machine and cannot be pulled: check its name, or run `docker login`: %w",
			request.Name, err)
	}
	return image, nil
}

func parseReference(image string) (name.Reference, error) {
	reference, err := name.ParseReference(image)
	if err != nil {
		return nil, fmt.Errorf("%q is not an image name: use %q, or a name such as debian:stable", image, sandbox.HostImage)
	}
	return reference, nil
}
