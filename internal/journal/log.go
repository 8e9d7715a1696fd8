package journal

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"ralph/internal/bounded"
)

const logsName = "logs"

// The logs of an iteration.
const (
	PromptLog  = "prompt.md"
	AgentLog   = "agent.log"
	GatesLog   = "gates.log"
	NetworkLog = "network.log"
)

const logHead, logTail = 2 << 20, 256 << 10

// LogsDir is the folder with an iteration's logs. Iteration 0 is what came before the first.
func LogsDir(runDir string, iteration int) string {
	return filepath.Join(runDir, logsName, strconv.Itoa(iteration))
}

// Log is one log of an iteration. It keeps the first 2 MiB as they come, and
// adds the last 256 KiB when it is closed. Losing a log never stops a run, so
// writing does not fail. It is safe for concurrent use.
type Log struct {
	journal *Journal
	path    string

	mu      sync.Mutex
	file    *os.File
	written int
	rest    bounded.Tail
}

// Log returns a log of an iteration. Its file is made at the first write.
func (j *Journal) Log(iteration int, name string) *Log {
	return &Log{journal: j, path: filepath.Join(LogsDir(j.dir, iteration), name), rest: bounded.Tail{Limit: logTail}}
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.journal.dir == "" || len(p) == 0 {
		return len(p), nil
	}
	if l.written == 0 {
		_ = os.MkdirAll(filepath.Dir(l.path), 0o700)
		l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	n := min(len(p), logHead-l.written)
	if l.written += n; n > 0 {
		_, _ = l.file.Write(p[:n])
	}
	_, _ = l.rest.Write(p[n:])
	return len(p), nil
}

// Close writes the end of the log.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		n, _ := l.file.WriteString(l.rest.Marked())
		_ = l.file.Close()
		l.journal.logged(int64(l.written + n))
	}
}

// logged counts a closed log, and makes room by removing the logs of the run's oldest iterations.
func (j *Journal) logged(size int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.logBytes += size; j.logBytes > keptBytes && j.oldestLog < j.state.Iterations; j.oldestLog++ {
		dir := LogsDir(j.dir, j.oldestLog)
		j.logBytes -= sizeOf(dir)
		_ = os.RemoveAll(dir)
	}
}
