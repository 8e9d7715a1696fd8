package images

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

func TestCompleteAddsAnAccountAndAPath(t *testing.T) {
	image, err := Store{Dir: t.TempDir()}.Complete(sandbox.Image{Env: []string{"A=b"}}, sandbox.User{UID: 501, GID: 20})
	require.NoError(t, err)
	assert.Subset(t, image.Env, []string{"A=b", "PATH=" + defaultPath})
	var all strings.Builder
	for _, mount := range image.Mounts {
		content, err := os.ReadFile(mount.Source)
		require.NoError(t, err)
		all.Write(content)
	}
	assert.Contains(t, all.String(), "sandbox:x:501:20:")
}
