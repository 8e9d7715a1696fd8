package guest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"ralph/internal/statefile"
	"ralph/sandbox"
)

// packedFile is one of the guest's files, stripped and compressed to be sent to a remote engine.
type packedFile struct {
	Name string `json:"name"`
	// Size and Sum are those of the file as it runs, and Packed is its size under gzip.
	Size   int64  `json:"size"`
	Packed int64  `json:"packed"`
	Sum    string `json:"sum"`
	// dir holds the compressed file.
	dir string
}

// packedFor returns the packed files of the guest that suits an engine's processor.
func (p Program) packedFor(info sandbox.Info) (_ []packedFile, err error) {
	if err = Fits(info); err == nil && cmp.Or(info.Arch, runtime.GOARCH) != runtime.GOARCH {
		p, err = install(filepath.Dir(p.Dir), info.Arch)
	}
	if err != nil {
		return nil, err
	}
	return p.packed()
}

// packed returns the guest's packed files. They are made once for each build, and kept on disk.
func (p Program) packed() (files []packedFile, err error) {
	dir := filepath.Join(p.Dir, "parcels")
	list := filepath.Join(dir, "list.json")
	data, err := os.ReadFile(list)
	if err != nil {
		lock, lockErr := statefile.WaitLock(filepath.Dir(p.Dir) + ".lock")
		if lockErr != nil {
			return nil, lockErr
		}
		defer lock.Release() //nolint:errcheck // a file that stays behind holds no lock
		if data, err = os.ReadFile(list); err != nil {
			if data, err = packAll(dir, p.Dir); err == nil {
				err = statefile.Write(list, data)
			}
		}
	}
	if err == nil {
		err = json.Unmarshal(data, &files)
	}
	for i := range files {
		files[i].dir = dir
	}
	return files, err
}

// packAll packs the files of one folder into another, and returns their list as JSON.
func packAll(to, from string) ([]byte, error) {
	entries, err := os.ReadDir(from)
	if err := errors.Join(err, os.MkdirAll(to, 0o755)); err != nil {
		return nil, err
	}
	var files []packedFile
	for _, entry := range entries {
		if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			file := packedFile{Name: entry.Name(), dir: to}
			if err := file.pack(filepath.Join(from, entry.Name())); err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return json.Marshal(files)
}

func (p *packedFile) path() string { return filepath.Join(p.dir, p.Name+".gz") }

func (p *packedFile) pack(source string) error {
	program, err := os.Open(source)
	if err != nil {
		return err
	}
	defer program.Close()
	content, err := stripped(program)
	if err != nil {
		return err
	}
	file, err := os.Create(p.path())
	if err != nil {
		return err
	}
	sum := sha256.New()
	packer, _ := gzip.NewWriterLevel(file, 2) // Higher levels take twice as long, to save a tenth.
	p.Size, err = io.Copy(io.MultiWriter(packer, sum), content)
	err = errors.Join(err, packer.Close())
	p.Packed, _ = file.Seek(0, io.SeekCurrent)
	p.Sum = fmt.Sprintf("%x", sum.Sum(nil))
	return errors.Join(err, file.Close())
}

// stripped reads a 64-bit program up to the end of what the kernel loads. That leaves out symbols and debug data.
func stripped(program *os.File) (io.Reader, error) {
	file, err := elf.NewFile(program)
	if err != nil || file.Class != elf.ELFCLASS64 {
		return program, err
	}
	var end uint64
	for _, segment := range file.Progs {
		end = max(end, segment.Off+segment.Filesz)
	}
	header := make([]byte, 64)
	if _, err := io.ReadFull(program, header); err != nil {
		return nil, err
	}
	clear(header[40:48]) // where the table of sections is
	clear(header[60:64]) // and how many it has
	return io.MultiReader(bytes.NewReader(header), io.LimitReader(program, int64(end)-int64(len(header)))), nil
}

func (p *packedFile) send(to io.Writer, compressed bool) error {
	file, err := os.Open(p.path())
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if !compressed {
		if content, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	_, err = io.Copy(to, content)
	return err
}
