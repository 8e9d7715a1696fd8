package launch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ralph/sandbox"
)

// Mount is a bind mount or, when Source is empty, a tmpfs of Size bytes.
type Mount struct {
	sandbox.Mount
	Size int64
}

// IsTmpfs tells a tmpfs from a bind mount.
func (m Mount) IsTmpfs() bool { return m.Source == "" }

// TmpfsOptions are the mount options of a tmpfs, less those for its owner.
func (m Mount) TmpfsOptions() []string {
	options := []string{"rw", "exec", "nosuid", "nodev", "mode=1777"}
	if m.Size > 0 {
		options = append(options, fmt.Sprintf("size=%d", m.Size))
	}
	return options
}

// Mounts returns all that a container mounts, each before those inside it.
func Mounts(spec sandbox.Spec) ([]Mount, error) {
	if len(spec.Volume.Folders) > 0 {
		return nil, errors.New("only a remote engine has volumes: use a mount")
	}
	byTarget := map[string]Mount{}
	for _, bind := range slices.Concat(spec.Image.Mounts, spec.Mounts) {
		if !filepath.IsAbs(bind.Source) {
			return nil, fmt.Errorf("cannot mount %q: give an absolute path", bind.Source)
		}
		if _, err := os.Stat(bind.Source); err != nil {
			return nil, fmt.Errorf("cannot mount %s: create it or drop the mount: %w", bind.Source, err)
		}
		bind.Target = path.Clean(bind.Target)
		byTarget[bind.Target] = Mount{Mount: bind}
	}
	for _, tmpfs := range spec.Tmpfs {
		target := path.Clean(tmpfs.Target)
		byTarget[target] = Mount{Target: target, Writable: true, Size: tmpfs.Size}
	}
	for target := range byTarget {
		if err := checkTarget(target); err != nil {
			return nil, err
		}
	}
	addSubmounts(byTarget, hostMountPoints())
	return slices.SortedFunc(maps.Values(byTarget), func(a, b Mount) int {
		return strings.Compare(a.Target, b.Target)
	}), nil
}

func checkTarget(target string) error {
	if !path.IsAbs(target) || path.Clean(target) == "/" {
		return fmt.Errorf("cannot mount on %q: give an absolute path below /", target)
	}
	return nil
}

// addSubmounts repeats a read-only mount for each filesystem mounted inside its
// source. Those come along with the bind, and would otherwise stay writable.
func addSubmounts(byTarget map[string]Mount, points []string) {
	declared := maps.Clone(byTarget)
	for _, mount := range declared {
		if mount.Writable {
			continue
		}
		source, err := filepath.EvalSymlinks(mount.Source)
		if err != nil {
			continue
		}
		for _, point := range points {
			rest, inside := strings.CutPrefix(point, strings.TrimSuffix(source, "/")+"/")
			if !inside {
				continue
			}
			target := path.Join(mount.Target, rest)
			if innermost(declared, target) == mount.Target && target != mount.Target {
				byTarget[target] = Mount{Source: point, Target: target}
			}
		}
	}
}

// innermost returns the target of the mount that a path lies in.
func innermost(byTarget map[string]Mount, name string) string {
	for ; name != "/"; name = path.Dir(name) {
		if _, ok := byTarget[name]; ok {
			break
		}
	}
	return name
}

// hostMountPoints is empty on systems without /proc.
func hostMountPoints() []string {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var points []string
	for line := range strings.Lines(string(table)) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			points = append(points, unescape.Replace(fields[4]))
		}
	}
	return points
}
