package repo

import (
	"context"
	"slices"
	"strings"
)

// linkBySubject finds the targets of reverts whose messages name a hash that a rebase has since replaced.
func linkBySubject(log []logEntry) {
	bySubject, known := map[string]Hash{}, map[Hash]bool{}
	for i := range log {
		entry := &log[i]
		entry.reverts = slices.DeleteFunc(entry.reverts, func(hash Hash) bool { return !known[hash] })
		target, isRevert := strings.CutPrefix(strings.TrimSuffix(entry.subject, `"`), `Revert "`)
		// "Reapply" is git's subject for the revert of a revert.
		if original, found := strings.CutPrefix(entry.subject, `Reapply "`); found {
			target, isRevert = `Revert "`+original, true
		}
		if hash, found := bySubject[target]; isRevert && found && len(entry.reverts) == 0 {
			entry.reverts = []Hash{hash}
		}
		bySubject[entry.subject], known[entry.hash] = entry.hash, true
	}
}

// linkByContent finds the reverts whose messages do not say so: a person's commits that make the very opposite of
// an earlier change. The task file is left out of the comparison, as a person may or may not revert its flag.
func linkByContent(ctx context.Context, g git, log []logEntry, taskFile string) error {
	var all, unexplained []Hash
	for _, entry := range log {
		if len(entry.statements) == 0 && len(all) == 0 {
			continue // No task precedes it.
		} else if all = append(all, entry.hash); len(entry.statements)+len(entry.reverts) == 0 {
			unexplained = append(unexplained, entry.hash)
		}
	}
	if len(unexplained) == 0 {
		return nil
	}
	opposites, err := patchIDs(ctx, g, unexplained, taskFile, "-R")
	if err != nil {
		return err
	}
	changes, err := patchIDs(ctx, g, all, taskFile)
	byChange := map[string]Hash{}
	for i, entry := range log {
		if target, found := byChange[opposites[entry.hash]]; found {
			log[i].reverts = []Hash{target}
		}
		if change := changes[entry.hash]; change != "" {
			byChange[change] = entry.hash
		}
	}
	return err
}

// patchIDs returns for each commit a hash of its changed lines, which does not depend on the lines around them.
func patchIDs(ctx context.Context, g git, commits []Hash, except string, options ...string) (map[Hash]string, error) {
	diff := append([]string{"diff-tree", "--stdin", "-p", "-U0", "--no-prefix", "--full-index"}, options...)
	if except != "" {
		diff = append(diff, "--", ":(top,exclude,literal)"+except)
	}
	var out strings.Builder
	err := pipe(ctx, g.with("GIT_LITERAL_PATHSPECS=0"), revisions(commits), diff, g, &out, "patch-id", "--stable")
	ids := map[Hash]string{}
	for line := range strings.Lines(out.String()) {
		id, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		ids[ParseHash(commit)] = id
	}
	return ids, err
}

// Revert applies the opposite of a commit to tip, but for its changes to the file named except.
func (s *Store) Revert(ctx context.Context, commit, tip Commit, except string) (tree Hash, conflicts []string, err error) {
	parent, err := s.Commit(commit.Parent)
	if err != nil {
		return Hash{}, nil, err
	}
	if tree = parent.Tree; except != "" {
		if tree, _, err = s.Restore(tree, commit.Tree, []string{except}); err != nil {
			return Hash{}, nil, err
		}
	}
	opposite, err := s.NewCommit(commit.Hash, tree, DefaultIdentity, "revert\n")
	if err != nil {
		return Hash{}, nil, err
	}
	return s.Rebase(ctx, opposite, tip)
}
