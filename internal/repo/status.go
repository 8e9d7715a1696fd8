package repo

import (
	"context"
	"slices"
	"strings"
)

// Merged reports whether the remote's base, freshly fetched, has a branch's tip.
func (r *Remote) Merged(ctx context.Context, base, branch string, tip Hash) (bool, error) {
	fetched, err := r.Fetch(ctx, base, branch)
	if err != nil {
		return false, err
	}
	return r.checkout.git.contains(ctx, fetched, tip)
}

// CommitStatus is what became of a commit.
type CommitStatus struct {
	// Built is set if the base has it, or a task has landed on top of it.
	Built bool
	// Branches, here or fetched, have it. They are listed only if the base does not.
	Branches []string
}

// StatusOf follows a commit to the base, or else to the branches that have it.
func (c *Checkout) StatusOf(ctx context.Context, base, commit Hash) (status CommitStatus, err error) {
	if status.Built, err = c.git.contains(ctx, base, commit); err != nil || status.Built {
		return status, err
	}
	out, err := c.git.run(ctx, "for-each-ref", "--format=%(refname)", "--contains="+commit.String(), "refs/heads/", fetchedRefs)
	refs := strings.Fields(out)
	if err != nil || len(refs) == 0 {
		return status, err
	}
	for _, ref := range refs {
		status.Branches = append(status.Branches, strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), fetchedRefs))
	}
	later, err := readLog(ctx, c.git, strings.Join(refs, "\n")+"\n"+revisions(nil, commit, base))
	status.Built = slices.ContainsFunc(later, func(entry logEntry) bool { return len(entry.statements) > 0 })
	return status, err
}
