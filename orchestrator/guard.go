package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator/verify"
	"ralph/policy"
)

// maxRefusals is how many of a change's refusals are spelt out.
const maxRefusals = 20

// guard reads a change on the host, before any of it runs.
type guard struct {
	config  *config.Config
	policy  policy.Policy
	journal *journal.Journal
	store   *repo.Store
	gates   *verify.Gates
}

// inspect returns either a verdict on a turn's work, or a candidate for verification.
func (g guard) inspect(ctx context.Context, a assignment, t turn) (*candidate, verdict, error) {
	from, to := t.base.Tree, t.saved.Commit.Tree
	diff, err := g.store.Diff(from, to)
	if refused, ok := errors.AsType[*repo.RejectedError](err); ok {
		return nil, rejected(refused.Reason, ""), nil
	} else if err != nil {
		return nil, verdict{}, err
	}
	if v, err := g.checkFilters(ctx, a.tag, from, to); v.decided() || err != nil {
		return nil, v, err
	}
	changes := verify.Describe(g.store, diff)
	if v, err := g.checkPolicy(a.tag, to, diff, changes); v.decided() || err != nil {
		return nil, v, err
	}
	c, err := g.candidateOf(a, t, changes)
	return c, verdict{}, err
}

// checkFilters rejects, at every level, a change to a file that git stores through a filter.
func (g guard) checkFilters(ctx context.Context, tag journal.Tag, from, to repo.Hash) (verdict, error) {
	filtered, err := g.store.Filtered(ctx, from, to)
	if err != nil || len(filtered) == 0 {
		return verdict{}, err
	}
	var refusals []policy.Refusal
	for _, file := range filtered {
		reason := fmt.Sprintf("it has the git filter %s, which ralph does not run on an agent's files", file.Filter)
		refusals = append(refusals, policy.Refusal{Path: file.Path, Reason: reason, Remedy: "leave that file to a person"})
	}
	return g.refuse(tag, "it changes "+filtered[0].Path+", which has a git filter", refusals), nil
}

// checkPolicy holds the diff that leads to a tree to the safety level. It leaves undecided a change that may go on.
func (g guard) checkPolicy(tag journal.Tag, tree repo.Hash, diff []repo.Change, changes []policy.Change) (verdict, error) {
	refusals, err := g.policy.CheckChanges(changes, linksOf(g.store, tree))
	if err != nil {
		return verdict{}, err
	}
	var marked, manifests []string
	var others []policy.Refusal
	toApprove := map[string]bool{}
	for _, refusal := range refusals {
		switch {
		case refusal.Conflict:
			marked = append(marked, refusal.Path)
		case refusal.Manifest:
			manifests = append(manifests, strings.TrimSuffix(refusal.Path+" ("+strings.Join(refusal.Packages, ", ")+")", " ()"))
			toApprove[refusal.Path] = true
		default:
			others = append(others, refusal)
		}
	}
	switch {
	case len(marked) > 0:
		return rejected("conflict markers are left in "+strings.Join(marked, ", "), ""), nil
	case len(others) > 0:
		return g.refuse(tag, fmt.Sprintf("the %s safety level refuses part of the change", g.policy.Level), others), nil
	case len(manifests) > 0 && !g.approved(slices.DeleteFunc(slices.Clone(diff), func(c repo.Change) bool { return !toApprove[c.Path] })):
		reason := "it changes dependencies, which needs your approval: " + strings.Join(manifests, "; ")
		return verdict{outcome: journal.Parked, reason: reason, deps: tree.String()}, nil
	}
	return verdict{}, nil
}

// approved reports whether the user has approved a tree that has every one of those manifests exactly as it is now.
func (g guard) approved(manifests []repo.Change) bool {
	return slices.ContainsFunc(approvedTrees(g.journal), func(tree repo.Hash) bool {
		return !slices.ContainsFunc(manifests, func(change repo.Change) bool {
			entry, err := g.store.Lookup(tree, change.Path)
			return err != nil || entry != change.New
		})
	})
}

// refuse reports the first refusals, to the user and in the verdict.
func (g guard) refuse(tag journal.Tag, reason string, refusals []policy.Refusal) verdict {
	var lines []string
	for _, refusal := range refusals[:min(len(refusals), maxRefusals)] {
		lines = append(lines, fmt.Sprintf("%s: %s (%s)", refusal.Path, refusal.Reason, refusal.Remedy))
		g.journal.Emit(journal.Event{Kind: journal.Refused, Tag: tag, Name: refusal.Path, Message: refusal.Reason, Remedy: refusal.Remedy})
	}
	return rejected(reason, strings.Join(lines, "\n"))
}

func linksOf(store *repo.Store, tree repo.Hash) func(path string) (string, bool) {
	return func(path string) (string, bool) {
		entry, err := store.Lookup(tree, path)
		if err != nil || entry.Mode != filemode.Symlink {
			return "", false
		}
		target, err := store.Read(entry.Hash, 4096)
		return string(target), err == nil
	}
}
