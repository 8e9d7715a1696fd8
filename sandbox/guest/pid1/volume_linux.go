package pid1

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ralph/sandbox/guest"
)

// idFiles both hold the volume's id, since each folder of it can vanish by itself.
// The workspace needs none: it always has a .git.
var idFiles = []string{guest.KeptDir + "/id", guest.Cache + "/.ralph-volume"}

// settle prepares a container that shares no disk with the host.
func settle(fileSize int64) error {
	// Commands must not be able to change the running guest. The kernel sees to
	// that for a static one. Of one with libraries, commands get copies.
	programs, err := os.ReadDir(guest.BinDir)
	for _, program := range programs {
		if path := filepath.Join(guest.BinDir, program.Name()); len(programs) > 1 {
			err = errors.Join(err, copyFile(path+".new", path), os.Rename(path+".new", path))
		}
	}
	if fileSize > 0 {
		err = errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(fileSize), Max: uint64(fileSize)}))
	}
	var stat syscall.Stat_t
	if syscall.Stat(guest.Workspace, &stat) == nil && int(stat.Uid) != os.Getuid() {
		err = errors.Join(err, os.WriteFile(guest.Home+"/.gitconfig", []byte("[safe]\n\tdirectory = "+guest.Workspace+"\n"), 0o644))
	}
	return err
}

func inspect() guest.Contents {
	reclaimRoots()
	own := []string{"id", "objects", "lfs"}
	programs, _ := os.ReadDir(guest.BinDir)
	for _, program := range programs {
		own = append(own, guest.KeptPrefix+program.Name())
	}
	_ = os.Chmod(guest.KeptDir, 0o755)
	entries, _ := os.ReadDir(guest.KeptDir)
	for _, entry := range entries {
		if !slices.Contains(own, entry.Name()) {
			_ = removeAll(filepath.Join(guest.KeptDir, entry.Name())) // Only what is another user's stays.
		}
	}
	return guest.Contents{ID: volumeID(), Seal: seal()}
}

func volumeID() string {
	var id bytes.Buffer
	if info, err := os.Lstat(idFiles[0]); err != nil || info.Size() > 100 || sendFile(idFiles[0], &id) != nil || !holds(idFiles[1], id.Bytes()) {
		return ""
	}
	if entries, _ := os.ReadDir(guest.Workspace); len(entries) == 0 {
		return ""
	}
	return id.String()
}

// seal sums up the stamps of the copy of the store. Its files are write-protected, so
// to alter one a command must first change its mode, and with that its stamp. Inode
// numbers are left out, as some file systems make them up anew for each container.
func seal() string {
	sum := sha256.New()
	for _, root := range stockDirs {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			var stat syscall.Stat_t
			err = errors.Join(err, syscall.Lstat(path, &stat))
			fmt.Fprintln(sum, path, err, stat.Ctim.Nano(), stat.Size, stat.Mode)
			return nil
		})
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// refill empties the worktree, fills it from what export wrote, if anything comes, and gives it an id.
func refill(id string, cacheOnly bool, seed io.Reader) error {
	if err := errors.Join(removeAll(idFiles[0]), replace("")); err != nil {
		return err
	}
	below := ""
	if cacheOnly {
		below = guest.Cache
	}
	if err := importBelow(below, seed); err != nil {
		return fmt.Errorf("unpacking what setup installed: %w", err)
	}
	return writeFiles("/", []guest.File{{Path: idFiles[1], Data: []byte(id)}, {Path: idFiles[0], Data: []byte(id)}})
}

// importBelow unpacks the part of an export that lies in a folder. No input is an empty export.
func importBelow(folder string, from io.Reader) error {
	archive, err := gzip.NewReader(from)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	return unpack("/", archive, func(path string) bool { return strings.HasPrefix(path, folder+"/") })
}

func export(folder string, to io.Writer) error {
	roots := []string{guest.Workspace, guest.Cache}
	if folder != "" {
		roots = []string{folder}
	}
	buffered := bufio.NewWriterSize(to, 256<<10)
	archive, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // Only a level can be wrong.
	return errors.Join(pack(archive, roots...), archive.Close(), buffered.Flush())
}

func freeSpace() (int64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(guest.Workspace, &stat)
	return int64(stat.Bavail) * stat.Bsize, err
}
