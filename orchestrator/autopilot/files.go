package autopilot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"ralph/internal/config"
	"ralph/internal/repo"
	"ralph/internal/statefile"
	"ralph/internal/textfile"
	"ralph/internal/worktree"
)

// maxFile bounds each of autopilot's own files, in bytes.
const maxFile = 16 << 20

// errNotOurs marks a path that the repository has a say over.
var errNotOurs = errors.New("is tracked by git or is a link, so ralph neither trusts nor changes it")

// Files is autopilot's files in the checkout. A clone can bring any file or link
// with it, so nothing that git tracks is read or written, and no link is followed.
type Files struct {
	checkout *repo.Checkout
	root     *os.Root
	// tracked holds paths in lower case, since some disks ignore it.
	tracked map[string]bool
}

// OpenFiles writes nothing yet.
func OpenFiles(ctx context.Context, checkout *repo.Checkout, memory config.Memory) (*Files, error) {
	top := func(name string) string { return strings.Split(name, "/")[0] }
	paths, err := checkout.Tracked(ctx, top(homeDir), top(memory.Progress), top(memory.Archive))
	if err != nil {
		return nil, err
	}
	f := &Files{checkout: checkout, tracked: map[string]bool{}}
	for _, name := range paths {
		f.tracked[strings.ToLower(name)] = true
	}
	f.root, err = os.OpenRoot(checkout.Root)
	return f, err
}

// Close lets go of the checkout.
func (f *Files) Close() error { return f.root.Close() }

// path returns the absolute path of a name that is ralph's own.
func (f *Files) path(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is not in the checkout", name)
	}
	for part := path.Clean(name); part != "."; part = path.Dir(part) {
		if info, err := f.root.Lstat(part); f.tracked[strings.ToLower(part)] || err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return "", fmt.Errorf("%s %w", part, errNotOurs)
		}
	}
	return filepath.Join(f.checkout.Root, name), nil
}

// hidden is path for a file that is about to be written, which git is told to pass over.
func (f *Files) hidden(name string) (string, error) {
	file, err := f.path(name)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(name, homeDir+"/") {
		return file, f.checkout.Hide("/" + homeDir + "/")
	}
	return file, f.checkout.Hide(strings.ReplaceAll(worktree.Literal(name), `\ `, "?"))
}

func (f *Files) has(name string) bool {
	_, err := f.read(name)
	return err == nil
}

func (f *Files) read(name string) (string, error) {
	file, err := f.path(name)
	if err != nil {
		return "", err
	}
	data, err := textfile.ReadBytes(file, maxFile)
	return string(data), err
}

func (f *Files) readJSON(name string, into any) error {
	text, err := f.read(name)
	if err != nil {
		return err
	} else if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("%s is damaged: %w", name, err)
	}
	return nil
}

func (f *Files) write(name, text string) error {
	file, err := f.hidden(name)
	if err != nil {
		return err
	}
	return statefile.Write(file, []byte(text))
}

func (f *Files) appendLine(name, line string) error {
	file, err := f.hidden(name)
	if err != nil {
		return err
	} else if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	log, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(log, line)
	return errors.Join(err, log.Close())
}
