// Package forgetest is a stand-in for GitHub Enterprise and GitLab: the calls
// that ralph makes, answered in their clients' own types, and real git over HTTP.
package forgetest

import (
	"encoding/json"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// Token is the one that the server accepts.
	Token = "dummy-forge-token-for-tests"
	// Repository is the path of the one repository.
	Repository = "team/app"
	// pageSize is small, so that a client must follow the pages.
	pageSize = 2
)

// bases are the branches that a pull request may be for.
var bases = []string{"main", "develop"}

// Pull is a pull request as the server keeps it.
type Pull struct {
	Number       int
	Branch, Base string
	Title, Body  string
	// Tip is only what a test has put there.
	Tip                 string
	Draft, Closed, Fork bool
}

// Server is an http.Handler for both APIs.
type Server struct {
	// NoDrafts makes it a GitHub plan without drafts.
	NoDrafts bool

	api, git http.Handler
	mu       sync.Mutex
	pulls    []*Pull
}

// New serves the bare repository at Repository + ".git" below dir.
func New(dir string) *Server {
	program, _ := exec.LookPath("git")
	s := &Server{
		git: &cgi.Handler{
			Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"},
		},
	}
	mux := http.NewServeMux()
	s.routeGitHub(mux)
	s.routeGitLab(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Not Found") })
	s.api = mux
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch _, password, _ := r.BasicAuth(); {
	case !strings.HasPrefix(r.URL.Path, "/api/") && password == Token:
		s.git.ServeHTTP(w, r)
	case r.Header.Get("Authorization") == "Bearer "+Token || r.Header.Get("Private-Token") == Token:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.api.ServeHTTP(w, r)
	default:
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		refuse(w, http.StatusUnauthorized, "Bad credentials")
	}
}

// Pulls returns the pull requests, oldest first.
func (s *Server) Pulls() (pulls []Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pull := range s.pulls {
		pulls = append(pulls, *pull)
	}
	return pulls
}

// Put replaces the pull request of that number, or adds one that has none.
func (s *Server) Put(pull Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(pull)
}

func (s *Server) put(pull Pull) *Pull {
	if pull.Number == 0 {
		s.pulls = append(s.pulls, nil)
		pull.Number = len(s.pulls)
	}
	s.pulls[pull.Number-1] = &pull
	return &pull
}

func (s *Server) numbered(text string) *Pull {
	number, _ := strconv.Atoi(text)
	return s.pulls[number-1]
}

func (s *Server) hasOpen(branch string) bool {
	return slices.ContainsFunc(s.pulls, func(p *Pull) bool { return p.Branch == branch && !p.Closed && !p.Fork })
}

// page returns the page that was asked for, newest first, and the number of the next, if any.
func (s *Server) page(r *http.Request, branch string, open bool) (pulls []*Pull, next int) {
	for _, p := range slices.Backward(s.pulls) {
		if (branch == "" || p.Branch == branch) && (!open || !p.Closed) {
			pulls = append(pulls, p)
		}
	}
	number, _ := strconv.Atoi(r.FormValue("page"))
	number = max(number, 1)
	if pulls = pulls[min(len(pulls), (number-1)*pageSize):]; len(pulls) > pageSize {
		return pulls[:pageSize], number + 1
	}
	return pulls, 0
}

func decode[T any](r *http.Request) (value T) {
	_ = json.NewDecoder(r.Body).Decode(&value) // What is missing shows in the pull request.
	return value
}

func answer[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, struct {
		Message string `json:"message"`
		Docs    string `json:"documentation_url"`
	}{Message: message})
}

// projectID tells a fork from the repository.
func (p *Pull) projectID() int64 {
	if p.Fork {
		return 2
	}
	return 1
}

func (p *Pull) state(open string) string {
	if p.Closed {
		return "closed"
	}
	return open
}
