package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	return nil, fmt.Errorf("no usable Docker daemon (%s): start Docker, or point DOCKER_HOST at a daemon",
		strings.Join(tried, "; "))
}

func connect(ctx context.Context, to endpoint) (*Daemon, error) {
	options, err := to.options()
	if err != nil {
		return nil, err
	}
	api, err := client.New(options...)
	if err != nil {
		return nil, err
	}
	timeout := pingTimeout
	if isElsewhere(to.host) {
		timeout = daemonTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ping, err := api.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true})
	if err != nil {
		api.Close()
		return nil, explainPing(err, to.host, timeout)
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

func explainPing(err error, host string, timeout time.Duration) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer in %s", timeout)
	case strings.HasPrefix(host, "ssh://"):
		_, said, _ := strings.Cut(err.Error(), "stderr=")
		return fmt.Errorf("ssh must log in without asking, and find docker there: %s", strings.TrimSpace(cmp.Or(said, err.Error())))
	case errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), "permission denied"):
		return errors.New("permission denied, so join the group that owns the socket")
	case client.IsErrConnectionFailed(err) && !strings.Contains(err.Error(), "tls:"):
		return errors.New("nothing answers")
	}
	return err
}

// Close releases the connection.
func (d *Daemon) Close() error { return d.api.Close() }
