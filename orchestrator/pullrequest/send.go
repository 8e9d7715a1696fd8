// Package pullrequest delivers a run's branch: it pushes that one branch, and
// opens or updates a pull request that says what was done and on what evidence.
package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"ralph/internal/config"
	"ralph/internal/forge"
	"ralph/internal/journal"
	"ralph/internal/repo"
)

// ErrNothingToSend reports a branch with no commit of its own.
var ErrNothingToSend = errors.New("there is nothing to open a pull request for")

// Sender delivers branches to one repository.
type Sender struct {
	Checkout *repo.Checkout
	Store    *repo.Store
	Runs     journal.Runs
	Remote   *repo.Remote
	Forge    *forge.Forge
	// Base is the branch that pull requests are for.
	Base   string
	Config config.PR
	// Journal is told of the outcome, and its Redact cleans what is sent.
	Journal *journal.Journal
}

// CheckBranch refuses the base, since a push to it would be a merge.
func (s *Sender) CheckBranch(branch string) error {
	if branch == s.Base {
		return fmt.Errorf("%s is the base branch, and ralph never pushes that: run on another with --branch", branch)
	}
	return nil
}

// Send delivers the latest run on a branch. It is safe to repeat.
func (s *Sender) Send(ctx context.Context, name string, origin Origin) (forge.Pull, error) {
	if err := s.CheckBranch(name); err != nil {
		return forge.Pull{}, err
	}
	work, err := s.readWork(ctx, name, origin)
	if err != nil {
		return forge.Pull{}, err
	}
	last, err := s.Forge.Latest(ctx, name)
	if err != nil {
		return forge.Pull{}, err
	}
	// Somebody has merged or declined the answer to that report, or these very commits, and that stands.
	if !last.Open && origin.ReportID != "" && last.Report() == origin.ReportID {
		return s.leaveClosed(last), nil
	}
	tip, err := s.tip(ctx, work, last.Open)
	if err != nil {
		return forge.Pull{}, err
	} else if !last.Open && last.Tip == tip.String() {
		return s.leaveClosed(last), nil
	}
	if merged, err := s.Remote.Merged(ctx, s.Base, name, tip); err != nil {
		return forge.Pull{}, err
	} else if merged {
		return forge.Pull{}, fmt.Errorf("%s already has every commit of %s, so %w", s.Base, name, ErrNothingToSend)
	}
	if err := s.Remote.Push(ctx, name, tip); err != nil {
		return forge.Pull{}, err
	}
	work.redact = s.Journal.Redact
	title := strings.NewReplacer("{priority_item}", work.subject(), "{branch}", name).Replace(s.Config.TitleTemplate)
	request := forge.Request{
		Branch: name, Base: s.Base, Title: forge.Plain(work.redact(cmp.Or(strings.TrimSpace(title), name)), maxTitle), Body: work.body(),
		Draft: s.Config.Draft || !work.finished(), Report: origin.ReportID,
	}
	pull, created, err := s.Forge.Submit(ctx, request)
	if err != nil {
		return pull, fmt.Errorf("%s is pushed, but ralph %w. Then run `ralph pr`", name, err)
	}
	verb, noun := "Updated", "pull request"
	if created {
		verb = "Opened"
	}
	if !created && !pull.ByRalph() {
		verb = "Pushed to, but did not edit,"
	} else if request.Draft {
		noun = "draft " + noun
	}
	s.Journal.Emit(journal.Event{Kind: journal.Notice, Name: pull.URL, Message: fmt.Sprintf("%s the %s %s", verb, noun, pull.URL)})
	return pull, nil
}

func (s *Sender) leaveClosed(pull forge.Pull) forge.Pull {
	message := "Nothing is pushed, since " + pull.URL + " is closed. To update it, reopen it and run `ralph pr`"
	s.Journal.Emit(journal.Event{Kind: journal.Notice, Name: pull.URL, Message: message})
	return pull
}

// tip is the commit to push. It holds all that has landed, also where the local branch could not be moved.
// A pull request that is open is updated even if every task has been undone.
func (s *Sender) tip(ctx context.Context, w work, open bool) (repo.Hash, error) {
	name := w.Run.Branch
	if _, err := s.Store.Publish(ctx, name); err != nil {
		return repo.Hash{}, err
	}
	tip, err := s.Store.Newest(ctx, name)
	if err == nil && (tip.IsZero() || w.done() == 0 && w.ReportID == "" && !open) {
		err = fmt.Errorf("no task has landed on %s, so %w", name, ErrNothingToSend)
	}
	return tip, err
}
