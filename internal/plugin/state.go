package plugin

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"ralph/internal/journal"
	"ralph/internal/statefile"
	"ralph/internal/textfile"
)

const (
	stateName     = ".claude/ralph-loop.local.md"
	maxStateBytes = 64 << 10
	promise       = "COMPLETE"
	running       = "RUNNING"
	writer        = "ralph"
)

// state is the front matter of the state file. Hooks never pass its text to the model, since a cloned repository could contain a file of
// that name.
type state struct {
	Iteration     int       `yaml:"iteration"`
	MaxIterations int       `yaml:"max_iterations"`
	Promise       string    `yaml:"completion_promise"`
	Mode          string    `yaml:"mode"`
	Started       time.Time `yaml:"started_at"`
	// Status is running, or how the run ended once the conversation has been told.
	Status    string `yaml:"status"`
	Completed int    `yaml:"stories_completed"`
	Total     int    `yaml:"stories_total"`

	// Writer tells this file from that of another plugin which uses the same name.
	Writer  string `yaml:"written_by"`
	Session string `yaml:"session_id"`
	// Told is how many bytes of the log have been passed to the conversation.
	Told int64 `yaml:"log_offset"`
	// Blocks counts the blocks since the last tool call.
	Blocks int `yaml:"blocks"`
}

// following returns s with the progress of a run.
func (s state) following(run *journal.State) state {
	tasks := run.Tasks()
	s.Iteration, s.MaxIterations, s.Completed, s.Total = max(1, run.Iterations), run.Run.MaxIterations, 0, len(tasks)
	s.Mode = run.Run.Mode
	for _, task := range tasks {
		if task.State == journal.Done {
			s.Completed++
		}
	}
	return s
}

func (h Hooks) statePath() string { return filepath.Join(h.Dir, stateName) }

// load reads the state file, and reports whether there is one of ralph's.
func (h Hooks) load() (s state, ours bool) {
	text, err := textfile.Read(h.statePath(), maxStateBytes)
	front, _, _ := strings.Cut(strings.TrimPrefix(text, "---\n"), "\n---\n")
	ours = err == nil && yaml.Unmarshal([]byte(front), &s) == nil && s.Writer == writer
	return s, ours
}

func (h Hooks) save(s state) error {
	front, err := yaml.Marshal(s)
	if err != nil {
		return err
	}
	const body = "ralph is working in its own containers. Keep the user informed, and leave the tasks to it. /cancel-ralph stops it."
	return statefile.Write(h.statePath(), fmt.Appendf(nil, "---\n%s---\n\n%s\n", front, body))
}
