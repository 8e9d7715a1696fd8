package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

const logsName = "logs"

// The logs of an iteration.
const (
	PromptLog  = "prompt.md"
	AgentLog   = "agent.log"
	GatesLog   = "gates.log"
	NetworkLog = "network.log"
)

const (
	logHead, logTail         = 2 << 20, 256 << 10
	excerptHead, excerptTail = 4 << 10, 8 << 10
)

// LogsDir is the folder with an iteration's logs. Iteration 0 is what came before the first.
func LogsDir(runDir string, iteration int) string {
	return filepath.Join(runDir, logsName, strconv.Itoa(iteration))
}

// Excerpt keeps the start and the end of what is written to it. It is safe for concurrent use.
type Excerpt struct {
	mu   sync.Mutex
	head []byte
	rest tail
}

func (e *Excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	n := min(len(p), excerptHead-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.rest.add(p[n:], excerptTail)
	return len(p), nil
}

func (e *Excerpt) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(e.head)+e.rest.text(excerptTail), "\uFFFD"))
}

// tail holds the end of a stream.
type tail struct {
	data []byte
	seen int64
}

func (t *tail) add(p []byte, keep int) {
	t.seen += int64(len(p))
	if len(t.data) > 2*keep {
		t.data = append(t.data[:0], t.data[len(t.data)-keep:]...)
	}
	t.data = append(t.data, p[max(0, len(p)-keep):]...)
}

func (t *tail) text(keep int) string {
	if t.seen <= int64(keep) {
		return string(t.data)
	}
	return fmt.Sprintf("\n[... %d bytes left out ...]\n%s", t.seen-int64(keep), t.data[len(t.data)-keep:])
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
	rest    tail
}

// Log returns a log of an iteration. Its file is made at the first write.
func (j *Journal) Log(iteration int, name string) *Log {
	return &Log{journal: j, path: filepath.Join(LogsDir(j.dir, iteration), name)}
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
	l.rest.add(p[n:], logTail)
	return len(p), nil
}

// Close writes the end of the log.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		n, _ := l.file.WriteString(l.rest.text(logTail))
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
