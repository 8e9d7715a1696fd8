package launch

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

func TestEnvKeepsTheLastValueOfEachName(t *testing.T) {
	spec := sandbox.Spec{Image: sandbox.Image{Env: []string{"A=1", "B=2"}}, Env: []string{"A=", "B", "=3", "C=4"}}
	assert.Equal(t, []string{"HOME=" + sandbox.Home, "A=", "B=2", "C=4"}, Env(spec))
}

func TestSubmountsAreReadOnlyAndRespectMasks(t *testing.T) {
	source, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	bind := func(source, target string, writable bool) Mount {
		return Mount{Source: source, Target: target, Writable: writable}
	}
	mounts := map[string]Mount{
		"/read":        bind(source, "/read", false),
		"/read/masked": bind("/blank", "/read/masked", false),
		"/write":       bind(source, "/write", true),
	}
	want := maps.Clone(mounts)
	want["/read/disk"] = bind(source+"/disk", "/read/disk", false)

	addSubmounts(mounts, []string{"/", source, source + "-2", source + "/disk", source + "/masked", source + "/masked/disk"})
	assert.Equal(t, want, mounts)
}
