package config

import (
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"ralph/internal/project"
	"ralph/policy"
)

func TestInitLoadsBackToWhatWasDetected(t *testing.T) {
	u := newUser(t)
	u.DefaultLevel = policy.Strict
	command := rapid.OneOf(
		rapid.StringMatching(`[!-~][ -~\n\té\x{2028}]{0,30}`),
		rapid.SampledFrom([]string{"true", "null", "~", "1", "[ -f a ] || b", "a: b # c"}),
	)
	gate := rapid.Custom(func(t *rapid.T) project.Gate {
		return project.Gate{
			Name: command.Draw(t, "name"), Cmd: command.Draw(t, "cmd"), Fatal: rapid.Bool().Draw(t, "fatal"),
			Timeout: time.Duration(rapid.IntRange(1, 20).Draw(t, "minutes")) * time.Minute,
			When:    rapid.SampledFrom([]string{"", "go.mod", "**/*.py"}).Draw(t, "when"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		found := project.Detected{
			Setup: rapid.SliceOfN(command, 1, 3).Draw(t, "setup"),
			Gates: rapid.SliceOfNDistinct(gate, 1, 3, func(g project.Gate) string { return g.Name }).Draw(t, "gates"),
		}
		path, err := Init(u.Root, found)
		require.NoError(t, err)
		defer os.Remove(path)
		config, err := Load(u.Request)
		require.NoError(t, err)
		assert.Equal(t, found, project.Detected{Setup: config.Setup, Gates: config.Gates})
		assert.Equal(t, policy.Strict, config.Safety.Level)
	})
}

func TestInitWithNothingDetectedLeavesDetectionOn(t *testing.T) {
	u := newUser(t)
	before := u.load()
	_, err := Init(u.Root, project.Detected{})
	require.NoError(t, err)
	assert.Equal(t, before, u.load())
}

func TestInitNeverOverwrites(t *testing.T) {
	u := newUser(t).repo("setup: [mine]")
	_, err := Init(u.Root, project.Detected{Setup: []string{"other"}})
	require.ErrorIs(t, err, fs.ErrExist)
	assert.Equal(t, []string{"mine"}, u.load().Setup)
}
