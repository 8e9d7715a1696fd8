package worktree

import (
	"crypto/rand"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/guest"
	"ralph/sandbox/sandboxtest"
)

func TestRemoteWorktrees(t *testing.T) {
	daemon := sandboxtest.RemoteDocker(t)
	t.Setenv("DOCKER_HOST", daemon.Host())
	engine, err := engines.Open(t.Context(), "docker", engines.Options{StateDir: t.TempDir(), CacheDir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, engine.Close()) })
	o := Options{Engine: engine}
	o.Image, err = engine.Prepare(t.Context(), sandbox.ImageRequest{Name: sandboxtest.GitImage(t)})
	require.NoError(t, err)
	o.Guest, err = guest.Install(t.TempDir() + "/guests")
	require.NoError(t, err)

	t.Run("silence", func(t *testing.T) { bothEndsGiveUpOnSilence(t, newRig(t, o, false)) })
	t.Run("difference", func(t *testing.T) { onlyTheDifferenceIsSent(t, newRig(t, o, false)) })
	t.Run("vanishing", func(t *testing.T) { aReplacedVolumeIsNeitherSavedNorReused(t, newRig(t, o, false), daemon) })
	t.Run("forgery", func(t *testing.T) { rejectedGatesLeaveNothing(t, newRig(t, o, false)) })
	t.Run("narrowing", func(t *testing.T) { droppedHistoryLeavesTheVolume(t, newRig(t, o, false)) })
	t.Run("ephemeral", func(t *testing.T) { anEphemeralWorktreeIsLoadedAhead(t, newRig(t, o, true)) })
	t.Run("large seed", func(t *testing.T) { aSeedIsCapped(t, newRig(t, o, false)) })
}

// noise is text that does not compress below half its size.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func onlyTheDifferenceIsSent(t *testing.T, r *rig) {
	const commits = 40
	tip := r.commit("large", noise(1<<20))
	container := r.open(tip)
	r.sh(container, "echo warm > /cache/file")
	for i := range commits {
		tip = r.commit("count", strconv.Itoa(i))
		sent := r.sending(func() { require.NoError(t, container.Provision(t.Context(), ViewOf(tip), journal.Tag{})) })
		assert.Less(t, sent, int64(10_000))
	}
	container.Close()

	r.restart()
	tip = r.commit("count", "last")
	sent := r.sending(func() { container = r.open(tip) })
	trustStore, err := r.trustStore()
	require.NoError(t, err)
	for _, file := range trustStore {
		sent -= int64(len(file.Data)) // Every container is sent this.
	}
	assert.Less(t, sent, int64(10_000), "neither the guest nor the history is sent again")
	defer container.Close()
	const check = "git fsck --no-dangling; cat /cache/file; echo $(cat count) $(git rev-list --count HEAD)"
	assert.Equal(t, "warm\nlast 42", r.sh(container, check))
	r.sh(container, "test $(ls "+guest.StoreDir+"/objects/pack/*.pack | wc -l) -le 16")
}

func aReplacedVolumeIsNeitherSavedNorReused(t *testing.T, r *rig, daemon sandboxtest.Daemon) {
	docker, err := client.New(client.WithHost(daemon.Host()))
	require.NoError(t, err)
	defer docker.Close()
	tip := r.commit("file", "content")
	container := r.open(tip)
	for _, folder := range []string{"none", workspaceDir, cacheDir, "kept"} {
		require.NoError(t, r.Worktree("w").SetUnsaved(&Unsaved{}))
		r.sh(container, "touch work /cache/warm")
		container.Close()
		r.restart()
		owned := client.Filters{}.Add("label", "ralph.owner="+r.Owner)
		volumes, err := docker.VolumeList(t.Context(), client.VolumeListOptions{Filters: owned})
		require.NoError(t, err)
		for _, volume := range volumes.Items {
			if strings.HasSuffix(volume.Name, folder) {
				_, err := docker.VolumeRemove(t.Context(), volume.Name, client.VolumeRemoveOptions{})
				require.NoError(t, err)
			}
		}

		container, err = r.Worktree("w").Open(t.Context())
		require.NoError(t, err)
		tree, err := container.Snapshot(t.Context(), ViewOf(tip))
		require.NoError(t, container.Provision(t.Context(), ViewOf(tip), journal.Tag{}))
		if folder == "none" {
			require.NoError(t, err)
			work, _ := r.Store.Lookup(tree.Tree, "work")
			assert.NotZero(t, work)
			r.sh(container, "test -e /cache/warm")
			continue
		}
		require.ErrorIs(t, err, ErrVanished, folder)
		assert.Equal(t, "content", r.sh(container, "test ! -e /cache/warm; cat file"), folder)
		_, err = container.Snapshot(t.Context(), ViewOf(tip))
		require.ErrorIs(t, err, ErrVanished, "filling the new volume does not bring the work back")
	}
	container.Close()
}

// forge is what a gate could do to its volume: give the committed file another content, and change the guest.
const forge = `
kept=` + guest.PersistentDir + `
path() { echo $kept/objects/$(echo $1 | cut -c1-2)/$(echo $1 | cut -c3-); }
real=$(git rev-parse HEAD:file)
mv $kept/objects/pack /tmp/packs
for pack in /tmp/packs/*.pack; do GIT_OBJECT_DIRECTORY=$kept/objects git unpack-objects -q <$pack; done
mv -f $(path $(printf forged | GIT_OBJECT_DIRECTORY=$kept/objects git hash-object -w --stdin)) $(path $real)
echo '#!/bin/sh' >$kept/guest-ralph
touch $kept/note
rm file
git cat-file blob HEAD:file`

func rejectedGatesLeaveNothing(t *testing.T, r *rig) {
	landed := r.commit("file", "true")
	candidate := r.commit("other", "candidate")
	const check = "test ! -e " + guest.PersistentDir + "/note; cat file; git cat-file blob HEAD:file"
	for _, script := range [][2]string{{forge, "forged"}, {check, "truetrue"}} {
		transaction, err := r.Worktree("w").Begin(t.Context(), landed, journal.Tag{})
		require.NoError(t, err)
		require.NoError(t, transaction.Load(t.Context(), ViewOf(candidate), journal.Tag{}))
		assert.Equal(t, script[1], r.sh(transaction.Container, script[0]))
		require.NoError(t, transaction.Rollback(t.Context()))
		assert.True(t, r.Worktree("w").state.Reusable, "the rest of the worktree stays warm")
	}
}

func droppedHistoryLeavesTheVolume(t *testing.T, r *rig) {
	r.commit("file", "common")
	r.git("switch", "-q", "-c", "private")
	private := r.commit("secret", "secret")
	readable := "git cat-file -p " + r.git("rev-parse", "HEAD:secret") + " 2>/dev/null || echo gone"
	r.open(private).Close()

	r.git("switch", "-q", "main")
	tip := r.commit("file", "public")
	container := r.open(tip)
	defer container.Close()
	assert.Equal(t, "secret", r.sh(container, readable))
	require.NoError(t, r.Store.Narrow(t.Context(), "main", tip.Hash, tip.Hash))
	require.NoError(t, container.Provision(t.Context(), ViewOf(tip), journal.Tag{}))
	assert.Equal(t, "gone", r.sh(container, readable))
}

func anEphemeralWorktreeIsLoadedAhead(t *testing.T, r *rig) {
	r.SetupEnv = []string{"TOKEN=installed"}
	r.Setup = []string{`mkdir deps; echo "$TOKEN" >deps/file; chmod +x deps/file; ln -s /workspace/deps/file /cache/link`}
	r.commit(".gitignore", "deps\n")
	for range recentHistory {
		r.git("commit", "-q", "--allow-empty", "-m", "old")
	}
	base := r.commit("large", noise(1<<20))
	r.Base = base.Tree
	r.restart()
	require.NoError(t, r.Seed(t.Context(), ViewOf(base)))

	w, first := r.Worktree("w"), r.open(base)
	require.NoError(t, w.SetUnsaved(&Unsaved{}))
	<-w.WarmFor(t.Context(), ViewOf(base), journal.Tag{})
	require.NoError(t, first.Carry(t.Context(), "/cache/talk"))
	r.sh(first, "mkdir /cache/talk; touch work /cache/first /cache/talk/said")
	tree, err := first.Snapshot(t.Context(), ViewOf(base))
	require.NoError(t, err)
	assert.NotEqual(t, base.Tree, tree.Tree)
	first.Close()

	var second *Container
	tip := r.commit("file", "landed")
	assert.Less(t, r.sending(func() { second = r.open(tip) }), int64(10_000))
	defer second.Close()
	r.sh(second, "test ! -e /cache/first; test -x deps/file")
	assert.Equal(t, "installed\nlanded 51", r.sh(second, "cat /cache/link; echo $(cat file) $(git log --oneline | wc -l)"))
	require.NoError(t, second.Carry(t.Context(), "/cache/talk"))
	assert.Equal(t, "said", r.sh(second, "ls /cache/talk"))
	_, err = second.Snapshot(t.Context(), ViewOf(base))
	assert.ErrorIs(t, err, ErrVanished, "the first container's work is not in the second")
}

func aSeedIsCapped(t *testing.T, r *rig) {
	r.Setup, r.Policy.Disk = []string{"head -c 2000000 /dev/urandom >/cache/large"}, 1<<20
	view := ViewOf(r.commit("file", "content"))
	require.ErrorContains(t, r.Seed(t.Context(), view), "raise safety.disk")
	assert.False(t, r.Seeded(view))
	_, err := os.Stat(r.seedContent(r.SetupKey(view.Tree)) + ".part")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func bothEndsGiveUpOnSilence(t *testing.T, r *rig) {
	r.SilenceTimeout = 4 * time.Second
	container := r.open(r.commit("file", "content"))
	// A job that says nothing is not a stream that does.
	r.sh(container, "sleep 5")

	freeze := func() { r.link.frozen.Store(true) }
	job := Job{Args: Shell("sleep 3600"), Stdout: io.Discard, Stderr: io.Discard, Started: freeze}
	_, err := container.Run(t.Context(), job)
	require.ErrorIs(t, err, guest.ErrLost)
	require.ErrorContains(t, err, "nothing came")
	container.Close()
	_, err = r.Worktree("w").Open(t.Context())
	require.ErrorContains(t, err, "may still be running")

	exit, err := container.sandbox.Wait(t.Context())
	require.NoError(t, err)
	assert.Contains(t, exit.Stderr, "nothing came from the host")
	r.link.frozen.Store(false)
	r.open(r.commit("file", "later")).Close()
}
