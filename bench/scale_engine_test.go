package bench

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/system"

	"ralph/sandbox/guest"
)

// simulatedDocker answers the requests that ralph makes of a Docker daemon on another machine. Its containers are goroutines.
type simulatedDocker struct {
	// serve is a container's process, on its stdio.
	serve func(simulatedContainer, io.ReadWriteCloser)
	// start is how long a container takes to start.
	start time.Duration

	mu sync.Mutex
	// existing has the containers that have not been removed, by name.
	existing      map[string]simulatedContainer
	volumes       map[string]*simulatedVolume
	most, created int
}

type simulatedContainer struct {
	command []string
	volume  *simulatedVolume
}

// simulatedVolume is what stays of a worktree from one container to the next.
type simulatedVolume struct {
	hasGuest atomic.Bool
	mu       sync.Mutex
	contents guest.VolumeInfo
}

var apiVersion = regexp.MustCompile(`^/v[\d.]+`)

// listen returns the daemon's DOCKER_HOST.
func (d *simulatedDocker) listen(t testing.TB) string {
	d.existing, d.volumes = map[string]simulatedContainer{}, map[string]*simulatedVolume{}
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		w.Header().Set("Builder-Version", "2")
	})
	mux.HandleFunc("GET /info", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(system.Info{
			ServerVersion: "simulated", OSType: "linux", Architecture: runtime.GOARCH, NCPU: 1024, SecurityOptions: []string{"name=seccomp"},
			MemoryLimit: true, CPUCfsQuota: true, PidsLimit: true,
		})
	})
	mux.HandleFunc("GET /images/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"Id": "sha256:%064d"}`, 1) })
	// Listing none leaves every container that ralph does not remove by itself to be counted.
	mux.HandleFunc("GET /containers/json", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") })
	mux.HandleFunc("GET /volumes", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	mux.HandleFunc("POST /containers/create", d.create)
	mux.HandleFunc("POST /containers/{name}/attach", d.attach)
	mux.HandleFunc("POST /containers/{name}/start", func(http.ResponseWriter, *http.Request) { time.Sleep(d.start) })
	mux.HandleFunc("DELETE /containers/{name}", d.remove)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the simulated daemon does not know %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = apiVersion.ReplaceAllString(r.URL.Path, "")
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return "tcp://" + server.Listener.Addr().String()
}

func (d *simulatedDocker) create(w http.ResponseWriter, r *http.Request) {
	var asked container.CreateRequest
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil || asked.HostConfig.Mounts[0].Type == mount.TypeBind {
		http.Error(w, "bind source path does not exist", http.StatusBadRequest)
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	name, volume := r.URL.Query().Get("name"), asked.HostConfig.Mounts[0].Source
	d.volumes[volume] = cmp.Or(d.volumes[volume], &simulatedVolume{})
	d.existing[name] = simulatedContainer{asked.Entrypoint, d.volumes[volume]}
	d.most, d.created = max(d.most, len(d.existing)), d.created+1
	fmt.Fprintf(w, `{"Id": %q}`, name)
}

func (d *simulatedDocker) remove(_ http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.existing, r.PathValue("name"))
}

func (d *simulatedDocker) attach(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	created, found := d.existing[r.PathValue("name")]
	d.mu.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
	d.serve(created, attached{conn})
}

// attached frames what is written as Docker frames a container's stdout.
type attached struct{ io.ReadWriteCloser }

func (a attached) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, 32<<10) {
		header := binary.BigEndian.AppendUint32([]byte{byte(stdcopy.Stdout), 0, 0, 0}, uint32(len(chunk)))
		if _, err := a.ReadWriteCloser.Write(append(header, chunk...)); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
