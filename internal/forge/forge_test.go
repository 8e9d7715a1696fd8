package forge

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/forgetest"
)

// environment reads words of the form NAME=value.
func environment(text string) func(string) string {
	return func(name string) string {
		for word := range strings.FieldsSeq(text) {
			if value, found := strings.CutPrefix(word, name+"="); found {
				return value
			}
		}
		return ""
	}
}

func connect(t *testing.T, kind string, handler http.Handler, path, token string) *Forge {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	f, err := Open(t.Context(), Options{Remote: server.URL + "/" + path + ".git", Kind: kind, Getenv: environment("GH_ENTERPRISE_TOKEN=" + token + " GITLAB_TOKEN=" + token)})
	require.NoError(t, err)
	return f
}

// checkForge is what every stand-in must show. wrap puts something between the client and the server.
func checkForge(t *testing.T, kind string, wrap func(http.Handler) http.Handler) {
	server := forgetest.New("")
	f := connect(t, kind, wrap(server), forgetest.Repository, forgetest.Token)
	require.NoError(t, f.Check(t.Context()))
	server.Put(forgetest.Pull{Branch: "ralph/a", Closed: true, Body: "<!-- ralph-report: 01 -->"})
	request := Request{Branch: "ralph/a", Base: "main", Title: "First", Body: "one", Draft: true, Report: "02"}
	pull, created, err := f.Submit(t.Context(), request)
	require.NoError(t, err)
	assert.True(t, created && pull.Draft && pull.Open)

	// Forks push it off the first page, and must not be mistaken for it.
	for range 3 {
		server.Put(forgetest.Pull{Branch: "ralph/a", Fork: true, Body: "<!-- ralph-report: 03 -->"})
	}
	for _, draft := range []bool{false, true} {
		again, created, err := f.Submit(t.Context(), Request{Branch: "ralph/a", Base: "main", Title: "Second", Body: "two", Draft: draft})
		require.NoError(t, err)
		assert.False(t, created)
		assert.Equal(t, pull.URL, again.URL)
		assert.Equal(t, forgetest.Pull{Number: 2, Branch: "ralph/a", Base: "main", Title: "Second", Body: "<!-- ralph-report: 02 -->\n\ntwo", Draft: draft}, server.Pulls()[1])
	}
	var reports []string
	for pull, err := range f.Pulls(t.Context()) {
		require.NoError(t, err)
		reports = append(reports, pull.Report())
	}
	assert.Equal(t, []string{"02", "01"}, reports)

	_, _, err = f.Submit(t.Context(), Request{Branch: "ralph/b", Base: "gone", Title: "Third"})
	assert.ErrorContains(t, err, "git.base_branch")
	assert.ErrorContains(t, connect(t, kind, server, forgetest.Repository, "wrong-token").Check(t.Context()), "_TOKEN is wrong or has expired")
	assert.ErrorContains(t, connect(t, kind, server, "team/other", forgetest.Token).Check(t.Context()), "can see the repository")
}

func onEachStandIn(t *testing.T, test func(t *testing.T, kind string)) {
	for _, kind := range []string{"github", "gitlab"} {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

func TestSubmit(t *testing.T) {
	onEachStandIn(t, func(t *testing.T, kind string) { checkForge(t, kind, func(h http.Handler) http.Handler { return h }) })
}

func TestOnlyRalphsOwnPullRequestIsRewritten(t *testing.T) {
	onEachStandIn(t, func(t *testing.T, kind string) {
		for body, want := range map[string]string{"My words": "Mine", ownMark + "\r\nIts words": "New"} {
			server := forgetest.New("")
			server.Put(forgetest.Pull{Branch: "a", Title: "Mine", Body: body, Draft: true, Tip: "abc"})
			pull, _, err := connect(t, kind, server, forgetest.Repository, forgetest.Token).Submit(t.Context(), Request{Branch: "a", Base: "main", Title: "New"})
			require.NoError(t, err)
			assert.Equal(t, "abc", pull.Tip)
			after := server.Pulls()[0]
			assert.Equal(t, want, after.Title)
			assert.Equal(t, want == "Mine", after.Draft)
			assert.Equal(t, want == "Mine", after.Body == body)
		}
	})
}

func TestALostAnswerOpensNoSecondPullRequest(t *testing.T) {
	onEachStandIn(t, func(t *testing.T, kind string) {
		server := forgetest.New("")
		var lost atomic.Bool
		f := connect(t, kind, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && !lost.Swap(true) {
				w.WriteHeader(http.StatusBadGateway)
				w = httptest.NewRecorder()
			}
			server.ServeHTTP(w, r)
		}), forgetest.Repository, forgetest.Token)
		_, _, err := f.Submit(t.Context(), Request{Branch: "a", Base: "main", Title: "Once"})
		require.NoError(t, err)
		assert.Len(t, server.Pulls(), 1)
	})
}

func TestRefusalsNameTheRemedy(t *testing.T) {
	onEachStandIn(t, func(t *testing.T, kind string) {
		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token went to another server") }))
		defer elsewhere.Close()
		for status, remedy := range map[int]string{403: "Give the token", 429: "rate limit", 503: "Try again", 307: "has moved"} {
			err := connect(t, kind, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", elsewhere.URL)
				http.Error(w, `{"message": "no, `+forgetest.Token+`"}`, status)
			}), forgetest.Repository, forgetest.Token).Check(t.Context())
			require.ErrorContains(t, err, remedy)
			assert.NotContains(t, err.Error(), forgetest.Token)
		}
	})
}

func TestAPlanWithoutDraftsSaysItInTheTitle(t *testing.T) {
	server := forgetest.New("")
	server.NoDrafts = true
	f := connect(t, "github", server, forgetest.Repository, forgetest.Token)
	for range 2 {
		_, _, err := f.Submit(t.Context(), Request{Branch: "a", Base: "main", Title: "Half", Draft: true})
		require.NoError(t, err)
		assert.Equal(t, []forgetest.Pull{{Number: 1, Branch: "a", Base: "main", Title: "[Draft] Half", Body: ownMark + "\n\n"}}, server.Pulls())
	}
}

func TestOpen(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "gh"), []byte("#!/bin/sh\nprintf %s \"$GH_ENTERPRISE_TOKEN\"\ntest \"$*\" = 'auth token --hostname=github.com' && echo signed-in\n"), 0o755))
	t.Setenv("PATH", bin)
	t.Setenv("GH_ENTERPRISE_TOKEN", "for-any-host")
	for _, c := range []struct{ remote, kind, env, want string }{
		{"git@github.com:o/r.git", "", "GH_TOKEN=a", "github https://github.com o/r a"},
		{"ssh://git@ssh.github.com:443/o/r", "", "", "github https://github.com o/r signed-in"},
		{"https://github.com/o/r", "gitlab", "GITLAB_TOKEN=a GITHUB_TOKEN=b", "github https://github.com o/r b"},
		{"git@work:o/r", "", "GH_HOST=hub.test GH_ENTERPRISE_TOKEN=a", "github https://hub.test o/r a"},
		{"https://hub.test/o/r", "", "GITHUB_SERVER_URL=https://hub.test GITHUB_TOKEN=a", "github https://hub.test o/r a"},
		{"https://hub.test/o/r", "github", "GH_TOKEN=a", "set GH_ENTERPRISE_TOKEN"},
		{"https://user:password@gitlab.com/g/sub/r.git/", "", "GITLAB_TOKEN=a", "gitlab https://gitlab.com g/sub/r a"},
		{"https://lab.test/git/g/r", "", "GITLAB_HOST=https://lab.test/git/ GITLAB_TOKEN=a", "gitlab https://lab.test/git g/r a"},
		{"https://other.test/g/r", "gitlab", "GITLAB_HOST=lab.test GITLAB_TOKEN=a", "your token is for lab.test"},
		{"http://tea.test:3000/git/o/r", "", "GITEA_TOKEN=a", "set GITEA_URL=http://tea.test:3000/git"},
		{"http://tea.test:3000/git/o/r", "", "GITEA_TOKEN=a GITEA_URL=http://tea.test:3000/git", "gitea http://tea.test:3000/git o/r a"},
		{"http://localhost:3000/o/r", "", "GITEA_TOKEN=a", "gitea http://localhost:3000 o/r a"},
		{"https://gitlab.test/g/r", "", "GITLAB_TOKEN=a", "set GITLAB_HOST=https://gitlab.test"},
		{"https://lab.test/g/r", "", "GITLAB_TOKEN=a CI_SERVER_HOST=lab.test", "gitlab https://lab.test g/r a"},
		{"https://hub.test/o/r", "", "GH_ENTERPRISE_TOKEN=a", "set GH_HOST=https://hub.test"},
		{"https://codeberg.org/o/r", "", "", "set GITEA_TOKEN"},
		{"https://code.test/o/r", "", "GITEA_TOKEN=a GITLAB_TOKEN=b", "set pr.forge"},
		{"https://github.com/o", "", "", "OWNER/REPOSITORY"},
		{"/srv/r.git", "", "", "not on a forge"},
	} {
		if f, err := Open(t.Context(), Options{Remote: c.remote, Kind: c.kind, Getenv: environment(c.env)}); err != nil {
			assert.ErrorContains(t, err, c.want, c.remote)
		} else {
			assert.Equal(t, c.want, strings.Join([]string{f.kind.name, f.server.String(), f.project, f.Token}, " "))
		}
	}
}
