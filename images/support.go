package images

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ralph/sandbox"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Complete adds to an OCI image what every sandbox needs: an account for its
// user, a name for loopback, and a PATH.
func (s Store) Complete(image sandbox.Image, user sandbox.User) (sandbox.Image, error) {
	files := supportFiles(user)
	dir, err := s.save(files)
	if err != nil {
		return sandbox.Image{}, err
	}
	for _, path := range files.paths() {
		image.Mounts = append(image.Mounts, sandbox.Mount{Source: filepath.Join(dir, path), Target: path})
	}
	return withPath(image), nil
}

// CompleteRemote is Complete for a remote engine: it gives Files in place of Mounts.
func CompleteRemote(image sandbox.Image, user sandbox.User) sandbox.Image {
	files := supportFiles(user)
	for _, path := range files.paths() {
		image.Files = append(image.Files, sandbox.File{Path: path, Data: files[path].data})
	}
	return withPath(image)
}

// withPath gives a PATH to an image that has none.
func withPath(image sandbox.Image) sandbox.Image {
	if !slices.ContainsFunc(image.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }) {
		image.Env = slices.Concat(image.Env, []string{"PATH=" + defaultPath})
	}
	return image
}

// supportFiles returns the files that every image gets.
func supportFiles(user sandbox.User) tree {
	// Under a rootless engine the user shares uid 0 with root. Lookups take the first entry, so the user comes first.
	passwd := fmt.Sprintf("sandbox:x:%d:%d:sandbox:%s:/bin/sh\n", user.UID, user.GID, sandbox.Home) +
		"root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
	return tree{
		"/etc/passwd": {data: []byte(passwd)},
		"/etc/group":  {data: fmt.Appendf(nil, "sandbox:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", user.GID)},
		"/etc/hosts":  {data: []byte("127.0.0.1 localhost sandbox\n::1 ip6-localhost\n")}, // one address, so that servers and clients meet
	}
}
