package registries

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	// The fingerprint may miss a file that a client reads, so cached results also expire. They expire sooner if a client failed.
	cacheLife        = 24 * time.Hour
	cacheLifeWarning = 5 * time.Minute
)

type cacheEntry struct {
	Expires time.Time `json:"expires"`
	Set     Set       `json:"set"`
}

// fingerprint changes whenever an answer may have. It is a hash, because the
// variables can hold credentials.
func (m machine) fingerprint() string {
	var inputs, paths []string
	if self, err := os.Executable(); err == nil {
		paths = append(paths, self)
	}
	for _, e := range ecosystems {
		for _, entry := range m.environ {
			if slices.ContainsFunc(e.prefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(entry), prefix) }) {
				inputs = append(inputs, entry)
			}
		}
		for _, program := range e.programs {
			paths = append(paths, m.find(program))
		}
		paths = append(paths, e.files(m)...)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			inputs = append(inputs, fmt.Sprint(path, " ", info.Size(), info.ModTime().UnixNano()))
		}
	}
	slices.Sort(inputs)
	sum := sha256.Sum256([]byte(strings.Join(inputs, "\x00")))
	return hex.EncodeToString(sum[:])
}

func readCache(dir, key string) (Set, bool) {
	var entry cacheEntry
	if dir == "" {
		return Set{}, false
	}
	err := readSettings([]string{filepath.Join(dir, key+".json")}, func(data []byte) error { return json.Unmarshal(data, &entry) })
	return entry.Set, err == nil && time.Now().Before(entry.Expires)
}

// writeCache may fail quietly: that only makes the next start slower.
func writeCache(dir, key string, set Set) {
	life := cacheLife
	if len(set.Warnings) > 0 {
		life = cacheLifeWarning
	}
	data, err := json.Marshal(cacheEntry{Expires: time.Now().Add(life), Set: set})
	if err == nil && dir != "" && os.MkdirAll(dir, 0o700) == nil {
		_ = renameio.WriteFile(filepath.Join(dir, key+".json"), data, 0o600)
		pruneCache(dir)
	}
}

// pruneCache removes expired answers. There is one for each environment, as
// projects on one machine often differ in theirs.
func pruneCache(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
