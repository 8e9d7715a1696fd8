package repo

import "context"

// Merged reports whether the remote's base, freshly fetched, has a branch's tip.
func (r *Remote) Merged(ctx context.Context, base, branch string, tip Hash) (bool, error) {
	fetched, err := r.Fetch(ctx, base, branch)
	if err != nil {
		return false, err
	}
	return r.checkout.git.contains(ctx, fetched, tip)
}
