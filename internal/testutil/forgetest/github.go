package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v94/github"
)

const noDrafts = "Draft pull requests are not supported in this repository."

func (s *Server) routeGitHub(mux *http.ServeMux) {
	const pulls = "/api/v3/repos/" + Repository + "/pulls"
	mux.HandleFunc("GET "+pulls, func(w http.ResponseWriter, r *http.Request) {
		_, branch, _ := strings.Cut(r.FormValue("head"), ":")
		page, next := s.page(r, branch, r.FormValue("state") != "all")
		if next > 0 {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, pulls, next))
		}
		list := []*github.PullRequest{}
		for _, p := range page {
			list = append(list, p.gitHub(r))
		}
		answer(w, http.StatusOK, list)
	})
	mux.HandleFunc("POST "+pulls, func(w http.ResponseWriter, r *http.Request) {
		switch asked := decode[github.CreatePullRequest](r); {
		case s.hasOpen(asked.Head):
			refuse(w, http.StatusUnprocessableEntity, "A pull request already exists for team:"+asked.Head)
		case asked.GetDraft() && s.NoDrafts:
			refuse(w, http.StatusUnprocessableEntity, noDrafts)
		case !slices.Contains(bases, asked.Base):
			refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		default:
			answer(w, http.StatusCreated, s.put(Pull{
				Branch: asked.Head, Base: asked.Base, Title: asked.GetTitle(), Body: asked.GetBody(), Draft: asked.GetDraft(),
			}).gitHub(r))
		}
	})
	mux.HandleFunc("PATCH "+pulls+"/{number}", func(w http.ResponseWriter, r *http.Request) {
		asked, p := decode[github.PullRequest](r), s.numbered(r.PathValue("number"))
		p.Title, p.Body = asked.GetTitle(), asked.GetBody()
		answer(w, http.StatusOK, p.gitHub(r))
	})
	mux.HandleFunc("POST /api/graphql", func(w http.ResponseWriter, r *http.Request) {
		asked := decode[struct {
			Query     string
			Variables struct{ ID string }
		}](r)
		if s.NoDrafts {
			fmt.Fprintf(w, `{"errors": [{"message": %q}]}`, noDrafts)
			return
		}
		s.numbered(asked.Variables.ID).Draft = strings.Contains(asked.Query, "convertPullRequestToDraft")
		fmt.Fprint(w, `{"data": {}}`)
	})
}

func (p *Pull) gitHub(r *http.Request) *github.PullRequest {
	return &github.PullRequest{
		Number: &p.Number, NodeID: new(strconv.Itoa(p.Number)), HTMLURL: new(fmt.Sprintf("http://%s/%s/pull/%d", r.Host, Repository, p.Number)),
		Title: &p.Title, Body: &p.Body, Draft: &p.Draft, State: new(p.state("open")),
		Head: &github.PullRequestBranch{Ref: &p.Branch, SHA: &p.Tip, Repo: &github.Repository{ID: new(p.projectID())}},
		Base: &github.PullRequestBranch{Ref: &p.Base, Repo: &github.Repository{ID: new(int64(1))}},
	}
}
