//go:build !linux

package confine

import (
	"os"
	"os/exec"
)

func supported() bool { return false }

func newRuleset(refusal, []string) (*os.File, error) { return nil, ErrUnsupported }

func startRestricted(*os.File, *exec.Cmd) error { return ErrUnsupported }
