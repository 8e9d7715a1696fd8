package forge

import (
	"context"
	"net/http"
	"strings"

	"code.gitea.io/sdk/gitea"
)

var giteaKind = kind{
	name: "gitea", title: "Gitea", hosts: []string{"gitea.com", "codeberg.org"},
	servers: []string{"GITEA_URL"},
	tokens:  []string{"GITEA_TOKEN", "FORGEJO_TOKEN"},
	scopes:  "the write:repository scope, and write access",
	connect: connectGitea,
}

const giteaDraft = "WIP: "

type giteaAPI struct {
	client      *gitea.Client
	owner, name string
}

func connectGitea(f *Forge, client *http.Client) (_ api, err error) {
	g := &giteaAPI{}
	g.owner, g.name, _ = strings.Cut(f.project, "/")
	// With no version to check, the client sends no request yet, and takes Forgejo too.
	g.client, err = gitea.NewClient(f.server.String(), gitea.SetHTTPClient(client), gitea.SetToken(f.Token), gitea.SetGiteaVersion(""))
	return g, err
}

func (g *giteaAPI) list(ctx context.Context, q query, page int) (pulls []Pull, next int, err error) {
	options := gitea.ListPullRequestsOptions{State: gitea.StateAll, Page: page, PageSize: 50}
	if q.open {
		options.State = gitea.StateOpen
	}
	g.client.SetContext(ctx)
	found, answer, err := g.client.ListRepoPullRequests(g.owner, g.name, options)
	if err != nil {
		return nil, 0, giteaError(answer, err)
	}
	for _, pull := range found {
		pulls = append(pulls, fromGitea(pull))
	}
	return pulls, answer.NextPage, nil
}

func (g *giteaAPI) create(ctx context.Context, r Request) (Pull, error) {
	g.client.SetContext(ctx)
	return giteaResult(g.client.CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{
		Head: r.Branch, Base: r.Base, Title: r.titled(giteaDraft), Body: r.Body,
	}))
}

func (g *giteaAPI) update(ctx context.Context, old Pull, r Request) (Pull, error) {
	g.client.SetContext(ctx)
	return giteaResult(g.client.EditPullRequest(g.owner, g.name, old.Number,
		gitea.EditPullRequestOption{Title: r.titled(giteaDraft), Body: &r.Body}))
}

func giteaResult(pull *gitea.PullRequest, answer *gitea.Response, err error) (Pull, error) {
	if err != nil {
		return Pull{}, giteaError(answer, err)
	}
	return fromGitea(pull), nil
}

func fromGitea(p *gitea.PullRequest) Pull {
	// Gitea lists a pull request that it cannot load as null.
	if p == nil || p.Head == nil || p.Base == nil {
		return Pull{foreign: true}
	}
	// The head's Name, unlike its Ref, outlives the branch.
	pull := Pull{
		Number: p.Index, URL: p.HTMLURL, Branch: p.Head.Name, Tip: p.Head.Sha, Body: p.Body,
		Open: p.State == gitea.StateOpen, Draft: p.Draft, foreign: p.Head.RepoID != p.Base.RepoID,
	}
	if p.Created != nil {
		pull.Created = *p.Created
	}
	return pull
}

func giteaError(answer *gitea.Response, err error) error {
	if answer == nil {
		return err
	}
	return withStatus(answer.Response, err)
}
