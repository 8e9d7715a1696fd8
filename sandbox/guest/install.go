package guest

import (
	"compress/gzip"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"ralph/internal/statefile"
	"ralph/sandbox"
)

// Program is the guest, ready to be started.
type Program struct {
	// Dir is the host folder to show at BinDir.
	Dir string
	// Self starts the ralph binary from there.
	Self []string
}

const self = "/proc/self/exe"

// Install copies the guest into a folder below root, once for each build, so that replacing ralph during a run cannot change
// the protocol. The guest is the one embedded in this build, or else the running program. A dynamically linked one is copied
// with its loader and libraries, so that it runs in any image.
func Install(root string) (Program, error) { return install(root, runtime.GOARCH) }

// embeddedName is the path of the compressed guest for a processor, among the embedded files.
func embeddedName(arch string) string { return "embedded/linux-" + arch + ".gz" }

func embeds(arch string) bool {
	_, err := fs.Stat(embedded, embeddedName(arch))
	return err == nil
}

// Fits refuses an engine for whose processor this build has no guest.
func Fits(info sandbox.Info) error {
	if info.Arch == "" || info.Arch == runtime.GOARCH || embeds(info.Arch) {
		return nil
	}
	return UnfitError(fmt.Sprintf("%s runs containers on %s, and this build of ralph has no guest for that: "+
		"a release, or `make build`, has one for amd64 and one for arm64", info.Name, info.Arch))
}

func install(root, arch string) (Program, error) {
	if runtime.GOOS != "linux" && !embeds(arch) {
		return Program{}, errors.New("this build of ralph has no Linux guest inside it, which sandboxes need: build it with `make build`")
	}
	info, err := statSelf()
	if err != nil {
		return Program{}, err
	}
	program := Program{
		Dir:  filepath.Join(root, fmt.Sprintf("%x-%x-%s", info.ModTime().UnixNano(), info.Size(), arch)),
		Self: []string{path.Join(BinDir, "ralph")},
	}
	loader, libraries, err := linkage(arch)
	if err != nil {
		return Program{}, fmt.Errorf("finding the libraries that ralph is linked with: %w", err)
	}
	if loader != "" {
		program.Self = append([]string{path.Join(BinDir, filepath.Base(loader)), "--library-path", BinDir}, program.Self...)
		libraries = append(libraries, loader)
	}
	if now := time.Now(); os.Chtimes(program.Dir, now, now) == nil {
		return program, nil
	}
	if err := writeInstall(program.Dir, arch, libraries); err != nil {
		return Program{}, fmt.Errorf("installing the guest in %s: %w", root, err)
	}
	return program, nil
}

func statSelf() (os.FileInfo, error) {
	if runtime.GOOS == "linux" {
		return os.Stat(self)
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Stat(path)
}

// linkage names the guest's dynamic loader and shared libraries, if it has any.
func linkage(arch string) (loader string, libraries []string, err error) {
	if embeds(arch) {
		return "", nil, nil
	}
	file, err := elf.Open(self)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	section := file.Section(".interp")
	if section == nil {
		return "", nil, nil
	}
	interp, err := section.Data()
	if err != nil {
		return "", nil, err
	}
	needed, err := file.ImportedLibraries()
	if err != nil {
		return "", nil, err
	}
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return "", nil, err
	}
	// The maps show a library's real name, such as libc-2.31.so. The name that the program asks for is a link in the same folder.
	for _, name := range needed {
		for mapped := range strings.FieldsSeq(string(maps)) {
			library := filepath.Join(filepath.Dir(mapped), name)
			if !strings.Contains(filepath.Base(mapped), ".so") {
				continue
			}
			if _, err := os.Stat(library); err == nil {
				libraries = append(libraries, library)
				break
			}
		}
	}
	return strings.TrimRight(string(interp), "\x00"), libraries, nil
}

// maxUnusedAge is how long the guest of another build stays after a run last started with it.
const maxUnusedAge = 30 * 24 * time.Hour

// writeInstall creates dir atomically. It also removes old builds, and what an interrupted install left.
func writeInstall(dir, arch string, libraries []string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	lock, err := statefile.WaitLock(filepath.Dir(dir) + ".lock")
	if err != nil {
		return err
	}
	defer lock.Release() //nolint:errcheck // a file that stays behind holds no lock
	others, _ := os.ReadDir(filepath.Dir(dir))
	for _, other := range others {
		if info, err := other.Info(); err == nil && (strings.HasPrefix(other.Name(), "new-") || time.Since(info.ModTime()) > maxUnusedAge) {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(dir), other.Name())) // It only takes up room.
		}
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	program := self
	if embeds(arch) {
		program = embeddedName(arch)
	}
	err = errors.Join(os.Chmod(staging, 0o755), copyProgram(filepath.Join(staging, "ralph"), program))
	for _, library := range libraries {
		err = errors.Join(err, copyProgram(filepath.Join(staging, filepath.Base(library)), library))
	}
	if err != nil {
		return err
	}
	if err := os.Rename(staging, dir); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

// copyProgram unpacks a file that is embedded in this build or, if its path is absolute, copies one of this machine.
func copyProgram(to, from string) error {
	var files fs.FS = embedded
	if path.IsAbs(from) {
		files, from = os.DirFS("/"), path.Clean(from)[1:]
	}
	file, err := files.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	var source io.Reader = file
	if path.Ext(from) == ".gz" {
		if source, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Chmod(0o755), target.Close())
}
