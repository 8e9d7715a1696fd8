package repo

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// entryOverhead is about how many bytes a cached packEntry takes, besides its data.
const entryOverhead = 100

// packEntry is an object as a pack holds it. Since a delta names its base by hash, the entry fits into any pack.
type packEntry struct {
	// base is zero unless the entry is a delta.
	hash, base Hash
	data       []byte
}

// packer encodes entries one by one, which go-git cannot do: it writes only whole packs. The zero value is ready.
type packer struct{ zlib *zlib.Writer }

func (p *packer) whole(kind plumbing.ObjectType, hash Hash, content []byte) packEntry {
	return packEntry{hash: hash, data: p.encode(kind, nil, content)}
}

func (p *packer) delta(hash, base Hash, old, content []byte) packEntry {
	// Git takes a delta of under four bytes, which is that of an empty file, for a damaged one.
	if len(content) == 0 {
		return p.whole(plumbing.BlobObject, hash, content)
	}
	return packEntry{hash, base, p.encode(plumbing.REFDeltaObject, base[:], packfile.DiffDelta(old, content))}
}

func (p *packer) encode(kind plumbing.ObjectType, base, data []byte) []byte {
	// The first byte has the kind and the lowest four bits of the size.
	header := []byte{byte(kind)<<4 | byte(len(data)&0xf)}
	if rest := uint64(len(data) >> 4); rest > 0 {
		header = binary.AppendUvarint([]byte{header[0] | 0x80}, rest)
	}
	entry := bytes.NewBuffer(append(header, base...))
	if p.zlib == nil {
		p.zlib, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed)
	}
	p.zlib.Reset(entry)
	_, _ = p.zlib.Write(data) // A buffer takes everything.
	_ = p.zlib.Close()
	return bytes.Clone(entry.Bytes())
}

func writePack(to io.Writer, objects []packEntry) error {
	sum := sha1.New()
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(io.MultiWriter(to, sum), 32<<10)
	_, _ = out.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(objects))))
	for _, object := range objects {
		_, _ = out.Write(object.data)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := to.Write(sum.Sum(nil))
	return err
}
