package repo

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// transferTimeout ends a fetch or a push that waits for ever.
const transferTimeout = 30 * time.Minute

// ErrNoRemote reports that the checkout has no remote of that name.
var ErrNoRemote = errors.New("the repository has no such remote")

// Remote is one of the checkout's remotes.
type Remote struct {
	Name, URL string
	// Token is offered to an HTTP server that refuses the user's own credentials.
	Token string

	checkout *Checkout
}

// Remote finds a remote by name. An address in its place is refused, so no file can choose where commits go.
func (c *Checkout) Remote(ctx context.Context, name string) (*Remote, error) {
	names, err := c.git.run(ctx, "remote")
	if err != nil {
		return nil, err
	} else if !slices.Contains(strings.Fields(names), name) {
		return nil, fmt.Errorf("%w as %q: add it with `git remote add`, or name another in git.remote", ErrNoRemote, name)
	}
	address, err := c.git.run(ctx, "remote", "get-url", "--", name)
	return &Remote{Name: name, URL: address, checkout: c}, err
}

// transfer runs a git command that talks to the remote, and never asks for a password.
func (r *Remote) transfer(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, transferTimeout, fmt.Errorf("git %s did not end in %s", args[0], transferTimeout))
	defer cancel()
	g := r.checkout.git.with("SSH_ASKPASS_REQUIRE=force", "GCM_INTERACTIVE=never", "SSH_ASKPASS=false")
	out, err := g.run(ctx, args...)
	if server, _ := url.Parse(r.URL); err != nil && r.Token != "" && server != nil && strings.HasPrefix(server.Scheme, "http") {
		return g.with(tokenEnv(server, r.Token)...).run(ctx, args...)
	}
	return out, err
}

// tokenEnv gives git a token for one server through its environment. The user's
// own credential helpers are turned off, as they would store it.
func tokenEnv(server *url.URL, token string) []string {
	env := []string{"RALPH_GIT_TOKEN=" + token}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	key := fmt.Sprintf("credential.%s://%s.helper", server.Scheme, server.Host)
	for _, helper := range []string{"", `!f() { echo username=oauth2; printf 'password=%s\n' "$RALPH_GIT_TOKEN"; }; f`} {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, helper))
		count++
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// DefaultBranch asks the remote which branch its HEAD is.
func (r *Remote) DefaultBranch(ctx context.Context) (string, error) {
	out, err := r.transfer(ctx, "ls-remote", "--symref", "--", r.Name, "HEAD")
	if err != nil {
		return "", fmt.Errorf("could not reach the remote %s: %w", r.Name, err)
	}
	target, _, _ := strings.Cut(out, "\t")
	name, found := strings.CutPrefix(target, "ref: refs/heads/")
	if !found {
		return "", fmt.Errorf("the remote %s has no default branch: push one, or set git.base_branch", r.Name)
	}
	return name, nil
}

// fetchedRefs is where Fetch keeps a remote's branches. The user's remote-tracking refs stay as they are.
const fetchedRefs = "refs/ralph/fetched/"

// Fetch brings in the base branch, and the branches whose names start with prefix. It returns the base's commit.
func (r *Remote) Fetch(ctx context.Context, base, prefix string) (Hash, error) {
	const baseRef = "refs/ralph/base"
	branches := "+refs/heads/" + prefix + "*:" + fetchedRefs + prefix + "*"
	_, err := r.transfer(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head",
		"--prune", "--no-prune-tags", "--refmap=", "--", r.Name, "+refs/heads/"+base+":"+baseRef, branches)
	if err != nil {
		return Hash{}, fmt.Errorf("could not fetch %s from %s, so check git.base_branch and your access: %w", base, r.Name, err)
	}
	tips, err := r.checkout.git.resolve(ctx, baseRef)
	return tips[0], err
}

// Push moves the remote's branch forward to commit. It never forces, and sends no other ref.
func (r *Remote) Push(ctx context.Context, branch string, commit Hash) error {
	// With hooks off, nothing else would send the large files.
	if r.checkout.git.usesLFS(ctx, commit) {
		if _, err := r.transfer(ctx, "lfs", "push", "--", r.Name, commit.String()); err != nil {
			return fmt.Errorf("could not push the LFS files of %s to %s: %w", branch, r.Name, err)
		}
	}
	refspec := commit.String() + ":refs/heads/" + branch
	push := []string{"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--no-signed", "--", r.Name, refspec}
	_, err := r.transfer(ctx, push...)
	// The connection may have dropped, or the push of a ralph that was killed may have got in between.
	if err != nil {
		_, err = r.transfer(ctx, push...)
	}
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "[rejected]"):
		return fmt.Errorf("%s on %s has commits that yours lacks, and ralph never forces a push: "+
			"merge them into your %[1]s, and run `ralph pr`", branch, r.Name)
	}
	return fmt.Errorf("could not push %s to %s, so check that you may write there: %w", branch, r.Name, err)
}
