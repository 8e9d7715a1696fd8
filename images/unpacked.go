package images

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/renameio/v2"

	"ralph/sandbox"
)

// unpacked returns an OCI image as a folder.
func (s Store) unpacked(ctx context.Context, request sandbox.ImageRequest) (sandbox.Image, error) {
	digest, err := s.fetch(ctx, request)
	if err != nil {
		return sandbox.Image{}, err
	}
	image := sandbox.Image{Name: request.Name, Ref: filepath.Join(s.imageDir(digest), "root"), Digest: digest.String()}
	env, err := os.ReadFile(filepath.Join(s.imageDir(digest), "env.json"))
	if err == nil {
		err = json.Unmarshal(env, &image.Env)
	}
	if err != nil {
		return sandbox.Image{}, fmt.Errorf("the cached image is damaged, so delete %s: %w", s.imageDir(digest), err)
	}
	return image, nil
}

// fetch puts an image into the cache. Docker is asked first, so that a rebuilt
// image is noticed. A registry is asked only for a name that the cache lacks.
func (s Store) fetch(ctx context.Context, request sandbox.ImageRequest) (v1.Hash, error) {
	local, err := LocalName(request.Name)
	if err != nil {
		return v1.Hash{}, err
	}
	nameFile := filepath.Join(s.Dir, "unpacked", fmt.Sprintf("name-%x", sha256.Sum256([]byte(request.Name))))
	text, _ := os.ReadFile(nameFile)
	known, _ := v1.NewHash(string(text))

	digest, err := s.fromDaemon(ctx, request, local)
	if err == nil && digest.Hex == "" {
		if digest = known; known.Hex == "" || !exists(s.imageDir(known)) {
			digest, err = s.fromRegistry(ctx, request)
		}
	}
	if err != nil || digest == known {
		return digest, err
	}
	return digest, renameio.WriteFile(nameFile, []byte(digest.String()), 0o600)
}

// fromDaemon returns the zero digest when no daemon has the image.
func (s Store) fromDaemon(ctx context.Context, request sandbox.ImageRequest, name string) (v1.Hash, error) {
	if s.Connect == nil {
		return v1.Hash{}, nil
	}
	daemon, unreachable := s.Connect(ctx)
	if unreachable != nil {
		return v1.Hash{}, ctx.Err()
	}
	defer daemon.Close()
	id, err := daemon.ImageID(ctx, name)
	if err != nil || id == "" {
		return v1.Hash{}, err
	}
	digest, err := v1.NewHash(id)
	if err != nil {
		return v1.Hash{}, fmt.Errorf("read the id of image %s: %w", name, err)
	}
	return digest, makeOnce(s.imageDir(digest), func(dir string) error {
		report(request, "Unpacking image "+request.Name)
		// An archive's layers come in any order, so it is read from a file.
		archive := filepath.Join(dir, "archive.tar")
		defer os.Remove(archive)
		if err := saveArchive(ctx, daemon, id, archive); err != nil {
			return fmt.Errorf("copy image %s out of Docker: %w", request.Name, err)
		}
		image, err := tarball.ImageFromPath(archive, nil)
		if err != nil {
			return fmt.Errorf("read image %s: %w", request.Name, err)
		}
		return unpack(ctx, request.Name, image, dir)
	})
}

func saveArchive(ctx context.Context, daemon Daemon, id, path string) error {
	archive, err := daemon.Save(ctx, id)
	if err != nil {
		return err
	}
	defer archive.Close()
	return writeFile(path, io.LimitReader(archive, maxImageSize), 0o600)
}

func (s Store) fromRegistry(ctx context.Context, request sandbox.ImageRequest) (v1.Hash, error) {
	image, err := pull(ctx, request)
	if err != nil {
		return v1.Hash{}, err
	}
	digest, err := image.Digest()
	if err != nil {
		return v1.Hash{}, err
	}
	return digest, makeOnce(s.imageDir(digest), func(dir string) error { return unpack(ctx, request.Name, image, dir) })
}

func (s Store) imageDir(digest v1.Hash) string { return filepath.Join(s.Dir, "unpacked", digest.Hex) }

func unpack(ctx context.Context, name string, image v1.Image, dir string) error {
	config, err := image.ConfigFile()
	if err != nil {
		return fmt.Errorf("read image %s: %w", name, err)
	}
	if config.OS != "linux" || config.Architecture != runtime.GOARCH {
		return fmt.Errorf("image %s is for %s/%s: use one for linux/%s", name, config.OS, config.Architecture, runtime.GOARCH)
	}
	if err := applyLayers(ctx, image, filepath.Join(dir, "root")); err != nil {
		return fmt.Errorf("unpack image %s: %w", name, err)
	}
	env, err := json.Marshal(config.Config.Env)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "env.json"), env, 0o600)
}
