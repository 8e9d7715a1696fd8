package registries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"ralph/internal/bounded"
	"ralph/internal/textfile"
)

const (
	askTimeout = time.Minute
	// maxSettingsBytes bounds a client's answer and a settings file.
	maxSettingsBytes = 1 << 20
)

// machine is the host as a user with this environment sees it.
type machine struct{ environ []string }

func (m machine) getenv(name string) string {
	for _, entry := range slices.Backward(m.environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// inHome returns a path below the user's home. With no home it is below the
// root, and never relative to the repository.
func (m machine) inHome(path string) string { return filepath.Join("/", m.getenv("HOME"), path) }

func (m machine) inConfigHome(path string) string {
	return filepath.Join("/", cmp.Or(m.getenv("XDG_CONFIG_HOME"), m.inHome(".config")), path)
}

// find returns the path of the first of programs that is installed, or "".
func (m machine) find(programs ...string) string {
	for _, program := range programs {
		for _, dir := range filepath.SplitList(m.getenv("PATH")) {
			if !filepath.IsAbs(dir) {
				continue
			}
			if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
				return path
			}
		}
	}
	return ""
}

// besideProgram returns a path relative to the folder above an installed program's.
func (m machine) besideProgram(program, path string) string {
	found := m.find(program)
	if found == "" {
		return ""
	}
	return filepath.Join(found, "..", "..", path)
}

// ask runs a client in the root folder, where no project's settings apply. A
// client that is not installed, whose path is empty, gives an empty answer.
func (m machine) ask(ctx context.Context, path string, args ...string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = "/"
	// Asking a client for its settings must not make it download anything.
	cmd.Env = append(slices.Clone(m.environ), "GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0", "NO_UPDATE_NOTIFIER=1")
	// A child of the client may keep the output open after the client has gone.
	cmd.WaitDelay = 100 * time.Millisecond
	answer := bounded.Head{Limit: maxSettingsBytes}
	cmd.Stdout = &answer
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("`%s %s` failed (%w)", filepath.Base(path), strings.Join(args, " "), cmp.Or(ctx.Err(), err))
	}
	return answer.Bytes(), nil
}

// readSettings passes the first of paths that exists to decode, as UTF-8 with LF line ends. Its errors do not quote the file, which
// may hold credentials.
func readSettings(paths []string, decode func([]byte) error) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
			continue
		}
		text, err := textfile.Read(path, maxSettingsBytes)
		if err != nil {
			return err
		} else if decode([]byte(text)) != nil {
			return fmt.Errorf("%s cannot be read", path)
		}
		break
	}
	return nil
}

// variableReference matches ${NAME}, npm's ${NAME?}, and Yarn's ${NAME:-fallback} and ${NAME-fallback}.
var variableReference = regexp.MustCompile(`\$\{(\w+)(?:\?|:?-([^}]*))?\}`)

// expand replaces the references to variables in a setting.
func (m machine) expand(text string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		match := variableReference.FindStringSubmatch(reference)
		return cmp.Or(m.getenv(match[1]), match[2])
	})
}

// variablePart spells a registry's name as uv and Cargo do in the names of variables.
func variablePart(name string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(name))
}
