// Package need decides what becomes of a test that lacks an engine, a tool or a privilege.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips a test. In CI it fails the test instead, so that no suite passes by running nothing. The exception is ralph's own sandbox,
// which sets CI but cannot have an engine.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if _, outside := os.Stat("/.ralph/bin"); os.Getenv("CI") != "" && outside != nil {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Program calls Missing unless a program is on PATH.
func Program(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Missing(t, name+" is not on PATH: `make test-all` installs it")
	}
}
