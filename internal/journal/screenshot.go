package journal

import (
	"os"
	"path/filepath"
)

// BrowserChecked reports one `agent-browser:` criterion. Passed is nil if nothing could judge it.
const BrowserChecked Kind = "browser_checked"

// SaveScreenshot keeps a picture with the run's logs, and returns its path from the run's folder.
func (j *Journal) SaveScreenshot(name string, png []byte) (string, error) {
	path := filepath.Join(logsName, "screenshots", name+".png")
	if err := os.MkdirAll(filepath.Join(j.dir, filepath.Dir(path)), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(filepath.Join(j.dir, path), png, 0o600)
}
