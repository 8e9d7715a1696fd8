package bench

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
)

// simulatedDocker answers the requests that ralph makes of a Docker daemon. Its containers are goroutines.
type simulatedDocker struct {
	// serve is a container's process, on its stdio.
	serve func(io.ReadWriteCloser)
	// start is how long a container takes to start.
	start time.Duration

	mu sync.Mutex
	// existing holds the names of the containers that have not been removed.
	existing      map[string]bool
	most, created int
}

var apiVersion = regexp.MustCompile(`^/v[\d.]+`)

// listen returns the daemon's DOCKER_HOST.
func (d *simulatedDocker) listen(t testing.TB) string {
	d.existing = map[string]bool{}
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		w.Header().Set("Builder-Version", "2")
	})
	mux.HandleFunc("GET /info", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(system.Info{
			ServerVersion: "simulated", OSType: "linux", Architecture: "x86_64", NCPU: 1024, SecurityOptions: []string{"name=seccomp"},
			MemoryLimit: true, CPUCfsQuota: true, PidsLimit: true,
		})
	})
	mux.HandleFunc("GET /images/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"Id": "sha256:%064d"}`, 1) })
	// Listing none leaves every container that ralph does not remove by itself to be counted.
	mux.HandleFunc("GET /containers/json", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") })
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
	name := r.URL.Query().Get("name")
	if name == "" { // ralph asks whether the daemon can see its files.
		var asked container.CreateRequest
		_ = json.NewDecoder(r.Body).Decode(&asked)
		if _, err := os.Stat(asked.HostConfig.Mounts[0].Source); err != nil {
			http.Error(w, "bind source path does not exist", http.StatusBadRequest)
		} else {
			http.Error(w, "No such image", http.StatusNotFound)
		}
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.existing[name] = true
	d.most, d.created = max(d.most, len(d.existing)), d.created+1
	fmt.Fprintf(w, `{"Id": %q}`, name)
}

func (d *simulatedDocker) remove(_ http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.existing, r.PathValue("name"))
}

func (d *simulatedDocker) attach(w http.ResponseWriter, _ *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
	d.serve(attached{conn})
}

// attached frames what is written as Docker frames a container's stdout.
type attached struct{ io.ReadWriteCloser }

func (a attached) Write(p []byte) (int, error) {
	header := binary.BigEndian.AppendUint32([]byte{byte(stdcopy.Stdout), 0, 0, 0}, uint32(len(p)))
	_, err := a.ReadWriteCloser.Write(append(header, p...))
	return len(p), err
}
