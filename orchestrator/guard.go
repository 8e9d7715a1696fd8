package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/policy"
)

// maxListed is how many refusals are spelt out.
const maxListed = 20

// inspect reads a turn's diff, and returns either a verdict or a candidate for the gates.
func (w *worker) inspect(ctx context.Context, a assignment, t turn) (*candidate, verdict, error) {
	diff, err := w.Plan.Store.Diff(t.base.Tree, t.work.Tree)
	if refused, ok := errors.AsType[*repo.RejectedError](err); ok {
		return nil, rejected(refused.Reason, ""), nil
	} else if err != nil {
		return nil, verdict{}, err
	}
	if v, err := w.refuseFiltered(ctx, a, t); v.decided() || err != nil {
		return nil, v, err
	}
	changes := describe(w.Plan.Store, diff)
	if v, err := w.guard(a, t, diff, changes); v.decided() || err != nil {
		return nil, v, err
	}
	c, err := w.candidateOf(a, t, changes)
	return c, verdict{}, err
}

// refuseFiltered rejects, at every level, a change to a file that git stores through a filter.
func (w *worker) refuseFiltered(ctx context.Context, a assignment, t turn) (verdict, error) {
	filtered, err := w.Plan.Store.Filtered(ctx, t.base.Tree, t.work.Tree)
	if err != nil || len(filtered) == 0 {
		return verdict{}, err
	}
	var refusals []policy.Refusal
	for _, file := range filtered {
		reason := fmt.Sprintf("it has the git filter %s, which ralph does not run on an agent's files", file.Filter)
		refusals = append(refusals, policy.Refusal{Path: file.Path, Reason: reason, Remedy: "leave that file to a person"})
	}
	v := w.refuse(a.tag, refusals)
	v.reason = "it changes " + filtered[0].Path + ", which has a git filter"
	return v, nil
}

// guard holds a diff to the safety level. It leaves undecided a change that may go on.
func (w *worker) guard(a assignment, t turn, diff []repo.Change, changes []policy.Change) (verdict, error) {
	refusals, err := w.Policy.CheckChanges(changes, linksOf(w.Plan.Store, t.work.Tree))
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
		return w.refuse(a.tag, others), nil
	case len(manifests) > 0 && !w.approved(slices.DeleteFunc(slices.Clone(diff), func(change repo.Change) bool { return !toApprove[change.Path] })):
		reason := "it changes dependencies, which needs your approval: " + strings.Join(manifests, "; ")
		return verdict{outcome: journal.Parked, reason: reason, deps: t.work.Tree.String()}, nil
	}
	return verdict{}, nil
}

// refuse reports the first refusals, to the user and in the verdict.
func (w *worker) refuse(tag journal.Tag, refusals []policy.Refusal) verdict {
	var lines []string
	for _, refusal := range refusals[:min(len(refusals), maxListed)] {
		lines = append(lines, fmt.Sprintf("%s: %s (%s)", refusal.Path, refusal.Reason, refusal.Remedy))
		w.Journal.Emit(journal.Event{Kind: journal.Refused, Tag: tag, Name: refusal.Path, Message: refusal.Reason, Remedy: refusal.Remedy})
	}
	return rejected(fmt.Sprintf("the %s safety level refuses part of the change", w.Policy.Level), strings.Join(lines, "\n"))
}
