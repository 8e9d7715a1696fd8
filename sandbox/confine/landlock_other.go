//go:build !linux

package confine

import (
	"os"
	"os/exec"
)

// Supported is false, as only Linux has Landlock.
func Supported() bool { return false }

func newRuleset(refusal, []string) (*os.File, error) { return nil, ErrUnsupported }

func startRestricted(*os.File, *exec.Cmd) error { return ErrUnsupported }
