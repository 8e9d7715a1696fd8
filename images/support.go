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
// user, a name for loopback, the host's CA certificates, and a PATH.
func (s Store) Complete(image sandbox.Image, user sandbox.User) (sandbox.Image, error) {
	files, env := supportFiles(user)
	dir, err := s.save(files)
	if err != nil {
		return sandbox.Image{}, err
	}
	for _, path := range files.paths() {
		image.Mounts = append(image.Mounts, sandbox.Mount{Source: filepath.Join(dir, path), Target: path})
	}
	return withEnv(image, env), nil
}

// CompleteRemote is Complete for a remote engine: it gives Files in place of Mounts.
func CompleteRemote(image sandbox.Image, user sandbox.User) sandbox.Image {
	files, env := supportFiles(user)
	for _, path := range files.paths() {
		image.Files = append(image.Files, sandbox.File{Path: path, Data: files[path].data})
	}
	return withEnv(image, env)
}

// withEnv adds env to an image's own, and a PATH if that has none.
func withEnv(image sandbox.Image, env []string) sandbox.Image {
	if !slices.ContainsFunc(image.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }) {
		env = append(env, "PATH="+defaultPath)
	}
	image.Env = slices.Concat(image.Env, env)
	return image
}

// supportFiles returns the files that every image gets, and the variables that point at them.
func supportFiles(user sandbox.User) (files tree, env []string) {
	// Under a rootless engine the user shares uid 0 with root. Lookups take the first entry, so the user comes first.
	passwd := fmt.Sprintf("sandbox:x:%d:%d:sandbox:%s:/bin/sh\n", user.UID, user.GID, sandbox.Home) +
		"root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
	files = tree{
		"/etc/passwd": {data: []byte(passwd)},
		"/etc/group":  {data: fmt.Appendf(nil, "sandbox:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", user.GID)},
		"/etc/hosts":  {data: []byte("127.0.0.1 localhost sandbox\n::1 ip6-localhost\n")}, // one address, so that servers and clients meet
	}
	if bundle := hostCertificates(); len(bundle) > 0 {
		files[certificatesPath] = node{data: bundle}
		for _, name := range certificateVariables {
			env = append(env, name+"="+certificatesPath)
		}
	}
	return files, env
}
