package forge

import (
	"context"
	"net/http"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

var gitLabKind = kind{
	name: "gitlab", title: "GitLab", hosts: []string{"gitlab.com"},
	servers: []string{"GITLAB_HOST", "CI_SERVER_URL", "CI_SERVER_HOST"},
	tokens:  []string{"GITLAB_TOKEN"},
	scopes:  "the api scope, and the Developer role",
	nested:  true,
	connect: connectGitLab,
}

const gitLabDraft = "Draft: "

type gitLab struct {
	requests gitlab.MergeRequestsServiceInterface
	project  string
}

func connectGitLab(f *Forge, client *http.Client) (api, error) {
	c, err := gitlab.NewClient(f.Token, gitlab.WithBaseURL(f.server.String()), gitlab.WithHTTPClient(client), gitlab.WithoutRetries())
	if err != nil {
		return nil, err
	}
	return &gitLab{c.MergeRequests, f.project}, nil
}

func (g *gitLab) list(ctx context.Context, q query, page int) (pulls []Pull, next int, err error) {
	options := &gitlab.ListProjectMergeRequestsOptions{Page: int64(page), PerPage: 100}
	if q.open {
		options.State = new("opened")
	}
	if q.branch != "" {
		options.SourceBranch = &q.branch
	}
	found, answer, err := g.requests.ListProjectMergeRequests(g.project, options, gitlab.WithContext(ctx))
	if err != nil {
		return nil, 0, gitLabError(answer, err)
	}
	for _, request := range found {
		pulls = append(pulls, fromGitLab(request))
	}
	return pulls, int(answer.NextPage), nil
}

func (g *gitLab) create(ctx context.Context, r Request) (Pull, error) {
	options := &gitlab.CreateMergeRequestOptions{
		Title: new(r.titled(gitLabDraft)), Description: &r.Body, SourceBranch: &r.Branch, TargetBranch: &r.Base,
	}
	return gitLabResult(g.requests.CreateMergeRequest(g.project, options, gitlab.WithContext(ctx)))
}

func (g *gitLab) update(ctx context.Context, old Pull, r Request) (Pull, error) {
	options := &gitlab.UpdateMergeRequestOptions{Title: new(r.titled(gitLabDraft)), Description: &r.Body}
	return gitLabResult(g.requests.UpdateMergeRequest(g.project, old.Number, options, gitlab.WithContext(ctx)))
}

func gitLabResult(request *gitlab.MergeRequest, answer *gitlab.Response, err error) (Pull, error) {
	if err != nil {
		return Pull{}, gitLabError(answer, err)
	}
	return fromGitLab(&request.BasicMergeRequest), nil
}

func fromGitLab(r *gitlab.BasicMergeRequest) Pull {
	pull := Pull{
		Number: r.IID, URL: r.WebURL, Branch: r.SourceBranch, Tip: r.SHA, Body: r.Description,
		Open: r.State == "opened", Draft: r.Draft, foreign: r.SourceProjectID != r.TargetProjectID,
	}
	if r.CreatedAt != nil {
		pull.Created = *r.CreatedAt
	}
	return pull
}

func gitLabError(answer *gitlab.Response, err error) error {
	if answer == nil {
		return err
	}
	return withStatus(answer.Response, err)
}
