package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"ralph/sandbox"
)

// BootReady is the line with which a remote container's shell says that the guest
// is about to start. Before it come only requests: "want NAME gzip" or "want NAME plain".
const BootReady = "ready"

// bootScript takes the guest's files from a volume or else from stdin, and becomes
// the guest. $0 starts the paths of their copies. Its arguments are each file's name,
// size, compressed size and SHA-256, then "--" and the command. A file is checked only
// once it is in this container's own memory, since another may be writing to the volume.
const bootScript = `
for tool in head sha256sum chmod rm; do command -v $tool >/dev/null || { echo "lacks $tool"; exit 1; }; done
cd ` + BinDir + ` || exit
intact() { [ "$(sha256sum <"$1")" = "$2  -" ]; }
while [ "$1" != -- ]; do
	kept=$0$1
	if ! { [ -f "$kept" ] && head -c $(($2 + 1)) "$kept" >"$1" && intact "$1" "$4"; } 2>/dev/null; then
		if command -v gzip >/dev/null; then
			echo "want $1 gzip"; head -c "$3" | gzip -d >"$1"
		else
			echo "want $1 plain"; head -c "$2" >"$1"
		fi
		{ rm -rf "$kept" && head -c "$2" "$1" >"$kept"; } 2>/dev/null
		intact "$1" "$4" || { echo "the guest did not arrive whole" >&2; exit 1; }
	fi
	chmod 555 "$1"
	shift 4
done
shift
cd /
echo ` + BootReady + `
exec "$@"`

// Start runs the guest as the command of a container, and returns once its stream is ready for Connect. A local engine mounts
// the guest. On a remote one the image's shell reads it from stdin, unless the volume has an intact copy in PersistentDir.
func (p Program) Start(ctx context.Context, engine sandbox.Engine, spec sandbox.Spec) (sandbox.Container, error) {
	info := engine.Info()
	if !info.Remote {
		spec.Command = append(slices.Clone(p.Self), Arg)
		spec.Mounts = append(slices.Clone(spec.Mounts), sandbox.Mount{Source: p.Dir, Target: BinDir})
		return engine.Start(ctx, spec)
	}
	files, err := p.packedFor(info)
	if err != nil {
		return nil, fmt.Errorf("packing the guest: %w", err)
	}
	copies := "/nonexistent/"
	if info.KeepsVolumes && spec.Volume.Name != "" {
		copies = PersistentDir + "/" + ProgramPrefix
	}
	spec.Command = []string{"sh", "-c", bootScript, copies}
	for _, file := range files {
		// The guest's files are held in memory, which must not count against the job's limit. A guest with libraries is there twice:
		// see prepareRemote in package pid1.
		if spec.Limits.Memory > 0 {
			spec.Limits.Memory += file.Size * int64(min(len(files), 2))
		}
		spec.Command = append(spec.Command, file.Name, fmt.Sprint(file.Size), fmt.Sprint(file.Packed), file.Sum)
	}
	spec.Command = slices.Concat(spec.Command, []string{"--"}, p.Self, []string{Arg})
	spec.Tmpfs = append(slices.Clone(spec.Tmpfs), sandbox.Tmpfs{Target: BinDir, Size: 512 << 20})
	container, err := engine.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	abort := context.AfterFunc(ctx, func() { _ = container.Close() })
	if err = boot(container, files); !abort() {
		err = fmt.Errorf("sending the guest: %w", context.Cause(ctx))
	} else if errors.Is(err, ErrLost) {
		err = fmt.Errorf("sending the guest: %w", Explain(container))
	}
	if err != nil {
		_ = container.Close() // If this fails, Engine.Sweep removes it later.
		return nil, err
	}
	return container, nil
}

// boot answers the shell's requests.
func boot(stream io.ReadWriter, files []packedFile) error {
	for range len(files) + 1 {
		line, err := readLine(stream)
		if err != nil || line == BootReady {
			return err
		} else if tool, lacks := strings.CutPrefix(line, "lacks "); lacks {
			return UnfitError(fmt.Sprintf("the image has no %q, which ralph needs on a remote engine: add coreutils or BusyBox to it", tool))
		}
		asked := slices.IndexFunc(files, func(p packedFile) bool { return strings.HasPrefix(line, "want "+p.Name+" ") })
		if asked < 0 {
			return UnfitError(fmt.Sprintf("the image's shell printed %q by itself: use an image whose sh starts silently", line))
		}
		if err := files[asked].send(stream, strings.HasSuffix(line, " gzip")); errors.Is(err, os.ErrNotExist) {
			return err
		} else if err != nil {
			return fmt.Errorf("%w: %w", ErrLost, err)
		}
	}
	return errors.New("the container asked for the guest again and again")
}

// readLine reads a short line, and nothing that follows it.
func readLine(stream io.Reader) (string, error) {
	var line []byte
	for next := []byte{0}; len(line) < 200; line = append(line, next[0]) {
		if _, err := io.ReadFull(stream, next); err != nil {
			return "", fmt.Errorf("%w: %w", ErrLost, err)
		} else if next[0] == '\n' {
			break
		}
	}
	return string(line), nil
}

// ErrOutOfMemory is a container that the kernel killed whole.
var ErrOutOfMemory = errors.New("the container ran out of memory")

// Explain returns an ErrLost with what the engine knows of the end of a container whose stream is lost.
func Explain(container sandbox.Container) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	exit, err := container.Wait(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrLost, err)
	case exit.OutOfMemory:
		return fmt.Errorf("%w: %w", ErrLost, ErrOutOfMemory)
	}
	return fmt.Errorf("%w: it exited with %d. %s", ErrLost, exit.Code, strings.TrimSpace(exit.Stderr))
}
