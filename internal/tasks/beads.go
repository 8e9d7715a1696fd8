package tasks

import (
	"context"
	"errors"
	"path/filepath"
)

func hasBeads(root string) bool { return exists(filepath.Join(root, ".beads")) }

func openBeads(context.Context, Request) (Source, error) {
	return nil, errors.New("this build cannot read Beads; name a task file")
}
