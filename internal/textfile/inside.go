package textfile

import (
	"fmt"
	"path/filepath"
)

// ReadInside is Read for a file that a repository names. The file must lie in
// dir once all links are followed, so that no repository can have ralph show an
// agent the user's other files.
func ReadInside(dir, path string, limit int64) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	if relative, err := filepath.Rel(dir, target); err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s leads outside %s: copy the file there", path, dir)
	}
	return Read(target, limit)
}
