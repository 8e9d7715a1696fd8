// Package launch holds what every engine does alike when it starts a
// container: checking the Spec, and choosing the name, user, environment and mounts.
package launch

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"ralph/sandbox"
)

// Hostname is every container's host name.
const Hostname = "sandbox"

// OwnerLabel carries Spec.Owner on engines that have labels.
const OwnerLabel = "ralph.owner"

// StderrSize is how much of the end of a command's standard error an engine keeps, in bytes.
const StderrSize = 8 << 10

// unprivileged stands in for root. By convention no account has this id.
const unprivileged = 65532

var validOwner = regexp.MustCompile(`^[A-Za-z0-9-]{1,128}$`)

// CheckOwner refuses an owner that the contract does not allow.
func CheckOwner(owner string) error {
	if !validOwner.MatchString(owner) {
		return fmt.Errorf("container owner %q is not valid: use 1 to 128 letters, digits and hyphens", owner)
	}
	return nil
}

// Check refuses a Spec that no engine could start.
func Check(spec sandbox.Spec) error {
	limits := spec.Limits
	switch {
	case len(spec.Command) == 0:
		return errors.New("the container has no command: name one")
	case spec.Image.Ref == "":
		return errors.New("the container has no image: prepare one first")
	case limits.Memory < 0 || limits.CPUs < 0 || limits.Pids < 0 || limits.FileSize < 0:
		return errors.New("a resource limit is negative: use zero for no limit")
	}
	return CheckOwner(spec.Owner)
}

// NamePrefix starts the name of each container of an owner, and of no other.
// It is a hash because engines differ in the names that they accept.
func NamePrefix(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return fmt.Sprintf("ralph-%x-", sum[:8])
}

// NewName returns a container name that is not in use.
func NewName(owner string) string {
	return NamePrefix(owner) + strings.ToLower(rand.Text()[:12])
}

// Users returns a container's user as seen inside it and on the host.
func Users(rootless bool) (inside, host sandbox.User) {
	caller := sandbox.User{UID: os.Geteuid(), GID: os.Getegid()}
	switch {
	case rootless:
		return sandbox.User{}, caller
	case caller.UID == 0:
		caller = sandbox.User{UID: unprivileged, GID: unprivileged}
	}
	return caller, caller
}

// Env merges the image's environment with the Spec's. Entries without a value
// are left out, since Docker would read them as "unset" and runc as an error.
func Env(spec sandbox.Spec) []string {
	var env []string
	position := map[string]int{}
	for _, entries := range [][]string{{"HOME=" + sandbox.Home}, spec.Image.Env, spec.Env} {
		for _, entry := range entries {
			name, _, hasValue := strings.Cut(entry, "=")
			if at, seen := position[name]; seen && hasValue {
				env[at] = entry
			} else if hasValue && name != "" {
				position[name] = len(env)
				env = append(env, entry)
			}
		}
	}
	return env
}

// Enforceable leaves out the limits that an engine cannot enforce.
func Enforceable(limits sandbox.Limits, enforces sandbox.Enforced) sandbox.Limits {
	if !enforces.Memory {
		limits.Memory = 0
	}
	if !enforces.CPUs {
		limits.CPUs = 0
	}
	if !enforces.Pids {
		limits.Pids = 0
	}
	return limits
}
