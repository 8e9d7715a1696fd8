package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/moby/moby/client"
)

const pingTimeout = 5 * time.Second

// Daemon is a connection to Docker. Other engines use it for its images.
type Daemon struct {
	api    *client.Client
	host   string
	podman bool
}

// Connect reaches the daemon that DOCKER_HOST or the Docker context names, or
// else the first that answers on a usual socket of Docker or Podman.
func Connect(ctx context.Context) (*Daemon, error) {
	candidates, err := endpoints()
	if err != nil {
		return nil, err
	}
	var tried []string
	for _, candidate := range candidates {
		daemon, err := connect(ctx, candidate)
		if err == nil {
			return daemon, nil
		}
		tried = append(tried, fmt.Sprintf("%s: %v", candidate.host, err))
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("no usable Docker daemon (%s): start Docker on this machine, or point DOCKER_HOST at its socket",
		strings.Join(tried, "; "))
}

func connect(ctx context.Context, to endpoint) (*Daemon, error) {
	if err := checkLocal(to.host); err != nil {
		return nil, err
	}
	api, err := client.New(to.tls, client.WithHost(to.host))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	ping, err := api.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true})
	if err != nil {
		api.Close()
		return nil, explainPing(err)
	}
	return &Daemon{api: api, host: to.host, podman: isPodman(ctx, api, ping)}, nil
}

// isPodman spares Docker the slower version request: only Docker names a swarm state or a builder.
func isPodman(ctx context.Context, api *client.Client, ping client.PingResult) bool {
	if ping.SwarmStatus != nil || ping.BuilderVersion != "" {
		return false
	}
	version, _ := api.ServerVersion(ctx, client.ServerVersionOptions{})
	for _, component := range version.Components {
		if strings.HasPrefix(component.Name, "Podman") {
			return true
		}
	}
	return false
}

func explainPing(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), "permission denied"):
		return errors.New("permission denied, so join the group that owns the socket")
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer in %s", pingTimeout)
	case client.IsErrConnectionFailed(err):
		return errors.New("nothing answers")
	}
	return err
}

// checkLocal refuses a daemon elsewhere, which would look for mounts on its own machine.
func checkLocal(host string) error {
	if strings.HasPrefix(host, "unix://") {
		return nil
	}
	address, err := url.Parse(host)
	if err != nil || address.Hostname() == "" {
		return errors.New("not an address such as unix:///var/run/docker.sock")
	}
	if address.Scheme == "tcp" && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()) {
		return nil
	}
	return errors.New("a remote daemon cannot see this machine's files, and is not supported")
}

// Close releases the connection.
func (d *Daemon) Close() error { return d.api.Close() }
