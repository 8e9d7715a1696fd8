package config

import (
	"fmt"
	"path/filepath"
)

// StateDir is ralph's folder for what must last, such as stores. It may not exist yet.
func StateDir(getenv func(string) string) (string, error) {
	return xdgDir(getenv, "XDG_STATE_HOME", ".local/state")
}

// CacheDir is ralph's folder for what can be made again. It may not exist yet.
func CacheDir(getenv func(string) string) (string, error) {
	return xdgDir(getenv, "XDG_CACHE_HOME", ".cache")
}

// UserDir is the folder of the user's own configuration and prompts.
func UserDir(getenv func(string) string) (string, error) {
	return xdgDir(getenv, "XDG_CONFIG_HOME", ".config")
}

// xdgDir ignores a relative path, as the specification asks: it could lie in the checkout.
func xdgDir(getenv func(string) string, variable, inHome string) (string, error) {
	if dir := getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "ralph"), nil
	}
	if home := getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, inHome, "ralph"), nil
	}
	return "", fmt.Errorf("ralph has no folder for its files: set HOME or %s to an absolute path", variable)
}

// realRoot is the same however the checkout was reached, so that trust is too.
func realRoot(root string) (string, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(root)
}
