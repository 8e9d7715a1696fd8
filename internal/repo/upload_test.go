package repo

import (
	"archive/tar"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testLimit = 1 << 20

// packed is an object in a pack. Its header states size, which may be a lie.
type packed struct {
	kind    plumbing.ObjectType
	content []byte
	size    int
}

func (p packed) hash() Hash { return plumbing.ComputeHash(p.kind, p.content) }

func blobOf(content []byte) packed { return packed{plumbing.BlobObject, content, len(content)} }

// treeOf gives the same object each of the names.
func treeOf(mode string, object Hash, names ...string) packed {
	var content []byte
	for _, name := range names {
		content = append(fmt.Appendf(content, "%s %s\x00", mode, name), object[:]...)
	}
	return packed{plumbing.TreeObject, content, len(content)}
}

func packOf(objects ...packed) []byte {
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(objects))))
	deflate := zlib.NewWriter(pack)
	for _, object := range objects {
		pack.Write(binary.AppendUvarint([]byte{0x80 | byte(object.kind)<<4 | byte(object.size&15)}, uint64(object.size>>4)))
		deflate.Reset(pack)
		_, _ = deflate.Write(object.content)
		_ = deflate.Close()
	}
	sum := sha1.Sum(pack.Bytes())
	return append(pack.Bytes(), sum[:]...)
}

// nested packs a file below that many folders, each of which has the one below it under all the names.
func nested(depth int, names ...string) ([]byte, Hash) {
	objects := []packed{blobOf(nil), treeOf("100644", blobOf(nil).hash(), "file")}
	for range depth {
		objects = append(objects, treeOf("40000", objects[len(objects)-1].hash(), names...))
	}
	return packOf(objects...), objects[len(objects)-1].hash()
}

func accept(t *testing.T, s *Store, pack, lfs []byte, tree Hash) error {
	t.Helper()
	upload := s.NewUpload(testLimit)
	defer upload.Close()
	_, packErr := upload.Pack.Write(pack)
	_, lfsErr := upload.LFS.Write(lfs)
	if err := errors.Join(packErr, lfsErr); err != nil {
		return err
	}
	_, err := upload.Accept(t.Context(), tree.String())
	return err
}

func TestAcceptTakesOnlySoundSnapshots(t *testing.T) {
	t.Parallel()
	file := blobOf([]byte("content"))
	tree := treeOf("100644", file.hash(), "file")
	good := packOf(file, tree)
	noise := make([]byte, 2*testLimit)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	zeros := make([]byte, 8*testLimit)

	type snapshot struct {
		pack []byte
		tree Hash
	}
	of := func(pack []byte, tree Hash) snapshot { return snapshot{pack, tree} }
	withTree := func(tree packed) snapshot { return snapshot{packOf(file, tree), tree.hash()} }
	with := func(object packed) snapshot { return snapshot{packOf(file, tree, object), tree.hash()} }
	for name, c := range map[string]struct {
		snapshot
		refusal string
	}{
		"valid":               {of(good, tree.hash()), ""},
		"deep and repetitive": {of(nested(10, "a", "b")), ""},
		"no pack":             {of([]byte("something else entirely"), tree.hash()), "not a valid pack"},
		"cut short":           {of(good[:len(good)-30], tree.hash()), "pack|malformed"},
		"wrong checksum":      {of(append(bytes.Clone(good[:len(good)-20]), zeros[:20]...), tree.hash()), "malformed"},
		"countless objects":   {of([]byte("PACK\x00\x00\x00\x02\xff\xff\xff\xff"), tree.hash()), "more than 500000"},
		"oversized":           {with(blobOf(noise)), "safety.disk"},
		"unpacks too large":   {with(blobOf(zeros)), "safety.disk"},
		"understates a size":  {with(packed{plumbing.BlobObject, zeros, 1}), "pack|malformed"},
		"holds a commit":      {with(packed{plumbing.CommitObject, nil, 0}), "holds a commit"},
		"holds a delta":       {with(packed{plumbing.REFDeltaObject, noise[:40], 40}), "not a valid pack"},
		"lacks its tree":      {of(packOf(file), tree.hash()), "lacks its tree"},
		"names a blob":        {of(good, file.hash()), "lacks its tree"},
		"lacks a file":        {of(packOf(tree), tree.hash()), "malformed"},
		"has a .git":          {withTree(treeOf("100644", file.hash(), ".GIT")), "malformed"},
		"climbs out":          {withTree(treeOf("100644", file.hash(), "..")), "malformed"},
		"has a slash":         {withTree(treeOf("100644", file.hash(), "a/b")), "malformed"},
		"has a name twice":    {withTree(treeOf("100644", file.hash(), "a", "a")), "malformed"},
		"quotes git's faults": {withTree(treeOf("40000", file.hash(), "unable to")), "malformed"},
		"billions of files":   {of(nested(64, "a", "b")), "more than 10000000 files"},
		"too deep":            {of(nested(maxDepth+1, "a")), "256 deep"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := accept(t, emptyStore(t), c.pack, nil, c.tree)
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorAs(t, err, new(*RejectedError))
			assert.Regexp(t, c.refusal, err.Error())
		})
	}
}

func TestAcceptChecksLFSObjects(t *testing.T) {
	t.Parallel()
	s, id := emptyStore(t), fmt.Sprintf("%x", sha256.Sum256([]byte("content")))
	archive := func(name, content string) []byte {
		var data bytes.Buffer
		writer := tar.NewWriter(&data)
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := writer.Write([]byte(content))
		require.NoError(t, errors.Join(err, writer.Close()))
		return data.Bytes()
	}
	for _, bad := range [][]byte{archive(id, "other"), archive("../"+id, "content"), archive(id, "content")[:515], []byte("no archive")} {
		assert.ErrorAs(t, accept(t, s, nil, bad, EmptyTree), new(*RejectedError))
		assert.NoFileExists(t, lfsPath(s.LFSDir(), id))
	}
	require.NoError(t, accept(t, s, nil, archive(id, "content"), EmptyTree))
	assert.FileExists(t, lfsPath(s.LFSDir(), id))
}

func FuzzCheckPack(f *testing.F) {
	pack, _ := nested(2, "a", "b")
	f.Add(pack)
	f.Add(pack[:20])
	f.Add(packOf(packed{plumbing.OFSDeltaObject, []byte("delta"), 1 << 60}))
	f.Fuzz(func(t *testing.T, pack []byte) {
		if err := checkPack(bytes.NewReader(pack), testLimit); err != nil {
			require.ErrorAs(t, err, new(*RejectedError))
		} else {
			require.Equal(t, "PACK", string(pack[:4]))
		}
	})
}
