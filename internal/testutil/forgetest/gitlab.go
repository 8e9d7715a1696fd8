package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

func (s *Server) routeGitLab(mux *http.ServeMux) {
	route := func(method, path string, handle http.HandlerFunc) {
		mux.HandleFunc(method+" /api/v4/projects/{project}/merge_requests"+path, func(w http.ResponseWriter, r *http.Request) {
			if r.PathValue("project") != Repository {
				refuse(w, http.StatusNotFound, "404 Project Not Found")
				return
			}
			handle(w, r)
		})
	}
	route("GET", "", func(w http.ResponseWriter, r *http.Request) {
		page, next := s.page(r, r.FormValue("source_branch"), r.FormValue("state") == "opened")
		if next > 0 {
			w.Header().Set("X-Next-Page", strconv.Itoa(next))
		}
		list := []gitlab.BasicMergeRequest{}
		for _, p := range page {
			list = append(list, p.gitLab(r))
		}
		answer(w, http.StatusOK, list)
	})
	route("POST", "", func(w http.ResponseWriter, r *http.Request) {
		switch asked := decode[gitlab.CreateMergeRequestOptions](r); {
		case s.hasOpen(*asked.SourceBranch):
			answer(w, http.StatusConflict, struct {
				Message []string `json:"message"`
			}{[]string{"Another open merge request already exists for this source branch"}})
		case !slices.Contains(bases, *asked.TargetBranch):
			refuse(w, http.StatusBadRequest, "Target branch does not exist")
		default:
			p := s.put(Pull{Branch: *asked.SourceBranch, Base: *asked.TargetBranch, Body: *asked.Description})
			p.Title, p.Draft = strings.CutPrefix(*asked.Title, "Draft: ")
			answer(w, http.StatusCreated, p.gitLab(r))
		}
	})
	route("PUT", "/{number}", func(w http.ResponseWriter, r *http.Request) {
		asked, p := decode[gitlab.UpdateMergeRequestOptions](r), s.numbered(r.PathValue("number"))
		p.Title, p.Draft = strings.CutPrefix(*asked.Title, "Draft: ")
		p.Body = *asked.Description
		answer(w, http.StatusOK, p.gitLab(r))
	})
}

func (p *Pull) gitLab(r *http.Request) gitlab.BasicMergeRequest {
	return gitlab.BasicMergeRequest{
		ID: int64(1000 + p.Number), IID: int64(p.Number), WebURL: fmt.Sprintf("http://%s/%s/-/merge_requests/%d", r.Host, Repository, p.Number),
		Title: p.Title, Description: p.Body, Draft: p.Draft, State: p.state("opened"),
		SHA: p.Tip, SourceBranch: p.Branch, TargetBranch: p.Base, SourceProjectID: p.projectID(), TargetProjectID: 1,
	}
}
