package project

import (
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// DefaultGateTimeout bounds a gate that names no time of its own.
const DefaultGateTimeout = 10 * time.Minute

// Gate is a shell command that a tree must pass. Its tags are those of package config.
type Gate struct {
	// The default is the command.
	Name string `yaml:"name"`
	// A shell command.
	Cmd string `yaml:"cmd"`
	// The longest that it may take.
	Timeout time.Duration `yaml:"timeout"`
	// A path or glob without which the gate is skipped.
	When string `yaml:"when" check:"glob"`
	// A path or glob for the JUnit or TAP files that it writes, where ralph does not know its test runner.
	// With none, only its exit code counts.
	Report string `yaml:"report" check:"glob"`
	// With false, a failure is only reported.
	Fatal bool `yaml:"fatal"`
	// CheckOnly is set for a detected gate that runs no test, and makes nothing that tests need.
	CheckOnly bool
}

// NewGate makes a fatal gate with the default timeout.
func NewGate(name, cmd string) Gate {
	return Gate{Name: name, Cmd: cmd, Timeout: DefaultGateTimeout, Fatal: true}
}

// Applies reports whether the gate runs on a tree. In doubt it does, so that a
// tree which cannot be read skips nothing.
func (g Gate) Applies(files fs.FS) bool {
	if g.When == "" {
		return true
	}
	pattern := path.Clean(g.When)
	if _, err := fs.Lstat(files, pattern); err == nil {
		return true
	}
	stop := func(string, fs.DirEntry) error { return errors.New("found") }
	return doublestar.GlobWalk(files, pattern, stop, doublestar.WithNoFollow()) != nil
}
