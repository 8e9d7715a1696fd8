package verify

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ralph/internal/repo"
	"ralph/internal/results"
)

const (
	// recordFormat is the version of a record's file. One of another version is not used, and the gates run again.
	recordFormat = 1
	// keptRecords is how many trees' results are remembered.
	keptRecords = 200
)

// Results has the tests of each fatal gate, by the gate's name.
type Results map[string]results.Run

// With lists the tests of all the gates that have a status.
func (r Results) With(status results.Status) (tests []results.Test) {
	for _, gate := range slices.Sorted(maps.Keys(r)) {
		tests = append(tests, r[gate].With(status)...)
	}
	return tests
}

// record is what is remembered of a tree on which all the gates have run.
type record struct {
	Format int `json:"format"`
	// Clean is Report.Clean.
	Clean   bool    `json:"clean"`
	Results Results `json:"results"`
}

// recordPath is among the worktrees, since a record is a cache too: one that is gone is made again.
func (g *Gates) recordPath(tree repo.Hash) string {
	return filepath.Join(g.pool.Dir, "results", g.Digest(tree)+".json")
}

// recall returns a tree's record, if there is one.
func (g *Gates) recall(tree repo.Hash) (r record, known bool) {
	if len(g.Of(tree)) == 0 {
		return record{Clean: true}, true
	}
	path := g.recordPath(tree)
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &r) != nil || r.Format != recordFormat {
		return record{}, false
	}
	_ = os.Chtimes(path, time.Now(), time.Now()) // Those that were used last are kept.
	return r, true
}

func (g *Gates) remember(tree repo.Hash, report Report) error {
	path := g.recordPath(tree)
	data, err := json.Marshal(record{recordFormat, report.Clean(), report.Results})
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	// Nothing waits for the disk. A file that a crash cuts short does not parse, and counts as gone.
	temporary := path + "." + rand.Text()
	if err := cmp.Or(os.WriteFile(temporary, data, 0o600), os.Rename(temporary, path)); err != nil {
		return err
	}
	pruneRecords(filepath.Dir(path))
	return nil
}

// pruneRecords ignores failures, as an old record only takes up room.
func pruneRecords(dir string) {
	entries, _ := os.ReadDir(dir)
	if len(entries) <= keptRecords+keptRecords/4 {
		return
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range files[min(len(files), keptRecords):] {
		_ = os.Remove(filepath.Join(dir, old.Name()))
	}
}
