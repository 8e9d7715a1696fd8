package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"ralph/policy"
)

// Trust records the loosening keys of the checkout's file with their present
// values, in place of what was trusted before, and returns their names.
func Trust(request Request) (keys []string, err error) {
	// Compare against the strictest level, so that the record also covers commands whose default level is strict.
	request.DefaultLevel = policy.Strict
	_, loosened, err := readFiles(request)
	if err != nil {
		return nil, err
	}
	path, err := recordPath(request)
	if err != nil {
		return nil, err
	}
	var record []byte
	for _, l := range loosened {
		keys = append(keys, l.key)
		record = fmt.Appendln(record, l.hash)
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = renameio.WriteFile(path, record, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("record the trust: %w; set XDG_STATE_HOME to a folder that you can write to, or use --trust", err)
	}
	return keys, nil
}

// Vouched reports whether the user has approved a key that can need trust: its value is the default, comes from their own file, or has been
// trusted.
func Vouched(request Request, key string) (bool, error) {
	_, loosened, err := readFiles(request)
	i := slices.IndexFunc(loosened, func(l loosening) bool { return l.key == key })
	if err != nil || i < 0 || request.Trust {
		return err == nil, err
	}
	trusted, err := readRecord(request)
	return slices.Contains(trusted, loosened[i].hash), err
}

func requireTrust(request Request, loosened []loosening) error {
	if loosened = slices.DeleteFunc(loosened, func(l loosening) bool { return l.optional }); len(loosened) == 0 {
		return nil
	}
	trusted, err := readRecord(request)
	if err != nil {
		return fmt.Errorf("read what was trusted: %w; or use --trust", err)
	}
	var untrusted []string
	for _, l := range loosened {
		if !slices.Contains(trusted, l.hash) {
			untrusted = append(untrusted, fmt.Sprintf("%s (line %d)", l.key, l.line))
		}
	}
	if len(untrusted) == 0 {
		return nil
	}
	return fmt.Errorf("%s reaches outside the sandbox or loosens it, with %s; read those lines, then run `ralph trust`, "+
		"or pass --trust for one run",
		Path(request.Root), strings.Join(untrusted, ", "))
}

func readRecord(request Request) ([]string, error) {
	path, err := recordPath(request)
	if err != nil {
		return nil, err
	}
	record, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(record)), err
}

func recordPath(request Request) (string, error) {
	dir, err := StateDir(request.Getenv)
	if err != nil {
		return "", err
	}
	root, err := realRoot(request.Root)
	return filepath.Join(dir, "trust", fmt.Sprintf("%x", sha256.Sum256([]byte(root)))), err
}
