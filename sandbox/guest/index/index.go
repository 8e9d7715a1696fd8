// Package index lets the guest work on the files that changed, and no others.
//
// Each git command reads, hashes and writes a whole index, and stats every
// file. This package finds the changed files, cuts their entries out for git to
// work on, and splices the result back. It never opens a tracked file: filters,
// attributes and ignore rules stay git's.
package index

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// The layout of version 2, as in gitformat-index(5).
const (
	signature  = "DIRC\x00\x00\x00\x02"
	headerSize = len(signature) + 4

	ctimeAt, inodeAt, modeAt, sizeAt, hashAt, flagsAt, pathAt = 0, 20, 24, 36, 40, 60, 62
	// longPath is the lowest value at which the flags are not just the length of the path. Parse refuses such entries.
	longPath = 0xfff
)

// ErrUnreadable is an index that only git can read, if it is one at all.
var ErrUnreadable = errors.New("not a plain git index of version 2")

// Entry is one file of an index, in the bytes that git stores.
type Entry []byte

// NewEntry describes a file that git has not seen on disk, so that git will read or write it.
func NewEntry(path string, mode filemode.FileMode, hash plumbing.Hash) Entry {
	e := make(Entry, entrySize(len(path)))
	binary.BigEndian.PutUint32(e[modeAt:], uint32(mode))
	copy(e[hashAt:], hash[:])
	binary.BigEndian.PutUint16(e[flagsAt:], uint16(min(len(path), longPath)))
	copy(e[pathAt:], path)
	return e
}

func entrySize(path int) int { return (pathAt + path + 8) &^ 7 }

func (e Entry) word(at int) uint32 { return binary.BigEndian.Uint32(e[at:]) }

func (e Entry) path() []byte { return e[pathAt:][:binary.BigEndian.Uint16(e[flagsAt:])] }

func (e Entry) mode() filemode.FileMode { return filemode.FileMode(e.word(modeAt)) }

func (e Entry) hash() plumbing.Hash { return plumbing.Hash(e[hashAt:flagsAt]) }

func byPath(e Entry, path []byte) int { return bytes.Compare(e.path(), path) }

// Index is entries in the order of their paths.
type Index []Entry

// Parse reads an index, which may come from anybody. The entries point into data.
func Parse(data []byte) (Index, error) {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(signature)) {
		return nil, ErrUnreadable
	}
	count := int(binary.BigEndian.Uint32(data[len(signature):]))
	x := make(Index, 0, min(count, len(data)/pathAt))
	for data = data[headerSize:]; len(x) < count; {
		if len(data) < pathAt {
			return nil, ErrUnreadable
		}
		flags := int(binary.BigEndian.Uint16(data[flagsAt:]))
		if flags >= longPath || len(data) < entrySize(flags) {
			return nil, ErrUnreadable
		}
		e := Entry(data[:entrySize(flags)])
		if len(x) > 0 && byPath(x[len(x)-1], e.path()) >= 0 {
			return nil, ErrUnreadable
		}
		x, data = append(x, e), data[len(e):]
	}
	return x, nil
}

// Write stores an index for git, with its trees if there are any.
func (x Index) Write(to io.Writer, trees Trees) error {
	sum := sha1.New()
	out := bufio.NewWriterSize(io.MultiWriter(to, sum), 256<<10)
	// A bufio.Writer keeps its first error for Flush.
	_, _ = out.Write(binary.BigEndian.AppendUint32([]byte(signature), uint32(len(x))))
	for _, e := range x {
		_, _ = out.Write(e)
	}
	if len(trees.cache) > 0 {
		_, _ = out.Write(binary.BigEndian.AppendUint32([]byte("TREE"), uint32(len(trees.cache))))
		_, _ = out.Write(trees.cache)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := to.Write(sum.Sum(nil))
	return err
}

// Select returns the entries that have those sorted paths, as NewEntry would make them.
func (x Index) Select(paths []string) (selected Index) {
	for _, path := range paths {
		if at, found := slices.BinarySearchFunc(x, []byte(path), byPath); found {
			selected = append(selected, NewEntry(path, x[at].mode(), x[at].hash()))
		}
	}
	return selected
}

// Submodules lists the paths of the entries that are submodules.
func (x Index) Submodules() (paths []string) {
	for _, e := range x {
		if e.mode() == filemode.Submodule {
			paths = append(paths, string(e.path()))
		}
	}
	return paths
}

// Splice returns the index with the entries of the sorted paths replaced by others. A path that others lacks is removed.
func (x Index) Splice(paths []string, others Index) Index {
	spliced := make(Index, 0, len(x)+len(others))
	for _, path := range paths {
		at, found := slices.BinarySearchFunc(x, []byte(path), byPath)
		spliced, x = append(spliced, x[:at]...), x[at:]
		if found {
			x = x[1:]
		}
		if len(others) > 0 && string(others[0].path()) == path {
			spliced, others = append(spliced, others[0]), others[1:]
		}
	}
	return append(spliced, x...)
}

// next splits off the first child of a folder. x has the folder's entries, and depth is the length of its path. If the child is
// a folder, inside has its entries.
func (x Index) next(depth int) (name []byte, inside, rest Index) {
	path := x[0].path()
	slash := bytes.IndexByte(path[depth:], '/')
	if slash < 0 {
		return path[depth:], nil, x[1:]
	}
	end, _ := slices.BinarySearchFunc(x, path[:depth+slash+1], func(e Entry, folder []byte) int {
		if bytes.HasPrefix(e.path(), folder) {
			return -1
		}
		return 1
	})
	return path[depth : depth+slash], x[:end], x[end:]
}
