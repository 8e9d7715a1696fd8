package journal

import (
	"encoding/json"
	"os"
	"path/filepath"

	"ralph/internal/statefile"
)

const (
	checkpointName = "checkpoint.json"
	// checkpointEvery is how many bytes of events a reader may be left to replay.
	checkpointEvery = 256 << 10
)

// checkpoint is the state after the first Offset bytes of a journal. It only
// saves time: without it, readers start from the first event.
type checkpoint struct {
	Format  int             `json:"format"`
	Offset  int64           `json:"offset"`
	State   *State          `json:"state"`
	Running map[string]bool `json:"running"`
}

// saveCheckpoint writes one if it is due. The caller holds j.mu.
func (j *Journal) saveCheckpoint() {
	if j.file == nil || j.err != nil || j.read < j.saved+checkpointEvery {
		return
	}
	j.saved = j.read
	if data, err := json.Marshal(checkpoint{Format, j.read, j.state, j.state.running}); err == nil {
		_ = statefile.Write(filepath.Join(j.dir, checkpointName), data)
	}
}

// loadCheckpoint returns a state of the run in dir, and the offset of the events that it lacks.
func loadCheckpoint(dir string) (*State, int64) {
	data, err := os.ReadFile(filepath.Join(dir, checkpointName))
	saved := checkpoint{State: NewState()}
	if err != nil || json.Unmarshal(data, &saved) != nil || saved.Format != Format || saved.State == nil || saved.Running == nil {
		return NewState(), 0
	}
	// After a power cut the journal may have lost its end.
	if info, err := os.Stat(filepath.Join(dir, fileName)); err != nil || info.Size() < saved.Offset {
		return NewState(), 0
	}
	saved.State.running = saved.Running
	return saved.State, saved.Offset
}
