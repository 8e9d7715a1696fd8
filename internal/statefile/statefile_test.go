package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWriteLeavesNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, Write(dir+"/folder/file", []byte("a longer one")))
	require.NoError(t, Write(dir+"/folder/file", []byte("short")))
	require.Error(t, Write(dir+"/folder", nil))
	content, err := os.ReadFile(dir + "/folder/file")
	require.NoError(t, err)
	assert.Equal(t, "short", string(content))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestALockHasOneHolderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var holders atomic.Int32
	var rivals sync.WaitGroup
	for _, take := range []func(string) (*Lock, error){TryLock, TryLock, WaitLock, WaitLock} {
		rivals.Go(func() {
			for range 200 {
				if lock, err := take(path); !errors.Is(err, ErrHeld) && assert.NoError(t, err) {
					assert.EqualValues(t, 1, holders.Add(1))
					assert.True(t, Held(path))
					holders.Add(-1)
					assert.NoError(t, lock.Release())
				}
			}
		})
	}
	rivals.Wait()
	assert.NoFileExists(t, path)
}

func TestALockNeverWritesThroughALink(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("target", dir+"/lock"))
	_, err := TryLock(dir + "/lock")
	require.Error(t, err)
	assert.NoFileExists(t, dir+"/target")
}
