package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/connhelper"
	"github.com/moby/moby/client"
)

const (
	systemSocket  = "/var/run/docker.sock"
	maxConfigSize = 4 << 20
)

type endpoint struct {
	host string
	tls  client.Opt
}

// options say how to reach the endpoint. For ssh:// that is the ssh program, with the user's own settings.
func (e endpoint) options() ([]client.Opt, error) {
	switch scheme, _, _ := strings.Cut(e.host, "://"); scheme {
	case "unix", "tcp":
		return []client.Opt{e.tls, client.WithHost(e.host)}, nil
	case "ssh":
		// Nobody is there to type a password, or to notice a connection that has died.
		helper, err := connhelper.GetConnectionHelperWithSSHOpts(e.host, []string{"-o", "BatchMode=yes", "-o", "ServerAliveInterval=15"})
		if err != nil {
			return nil, err
		}
		// The name is only for the Host header, and no proxy is used for it.
		return []client.Opt{client.WithHost("tcp://localhost"), client.WithDialContext(helper.Dialer)}, nil
	}
	return nil, errors.New("not an address such as unix:///var/run/docker.sock, tcp://HOST:PORT or ssh://USER@HOST")
}

// endpoints lists where to look for a daemon. An explicit choice is the only
// entry, so that ralph never falls back on a daemon that the user did not mean.
func endpoints() ([]endpoint, error) {
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		return []endpoint{{host, client.WithTLSClientConfigFromEnv()}}, nil
	}
	home, _ := os.UserHomeDir()
	configDir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		config, err := readJSON[struct{ CurrentContext string }](filepath.Join(configDir, "config.json"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("cannot tell the current Docker context, so mend the file or set DOCKER_HOST: %w", err)
		}
		name = config.CurrentContext
	}
	if name == "" || name == "default" {
		return usualSockets(home), nil
	}
	chosen, err := contextEndpoint(configDir, name)
	return []endpoint{chosen}, err
}

func contextEndpoint(configDir, name string) (endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	meta, err := readJSON[struct {
		Endpoints struct{ Docker struct{ Host string } }
	}](filepath.Join(configDir, "contexts", "meta", id, "meta.json"))
	if err != nil {
		return endpoint{}, fmt.Errorf("cannot read the Docker context %q, so choose another with `docker context use`: %w", name, err)
	}
	chosen := endpoint{meta.Endpoints.Docker.Host, client.WithTLSClientConfigFromEnv()}
	if tls := filepath.Join(configDir, "contexts", "tls", id, "docker"); exists(tls) {
		chosen.tls = client.WithTLSClientConfig(filepath.Join(tls, "ca.pem"), filepath.Join(tls, "cert.pem"), filepath.Join(tls, "key.pem"))
	}
	return chosen, nil
}

func usualSockets(home string) []endpoint {
	session := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Geteuid()))
	var found []endpoint
	for _, socket := range []string{
		systemSocket,
		filepath.Join(session, "docker.sock"),
		filepath.Join(home, ".docker", "run", "docker.sock"),
		filepath.Join(session, "podman", "podman.sock"),
		"/run/podman/podman.sock",
	} {
		if socket == systemSocket || exists(socket) {
			found = append(found, endpoint{"unix://" + socket, client.WithScheme("http")})
		}
	}
	return found
}

func readJSON[T any](path string) (T, error) {
	var value T
	file, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	if err := json.NewDecoder(io.LimitReader(file, maxConfigSize)).Decode(&value); err != nil && !errors.Is(err, io.EOF) {
		return value, fmt.Errorf("%s is not JSON of at most %d MiB: %w", path, maxConfigSize>>20, err)
	}
	return value, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
