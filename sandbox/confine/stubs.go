package confine

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// stubScript uses only what is built into the shell. Its record lies beside its folder.
const stubScript = `#!/bin/sh
name=${0##*/}
printf 'ralph: %s is refused at this safety level; the user can add it to safety.allow_commands\n' "$name" >&2
record=${0%/*}/../denied
[ -p "$record" ] || printf '%s\n' "$name" 2>/dev/null >>"$record"
exit 126
`

// stubs stand in for refused names, so that a refusal is explained and recorded.
type stubs struct {
	dir, record string
	names       map[string]bool
}

func writeStubs(scratch string, names map[string]bool) (stubs, error) {
	s := stubs{dir: filepath.Join(scratch, "refused"), record: filepath.Join(scratch, "denied"), names: names}
	script := filepath.Join(scratch, "stub")
	// A child that another thread forks now would keep the script open for
	// writing, and running it would then fail as "text file busy".
	syscall.ForkLock.RLock()
	err := os.WriteFile(script, []byte(stubScript), 0o555)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return stubs{}, err
	}
	if err := os.Mkdir(s.dir, 0o755); err != nil {
		return stubs{}, err
	}
	for name := range names {
		if err := os.Link(script, filepath.Join(s.dir, name)); err != nil {
			return stubs{}, err
		}
	}
	return s, nil
}

// collect reads and empties the record of refused calls. The child can tamper with that file, so only names that have a stub count.
func (s stubs) collect() (denied []string) {
	defer os.RemoveAll(s.record)
	file, err := os.OpenFile(s.record, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	const maxRecord, maxNames = 64 << 10, 32
	record, _ := io.ReadAll(io.LimitReader(file, maxRecord))
	for name := range strings.SplitSeq(string(record), "\n") {
		if s.names[name] && !slices.Contains(denied, name) && len(denied) < maxNames {
			denied = append(denied, name)
		}
	}
	return denied
}
