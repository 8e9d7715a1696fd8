package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	dockerapi "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
)

// noSource is how Docker says that it cannot find what it is to mount.
const noSource = "source path does not exist"

// seesHostFiles reports whether the daemon finds this machine's files in dirs. It tests with a new file in each, so another machine that
// merely has the same paths does not pass.
func (d *Daemon) seesHostFiles(ctx context.Context, dirs []string, info system.Info) bool {
	if isElsewhere(d.host) {
		return false
	}
	var fresh []string
	for _, dir := range dirs {
		if file, err := os.CreateTemp(dir, ".seen-"+rand.Text()); err == nil {
			_ = file.Close() // It is empty.
			defer os.Remove(file.Name())
			fresh = append(fresh, file.Name())
		}
	}
	if d.reportsMissing(ctx, fresh...) {
		return false
	}
	if len(fresh) == len(dirs) && d.reportsMissing(ctx, filepath.Join("/", rand.Text())) {
		return true
	}
	// The test above does not work with Podman, which checks the image before the mounts, or on a full disk. Guess from the daemon's info.
	_, err := os.Stat(info.DockerRootDir)
	return runtime.GOOS != "linux" || info.OperatingSystem == "Docker Desktop" || sameName(info) && !errors.Is(err, fs.ErrNotExist)
}

// reportsMissing reports whether the daemon says that one of the paths does not exist. It asks for a container of an image that does not
// exist: Docker checks the mounts first, and then creates nothing.
func (d *Daemon) reportsMissing(ctx context.Context, paths ...string) bool {
	if d.podman {
		return false
	}
	host := &dockerapi.HostConfig{}
	for _, path := range paths {
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: path, Target: "/" + filepath.Base(path), ReadOnly: true})
	}
	config := &dockerapi.Config{Image: "ralph-absent:" + rand.Text()}
	_, err := d.api.ContainerCreate(ctx, client.ContainerCreateOptions{Config: config, HostConfig: host})
	return err != nil && strings.Contains(err.Error(), noSource)
}

// isElsewhere reports whether an address leads off this machine. One on loopback may too, through a tunnel.
func isElsewhere(host string) bool {
	address, err := url.Parse(host)
	if err != nil || address.Scheme == "unix" {
		return false
	}
	return address.Scheme == "ssh" || address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback()
}

// sameName reports whether the daemon's machine has this one's name. It has not where ralph runs in a container.
func sameName(info system.Info) bool {
	name, err := os.Hostname()
	return err != nil || name == info.Name
}
