package launch

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"

	"ralph/sandbox"
)

// RemoteUser is the user of a remote engine's containers, whose files no account of this machine owns.
var RemoteUser = sandbox.User{UID: unprivileged, GID: unprivileged}

var validFolder = regexp.MustCompile(`^[a-z]{1,32}$`)

// CheckRemote is Check for a remote engine.
func CheckRemote(spec sandbox.Spec) error {
	if len(spec.Mounts) > 0 {
		return sandbox.UnfitError(fmt.Sprintf("cannot mount %s, as this engine cannot see this machine's files: drop the mount",
			spec.Mounts[0].Source))
	}
	err := Check(spec)
	if name := spec.Volume.Name; name != "" && !validOwner.MatchString(name) {
		err = errors.Join(err, fmt.Errorf("the volume name %q is not valid: use 1 to 128 letters, digits and hyphens", name))
	}
	for _, folder := range spec.Volume.Folders {
		if err = errors.Join(err, checkTarget(folder.Target)); !validFolder.MatchString(folder.Name) {
			err = errors.Join(err, fmt.Errorf("the volume's folder name %q is not valid: use 1 to 32 lower-case letters", folder.Name))
		}
	}
	for _, tmpfs := range spec.Tmpfs {
		err = errors.Join(err, checkTarget(tmpfs.Target))
	}
	return err
}

// VolumeName is the name by which an engine knows one of an owner's volumes. It starts with NamePrefix.
func VolumeName(owner, name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%x", NamePrefix(owner), sum[:8])
}

// GoArch translates a processor's name from that of uname.
func GoArch(machine string) string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[machine], machine)
}
