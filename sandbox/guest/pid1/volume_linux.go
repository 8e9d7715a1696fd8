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

// idFiles both hold the volume's id, since an engine may lose each folder of a volume separately. The workspace needs no such
// file: it always has a .git, so it was lost if it is empty.
var idFiles = []string{guest.PersistentDir + "/id", guest.Cache + "/.ralph-volume"}

// prepareRemote prepares a container that shares no disk with the host.
func prepareRemote(fileSize int64) error {
	// BinDir is writable here, and commands must not be able to change the running guest. The kernel refuses writes to a running
	// program but not to its libraries, so where there are any, every file is replaced by a copy.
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

func inspect() guest.VolumeInfo {
	restoreDirModes()
	own := []string{"id", "objects", "lfs"}
	programs, _ := os.ReadDir(guest.BinDir)
	for _, program := range programs {
		own = append(own, guest.ProgramPrefix+program.Name())
	}
	_ = os.Chmod(guest.PersistentDir, 0o755)
	entries, _ := os.ReadDir(guest.PersistentDir)
	for _, entry := range entries {
		if !slices.Contains(own, entry.Name()) {
			_ = removeAll(filepath.Join(guest.PersistentDir, entry.Name())) // This fails only for another user's files.
		}
	}
	return guest.VolumeInfo{ID: volumeID(), Fingerprint: storeFingerprint()}
}

func volumeID() string {
	var id bytes.Buffer
	if info, err := os.Lstat(idFiles[0]); err != nil || info.Size() > 100 || sendFile(idFiles[0], &id) != nil {
		return ""
	}
	if entries, _ := os.ReadDir(guest.Workspace); len(entries) == 0 || !hasContent(idFiles[1], id.Bytes()) {
		return ""
	}
	return id.String()
}

// storeFingerprint hashes the change times, sizes and modes of the files in the copy of the store. They are write-protected, so
// a command that alters one must first change its mode, which moves its change time. Inode numbers are left out, as some file
// systems assign them anew for each container.
func storeFingerprint() string {
	sum := sha256.New()
	for _, root := range storeCopyDirs {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			var stat syscall.Stat_t
			err = errors.Join(err, syscall.Lstat(path, &stat))
			fmt.Fprintln(sum, path, err, stat.Ctim.Nano(), stat.Size, stat.Mode)
			return nil
		})
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// resetVolume empties the worktree, fills it from an archive that export wrote, unless seed is empty, and gives it an id.
func resetVolume(id string, cacheOnly bool, seed io.Reader) error {
	if err := errors.Join(removeAll(idFiles[0]), resetWorktree("")); err != nil {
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
	return extractTar("/", archive, func(path string) bool { return strings.HasPrefix(path, folder+"/") })
}

func export(folder string, to io.Writer) error {
	roots := []string{guest.Workspace, guest.Cache}
	if folder != "" {
		roots = []string{folder}
	}
	buffered := bufio.NewWriterSize(to, 256<<10)
	archive, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // Only a level can be wrong.
	return errors.Join(writeTar(archive, roots...), archive.Close(), buffered.Flush())
}

func freeSpace() (int64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(guest.Workspace, &stat)
	return int64(stat.Bavail) * stat.Bsize, err
}
