package forge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v94/github"
)

var gitHubKind = kind{
	name: "github", title: "GitHub", hosts: []string{"github.com", "ghe.com"},
	servers: []string{"GH_HOST", "GITHUB_SERVER_URL"},
	tokens:  []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"},
	scopes:  "write access to contents and pull requests",
	connect: connectGitHub,
}

// gitHubTokens names the variables that may hold a server's token. A github.com token goes to no other server unless the user named it.
func gitHubTokens(host string, getenv func(string) string) []string {
	public := []string{"GH_TOKEN", "GITHUB_TOKEN"}
	switch {
	case gitHubKind.isPublic(host):
		return public
	case gitHubKind.isOwn(host, getenv):
		return slices.Concat(gitHubKind.tokens, public)
	}
	return gitHubKind.tokens
}

type gitHub struct {
	client      *github.Client
	owner, name string
	graphQL     string
}

func connectGitHub(f *Forge, client *http.Client) (_ api, err error) {
	rest, graphQL := f.server.JoinPath("api/v3/").String(), f.server.JoinPath("api/graphql").String()
	if f.kind.isPublic(f.server.Host) {
		rest = "https://api." + strings.TrimPrefix(f.server.Host, "www.") + "/"
		graphQL = rest + "graphql"
	}
	g := &gitHub{graphQL: graphQL}
	g.owner, g.name, _ = strings.Cut(f.project, "/")
	g.client, err = github.NewClient(github.WithTransport(throughClient{client}), github.WithAuthToken(f.Token), github.WithURLs(&rest, nil))
	return g, err
}

func (g *gitHub) list(ctx context.Context, q query, page int) (pulls []Pull, next int, err error) {
	options := &github.PullRequestListOptions{State: "all", Page: page, PerPage: 100}
	if q.open {
		options.State = "open"
	}
	if q.branch != "" {
		options.Head = g.owner + ":" + q.branch
	}
	found, answer, err := g.client.PullRequests.List(ctx, g.owner, g.name, options)
	if err != nil {
		return nil, 0, gitHubError(answer, err)
	}
	for _, pull := range found {
		pulls = append(pulls, fromGitHub(pull))
	}
	return pulls, answer.NextPage, nil
}

// noDrafts reports whether GitHub refused a draft because the repository's plan has none. A title prefix then marks the draft.
func noDrafts(err error) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), "draft pull requests are not supported")
}

const gitHubDraft = "[Draft] "

func (g *gitHub) create(ctx context.Context, r Request) (Pull, error) {
	pull, answer, err := g.client.PullRequests.Create(ctx, g.owner, g.name,
		github.CreatePullRequest{Title: &r.Title, Body: &r.Body, Head: r.Branch, Base: r.Base, Draft: &r.Draft})
	if r.Draft && noDrafts(err) {
		r.Title, r.Draft = r.titled(gitHubDraft), false
		return g.create(ctx, r)
	} else if err != nil {
		return Pull{}, gitHubError(answer, err)
	}
	return fromGitHub(pull), nil
}

func (g *gitHub) update(ctx context.Context, old Pull, r Request) (Pull, error) {
	if old.Draft != r.Draft {
		if err := g.setDraft(ctx, old, r.Draft); noDrafts(err) {
			r.Title = r.titled(gitHubDraft)
		} else if err != nil {
			return Pull{}, err
		}
	}
	pull, answer, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, int(old.Number), &github.PullRequest{Title: &r.Title, Body: &r.Body})
	if err != nil {
		return Pull{}, gitHubError(answer, err)
	}
	return fromGitHub(pull), nil
}

// setDraft uses GraphQL, since the REST API cannot do this.
func (g *gitHub) setDraft(ctx context.Context, pull Pull, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	var body struct {
		Query     string `json:"query"`
		Variables struct {
			ID string `json:"id"`
		} `json:"variables"`
	}
	body.Query, body.Variables.ID = "mutation($id: ID!) { "+mutation+"(input: {pullRequestId: $id}) { clientMutationId } }", pull.node
	request, err := g.client.NewRequest(ctx, http.MethodPost, g.graphQL, body)
	if err != nil {
		return err
	}
	var result struct{ Errors []struct{ Message string } }
	if answer, err := g.client.Do(request, &result); err != nil {
		return gitHubError(answer, err)
	} else if len(result.Errors) > 0 {
		return &statusError{http.StatusForbidden, errors.New(result.Errors[0].Message)}
	}
	return nil
}

func fromGitHub(p *github.PullRequest) Pull {
	return Pull{
		Number: int64(p.GetNumber()), URL: p.GetHTMLURL(), Branch: p.GetHead().GetRef(), Tip: p.GetHead().GetSHA(), Body: p.GetBody(),
		Open: p.GetState() == "open", Draft: p.GetDraft(), Created: p.GetCreatedAt().Time,
		foreign: p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID(), node: p.GetNodeID(),
	}
}

func gitHubError(answer *github.Response, err error) error {
	if answer == nil {
		return err
	}
	return withStatus(answer.Response, err)
}

// throughClient sends requests with a client. go-github takes only a transport, and would follow redirects by its own rules.
type throughClient struct{ client *http.Client }

func (t throughClient) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.client.Do(request)
}
