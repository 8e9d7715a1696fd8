package sandboxtest

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

// remoteChecks are for an engine that cannot see this machine's files.
var remoteChecks = []check{
	{"gives a volume", givesVolume},
	{"keeps a volume or says that it does not", keepsVolume},
}

func refusesMounts(t *testing.T, s suite) {
	spec := s.spec("true")
	spec.Mounts = []sandbox.Mount{{Source: t.TempDir(), Target: "/data"}}
	_, err := s.engine.Start(t.Context(), spec)
	require.ErrorContains(t, err, "cannot see this machine's files")
	_, final := errors.AsType[sandbox.UnfitError](err)
	assert.True(t, final)
}

// withVolume returns a Spec with two folders, of which one covers a folder of the image and one is shown twice.
func (s suite) withVolume(t *testing.T, name string) sandbox.Spec {
	spec := s.spec("")
	spec.Volume = sandbox.Volume{Name: name, Folders: []sandbox.Folder{
		{Name: "one", Target: "/new/one"}, {Name: "one", Target: "/new/view", ReadOnly: true}, {Name: "two", Target: "/opt"},
	}}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if keeper, ok := s.engine.(sandbox.VolumeKeeper); ok {
			assert.NoError(t, errors.Join(s.engine.Sweep(ctx, spec.Owner), keeper.RemoveVolumes(ctx, spec.Owner, nil)))
		}
	})
	return spec
}

func givesVolume(t *testing.T, s suite) {
	spec := s.withVolume(t, "")
	// Twice, since one without a name must be new each time.
	for range 2 {
		s.expect(t, spec,
			"no ls /new/one/true",
			"no ls /opt/of-the-image",
			"yes cp $BB /new/one/true",
			"yes /new/one/true",
			"yes /new/view/true",
			"no touch /new/view/made",
			"no ls /opt/true",
			"yes mkdir /opt/folder",
		)
	}
}

func keepsVolume(t *testing.T, s suite) {
	first := s.withVolume(t, "first")
	second, strangers := first, s.withVolume(t, "first")
	second.Volume.Name = "second"
	s.expect(t, first, "yes touch /opt/first")
	if !s.engine.Info().KeepsVolumes {
		s.expect(t, first, "no ls /opt/first")
		return
	}
	s.expect(t, second, "no ls /opt/first", "yes touch /opt/second")
	s.expect(t, strangers, "no ls /opt/first", "yes touch /opt/strangers")

	first.Command = []string{"sh", "-c", "touch /opt/meanwhile; exec cat"}
	require.NoError(t, echo(s.start(t, first)))
	s.expect(t, first, "yes ls /opt/first /opt/meanwhile")

	require.NoError(t, s.engine.Sweep(t.Context(), first.Owner))
	keeper, ok := s.engine.(sandbox.VolumeKeeper)
	require.True(t, ok)
	require.NoError(t, keeper.RemoveVolumes(t.Context(), first.Owner, []string{"second"}))
	s.expect(t, first, "no ls /opt/first")
	s.expect(t, second, "yes ls /opt/second")
	s.expect(t, strangers, "yes ls /opt/strangers")
}
