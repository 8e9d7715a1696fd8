// Package statefile writes and locks the small files in which ralph keeps its state.
package statefile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces a file atomically, making its folder if need be. It is safe against the process dying, but not against a power cut: an
// fsync would cost more than the rest of an iteration.
func Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// Git passes over a name that starts with a dot when it lists refs.
	file, err := os.CreateTemp(filepath.Dir(path), ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
