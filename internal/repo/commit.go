package repo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// Commit is a commit in the store, with its tree and its first parent.
type Commit struct{ Hash, Tree, Parent Hash }

// Commit reads a commit.
func (s *Store) Commit(hash Hash) (Commit, error) {
	decoded, err := s.readCommit(hash)
	if err != nil {
		return Commit{}, err
	}
	return commitOf(decoded), nil
}

func (s *Store) readCommit(hash Hash) (*object.Commit, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	decoded, err := object.GetCommit(s.objects, hash)
	if err != nil {
		return nil, fmt.Errorf("reading the commit %s: %w", hash, err)
	}
	return decoded, nil
}

func commitOf(decoded *object.Commit) Commit {
	commit := Commit{Hash: decoded.Hash, Tree: decoded.TreeHash}
	if len(decoded.ParentHashes) > 0 {
		commit.Parent = decoded.ParentHashes[0]
	}
	return commit
}

// NewCommit writes a commit of tree on top of parent. It moves no ref.
func (s *Store) NewCommit(parent, tree Hash, author Identity, message string) (Commit, error) {
	signature := object.Signature{Name: author.Name, Email: author.Email, When: time.Now()}
	commit := &object.Commit{Author: signature, Committer: signature, Message: message, TreeHash: tree}
	if !parent.IsZero() {
		commit.ParentHashes = []Hash{parent}
	}
	hash, err := s.write(commit)
	return Commit{hash, tree, parent}, err
}

// FirstCommit returns the empty commit that a repository with no commit starts from.
func (s *Store) FirstCommit(author Identity) (Commit, error) {
	name := ref("imported", "first")
	if hash := s.ref(name); !hash.IsZero() {
		return s.Commit(hash)
	}
	if _, err := s.write(&object.Tree{}); err != nil {
		return Commit{}, err
	}
	commit, err := s.NewCommit(Hash{}, EmptyTree, author, "Start the project\n")
	if err != nil {
		return Commit{}, err
	}
	return commit, s.setRef(name, commit.Hash)
}

// Subjects lists the subject lines of up to 20 commits that tip has and base lacks, newest first.
func (s *Store) Subjects(ctx context.Context, base, tip Hash) ([]string, error) {
	out, err := s.git.run(ctx, "log", "-n20", "--format=%h %s", tip.String(), "^"+base.String())
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

// Contains reports whether commit is in the history of tip. One that the store no longer has is not.
func (s *Store) Contains(ctx context.Context, tip, commit Hash) bool {
	found, _ := s.git.contains(ctx, tip, commit)
	return found
}
