package tasks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"ralph/internal/textfile"
)

// clockStep is the coarsest step of a file system's clock. Two writes within it can leave one modification time.
const clockStep = 2 * time.Second

type parseFunc func(name string, data []byte) (*List, error)

// A file is a task list in a file.
type file struct {
	name, path string
	parse      parseFunc

	mu   sync.Mutex
	data []byte
	list *List
	// seen describes the file that data came from. It is nil while a write could go unnoticed.
	seen fs.FileInfo
}

func (f *file) Name() string { return f.name }

func (f *file) Path() string { return f.path }

func (f *file) Load(context.Context) (*List, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.load()
}

func (f *file) load() (*List, error) {
	now := time.Now()
	info, err := os.Stat(f.path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; put the file back", f.name, err)
	}
	if f.seen != nil && os.SameFile(info, f.seen) && info.Size() == f.seen.Size() && info.ModTime().Equal(f.seen.ModTime()) {
		return f.list, nil
	}
	data, err := textfile.ReadBytes(f.path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	if f.list == nil || !bytes.Equal(data, f.data) {
		list, err := f.parse(f.name, data)
		if err != nil {
			return nil, err
		}
		f.data, f.list = data, list
	}
	f.seen = nil
	if now.Sub(info.ModTime()) > clockStep {
		f.seen = info
	}
	return f.list, nil
}

func (f *file) MarkDone(_ context.Context, done []Task) error { return f.mark(done, nil) }

func (f *file) MarkOpen(_ context.Context, open []Task) error { return f.mark(nil, open) }

func (f *file) mark(done, open []Task) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	const tries = 5
	for range tries {
		list, err := f.load()
		if err != nil {
			return err
		}
		toClose, toReopen := list.among(done, stateOpen), list.among(open, stateDone)
		if len(toClose)+len(toReopen) == 0 {
			return nil
		}
		marked, err := list.WithStates(toClose, toReopen)
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		replaced, err := replaceIfSame(f.path, f.data, marked)
		if err != nil {
			return fmt.Errorf("cannot mark tasks in %s: %w; make the file and its folder writable", f.name, err)
		}
		f.seen = nil
		if replaced {
			_, _ = f.load() // The next Load is then quick, or else reports what is wrong.
			return nil
		}
	}
	return fmt.Errorf("cannot mark tasks in %s, because it keeps changing; stop the program that writes it", f.name)
}

// replaceIfSame atomically replaces the file that path leads to, unless it no longer holds old. Editors take no lock,
// so the comparison comes after the slow part, just before the rename.
func replaceIfSame(path string, old, data []byte) (replaced bool, err error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false, err
	}
	removeAbandoned(target)
	pending, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithExistingPermissions())
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, pending.Cleanup()) }()
	if _, err := pending.Write(data); err != nil {
		return false, err
	}
	if err := pending.Sync(); err != nil {
		return false, err
	}
	if current, err := textfile.ReadBytes(target, MaxFileSize); err != nil || !bytes.Equal(current, old) {
		return false, err
	}
	return true, pending.CloseAtomicallyReplace()
}

// removeAbandoned removes the temporary copies of a file that a run left when it died. Only the run that holds the
// checkout's lock makes them. renameio names each with a dot, the file's name and a random 63-bit number.
func removeAbandoned(path string) {
	dir := filepath.Dir(path)
	abandoned := regexp.MustCompile(`^\.` + regexp.QuoteMeta(strings.ToValidUTF8(filepath.Base(path), "?")) + `\d{15,19}$`)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if abandoned.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // It only takes up room.
		}
	}
}
