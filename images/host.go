package images

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"ralph/sandbox"
)

// maxHostMounts keeps a strange PATH from making every start slow, or impossible.
const maxHostMounts = 1000

// systemFolders are shown whole, less the systemSettings.
var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store",
	"/etc/alternatives",
}

var systemSettings = []string{
	"/usr/etc", "/usr/src", "/usr/local/etc", "/usr/local/src", "/usr/local/var", "/usr/local/ssl/private",
}

// HostView is this machine's programs as an image: a root of a few generated
// files and symlinks, in the folder Image.Ref, with read-only mounts on top.
type HostView struct {
	Image sandbox.Image
	root  tree
}

// WriteTar writes the root, without the mounts, as a tar archive.
func (h HostView) WriteTar(w io.Writer) error { return h.root.writeTar(w) }

// Host builds the view from this process's environment. It shows nothing of
// the hidden folders.
func (s Store) Host(hidden []string, user sandbox.User) (HostView, error) {
	if runtime.GOOS != "linux" {
		return HostView{}, errors.New("the host image needs Linux: run `ralph image build`, and pass its result to --image")
	}
	root := supportFiles(user)
	addSystemFiles(root)
	v := newView(root, hidden)
	for _, dir := range systemFolders {
		v.show(dir)
	}
	for _, dir := range systemSettings {
		v.mask(dir)
	}
	path := v.showPath(os.Getenv("PATH"))
	env := slices.Concat([]string{"PATH=" + strings.Join(path, ":"), "LANG=C.UTF-8"}, v.showManagers(path), v.showNamedToolchains())

	shown, masked, blanks := v.layout()
	if count := len(shown) + len(masked); count > maxHostMounts {
		return HostView{}, fmt.Errorf("the programs on PATH need %d mounts, and the limit is %d: shorten PATH, or use another --image",
			count, maxHostMounts)
	}
	dir, err := s.save(root)
	if err != nil {
		return HostView{}, err
	}
	// The empty files and folders that mask paths are saved apart from the root: in it, earlier mounts would already cover them.
	blanksDir, err := s.save(blanks)
	if err != nil {
		return HostView{}, err
	}
	image := sandbox.Image{Name: sandbox.HostImage, Ref: dir, Env: env, Mounts: v.elsewhere}
	for _, path := range shown {
		image.Mounts = append(image.Mounts, sandbox.Mount{Source: path, Target: path})
	}
	for _, path := range masked {
		image.Mounts = append(image.Mounts, sandbox.Mount{Source: filepath.Join(blanksDir, path), Target: path})
	}
	// Hashing every program would take minutes. Folder times suffice, since installing a program changes its folder's time.
	image.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendln(nil, filepath.Base(dir), env, shown, v.stamps)))
	return HostView{Image: image, root: root}, nil
}
