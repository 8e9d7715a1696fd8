package cli

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"ralph/internal/statefile"
	"ralph/sandbox"
	"ralph/sandbox/guest"
)

// checkRemote refuses what a remote engine cannot do.
func (e *equipment) checkRemote() error {
	info := e.engine.Info()
	if !info.Remote {
		return nil
	} else if len(e.config.Sandbox.Mounts) > 0 {
		return sandbox.UnfitError("sandbox.mounts cannot work, as " + describeEngine(info) +
			" cannot see this machine's files: put them in the image, or in the checkout and under sandbox.copy")
	}
	return guest.Fits(info)
}

// ownerOn returns the label of an owner's containers. A remote engine may serve other
// machines, whose checkouts have the same paths, so there the label also names this one.
func (s *site) ownerOn(engine sandbox.Info, owner string) (string, error) {
	if !engine.Remote {
		return owner, nil
	}
	path := filepath.Join(s.shared.StateDir, "machine")
	lock, err := statefile.WaitLock(path + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Release() //nolint:errcheck // a file that stays behind holds no lock
	id, err := os.ReadFile(path)
	if err != nil || len(id) == 0 {
		id = []byte(rand.Text()[:10])
		err = statefile.Write(path, id)
	}
	return string(id) + "-" + owner, err
}
