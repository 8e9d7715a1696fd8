package guest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

func TestAnEngineOfAnotherProcessorIsRefusedWithARemedy(t *testing.T) {
	require.NoError(t, Fits(sandbox.Info{Arch: runtime.GOARCH}))
	err := Fits(sandbox.Info{Name: "docker", Arch: "s390x"})
	require.ErrorContains(t, err, "docker runs containers on s390x")
	_, final := errors.AsType[UnfitError](err)
	assert.True(t, final)
}

func TestTheGuestIsSentOnlyAsAskedAndWithoutDebugData(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the test binary is the guest")
	}
	program, err := Install(filepath.Join(t.TempDir(), "guests"))
	require.NoError(t, err)
	files, err := program.packed()
	require.NoError(t, err)
	own := files[len(files)-1]
	whole, err := os.Stat(filepath.Join(program.Dir, own.Name))
	require.NoError(t, err)
	assert.Less(t, own.Size, whole.Size())

	answer := func(shell string) (int64, error) {
		var sent bytes.Buffer
		err := boot(struct {
			io.Reader
			io.Writer
		}{strings.NewReader(shell), &sent}, files)
		return int64(sent.Len()), err
	}
	for shell, want := range map[string]int64{"ready\n": 0, "want ralph gzip\nready\n": own.Packed, "want ralph plain\nready\n": own.Size} {
		sent, err := answer(shell)
		require.NoError(t, err)
		assert.Equal(t, want, sent, shell)
	}
	for shell, want := range map[string]string{
		"lacks sha256sum\n":                     `no "sha256sum"`,
		"Welcome!\n":                            "starts silently",
		"want ralph gzip\n":                     ErrLost.Error(),
		strings.Repeat("want ralph gzip\n", 20): "again and again",
	} {
		_, err := answer(shell)
		assert.ErrorContains(t, err, want)
	}
}
