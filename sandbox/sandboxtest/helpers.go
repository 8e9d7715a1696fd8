// Package sandboxtest is the conformance suite that every engine passes, and
// the helpers with which other packages test against real engines.
package sandboxtest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/need"
	"ralph/sandbox/engines"
)

// Require skips a test when an engine does not answer. Where the variable CI
// is set it fails the test instead, so that no suite passes by running nothing.
func Require(t testing.TB, engineName string) {
	t.Helper()
	engine, err := engines.Open(t.Context(), engineName, engines.Options{StateDir: t.TempDir(), CacheDir: t.TempDir()})
	if err != nil {
		need.Missing(t, "engine "+engineName+" is not available (scripts/with-daemons starts the daemons): "+err.Error())
	}
	require.NoError(t, engine.Close())
}
