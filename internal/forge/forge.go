// Package forge opens and updates pull requests on GitHub, GitLab and Gitea. It
// cannot merge or close one. It also knows which text a forge acts on, and makes that inert.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// Request is a pull request as it should be.
type Request struct {
	Branch, Base string
	Title, Body  string
	Draft        bool
	// Report is the hexadecimal id of the autopilot report that the work addresses, if any. It is stored in the pull request's body.
	Report string
}

// Pull is a pull request as it is.
type Pull struct {
	Number      int64
	URL, Branch string
	// Tip is the hash of its last commit.
	Tip         string
	Body        string
	Open, Draft bool
	Created     time.Time

	// foreign is set for one from a fork, which anybody can open under any branch name.
	foreign bool
	// node is GitHub's id for it.
	node string
}

var reportMark = regexp.MustCompile(`(?m)^<!-- ralph-report: ([0-9a-f]+) -->`)

// ownMark identifies a body as ralph's when it has no reportMark.
const ownMark = "<!-- ralph -->"

// ByRalph reports whether ralph wrote it, and so may write it again.
func (p Pull) ByRalph() bool { return strings.Contains("\n"+p.Body, "\n"+ownMark) || p.Report() != "" }

// Report is the Report of the request that made it.
func (p Pull) Report() string {
	if match := reportMark.FindStringSubmatch(p.Body); match != nil {
		return match[1]
	}
	return ""
}

// query narrows a list of pull requests. A forge that cannot do so may return more.
type query struct {
	branch string
	open   bool
}

// api is one forge's client, for one repository. Its errors are a *statusError where the forge answered.
type api interface {
	// list returns one page, from 1, with the newest first. The last page's next is 0.
	list(ctx context.Context, q query, page int) (pulls []Pull, next int, err error)
	create(ctx context.Context, r Request) (Pull, error)
	update(ctx context.Context, old Pull, r Request) (Pull, error)
}

// Forge is one repository on a forge.
type Forge struct {
	// Token is the credential, which the repository's git server accepts too.
	Token string

	kind *kind
	// server is the forge's address, and project the repository's path below it.
	server      *url.URL
	project     string
	tokenSource string
	api         api
}

// String names the repository.
func (f *Forge) String() string { return f.server.Host + "/" + f.project }

// Pulls yields the pull requests from the repository's own branches, open or not, newest first.
func (f *Forge) Pulls(ctx context.Context) iter.Seq2[Pull, error] { return f.pulls(ctx, query{}) }

func (f *Forge) pulls(ctx context.Context, q query) iter.Seq2[Pull, error] {
	return func(yield func(Pull, error) bool) {
		for page := 1; ; {
			pulls, next, err := f.api.list(ctx, q, page)
			if err != nil {
				yield(Pull{}, f.explain("list the pull requests", err))
				return
			}
			for _, pull := range pulls {
				if !pull.foreign && !yield(pull, nil) {
					return
				}
			}
			if next <= page {
				return
			}
			page = next
		}
	}
}

// Check finds a wrong token or repository, before work is done that would need them.
func (f *Forge) Check(ctx context.Context) error {
	if _, _, err := f.api.list(ctx, query{open: true}, 1); err != nil {
		return f.explain("list the pull requests", err)
	}
	return nil
}

// findOpen returns the branch's open pull request. It has no number if there is none.
func (f *Forge) findOpen(ctx context.Context, branch string) (Pull, error) {
	for pull, err := range f.pulls(ctx, query{branch: branch, open: true}) {
		if err != nil || pull.Open && pull.Branch == branch {
			return pull, err
		}
	}
	return Pull{}, nil
}

// Latest returns the branch's newest pull request, open or not. It has no number if there is none among the newest 1,000.
func (f *Forge) Latest(ctx context.Context, branch string) (Pull, error) {
	left := 1000
	for pull, err := range f.pulls(ctx, query{branch: branch}) {
		if err != nil || pull.Branch == branch {
			return pull, err
		} else if left--; left == 0 {
			break
		}
	}
	return Pull{}, nil
}

// Submit opens the pull request, or updates the one that is open for the branch, unless
// a person wrote that. It is safe to repeat.
func (f *Forge) Submit(ctx context.Context, r Request) (pull Pull, created bool, err error) {
	old, err := f.findOpen(ctx, r.Branch)
	if err != nil {
		return Pull{}, false, err
	}
	if old.Number == 0 {
		if pull, err = f.api.create(ctx, r.marked(old)); err == nil {
			return pull, true, nil
		}
		// An earlier try may have succeeded with its response lost, in which case the forge refuses the retry as a duplicate.
		if old, _ = f.findOpen(ctx, r.Branch); old.Number == 0 {
			return Pull{}, false, f.explain("open the pull request", err)
		}
	}
	if !old.ByRalph() {
		return old, false, nil
	}
	if pull, err = f.api.update(ctx, old, r.marked(old)); err != nil {
		return Pull{}, false, f.explain("update "+old.URL, err)
	}
	return pull, false, nil
}

// marked returns the body with a hidden marker, which says that ralph wrote it and for which report.
func (r Request) marked(old Pull) Request {
	mark := ownMark
	if report := cmp.Or(r.Report, old.Report()); report != "" {
		mark = "<!-- ralph-report: " + report + " -->"
	}
	r.Body = mark + "\n\n" + r.Body
	return r
}

// titled is the title for a forge that knows a draft by a prefix.
func (r Request) titled(prefix string) string {
	if r.Draft {
		return prefix + r.Title
	}
	return r.Title
}

// statusError is a refusal by the forge.
type statusError struct {
	status int
	error
}

// withStatus adds the status of the forge's answer, if there was one, to an error.
func withStatus(answer *http.Response, err error) error {
	if answer == nil {
		return err
	}
	return &statusError{answer.StatusCode, err}
}

func (f *Forge) explain(action string, err error) error {
	remedy := "Try again once the forge answers"
	if refusal, ok := errors.AsType[*statusError](err); ok {
		switch status := refusal.status; {
		case status == http.StatusUnauthorized:
			remedy = "The token from " + f.tokenSource + " is wrong or has expired: replace it"
		case status == http.StatusTooManyRequests || strings.Contains(err.Error(), "rate limit"):
			remedy = "Try again once the rate limit has reset"
		case status == http.StatusForbidden:
			remedy = "Give the token from " + f.tokenSource + " " + f.kind.scopes
		case status == http.StatusNotFound:
			remedy = fmt.Sprintf("Check that this is a %s server, which pr.forge sets, and that the token from %s can see the repository",
				f.kind.title, f.tokenSource)
		case status < http.StatusInternalServerError:
			remedy = "Check that git.base_branch is a branch there, and that it lacks these commits"
		}
	}
	return fmt.Errorf("could not %s at %s: %.600s. %s", action, f, strings.ReplaceAll(err.Error(), f.Token, "[redacted]"), remedy)
}
