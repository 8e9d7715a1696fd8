//go:build !linux

package containerd

import (
	"context"
	"errors"

	"ralph/images"
	"ralph/sandbox"
)

// Open always fails on this system.
func Open(context.Context, string, string, images.Store) (sandbox.Engine, error) {
	return nil, errors.New("containerd needs Linux: use Docker on this system")
}
