// Package live keeps a panel with the state of a run below the run's ordinary
// lines on a terminal, and takes keys. It knows only the run's folder, so it is
// the same in the run's own process and in `ralph watch`.
//
// Between frames the cursor rests on an empty line above the panel. So other output appears in the right place, and resizing the window
// needs no special handling.
package live

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ralph/internal/journal"
)

// Frame is how often a run is looked at.
const Frame = 200 * time.Millisecond

const (
	eraseBelow = "\r\x1b[J"
	// A character that is wider than expected must not start a new line.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// Options say what a view shows.
type Options struct {
	// Dir is the run's folder.
	Dir string
	// Request passes on what the keys ask for.
	Request func(journal.Event) error
	// Leave, if set, is called for the key q.
	Leave func()
}

// View is the panel. What is written to it appears above the panel. It is safe for concurrent use.
type View struct {
	options Options
	colour  bool

	mu       sync.Mutex
	terminal terminal
	run      *journal.Follower
	activity activity
	keys     keys
	// shown is the panel that is on the screen, and problem why the last request failed.
	shown, problem string
	closed         bool
}

// Open shows the panel until ctx ends, the run ends or Close is called. Check Wanted first.
func Open(ctx context.Context, options Options) *View {
	v := &View{
		options: options, colour: os.Getenv("NO_COLOR") == "",
		run: journal.Follow(options.Dir), activity: activity{workers: map[int]*worker{}}, keys: keys{canLeave: options.Leave != nil},
	}
	// Restore the terminal at the first signal, because a second one ends the process at once.
	context.AfterFunc(ctx, v.Close)
	go func() {
		for {
			switch listening, open := v.update(); {
			case !open:
				return
			case listening:
				v.terminal.awaitKey(Frame)
			default:
				time.Sleep(Frame)
			}
		}
	}()
	return v
}

// Close removes the panel, and gives the terminal back. Writes then go straight through.
func (v *View) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.closed {
		v.closed = true
		v.draw("", "")
		v.terminal.restore()
	}
}

// Write prints whole lines.
func (v *View) Write(lines []byte) (int, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.draw(string(lines), v.shown)
	return len(lines), nil
}

// update takes in keys and events, and draws a frame.
func (v *View) update() (listening, open bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return false, false
	}
	if listening = v.terminal.listen(); listening {
		v.press(v.terminal.read())
	}
	_ = v.run.CatchUp(v.activity.apply) // The run itself reports a journal that fails.
	_, height := v.terminal.size()
	v.activity.readActions(v.options.Dir, height)
	if frame := v.frame(listening); frame != v.shown {
		v.draw("", frame)
	}
	return listening, true
}

func (v *View) press(input []byte) {
	if len(input) == 0 {
		return
	}
	requests, leave := v.keys.press(input)
	v.problem = ""
	for _, request := range requests {
		if err := v.options.Request(request); err != nil {
			v.problem = err.Error()
		}
	}
	if leave {
		v.options.Leave()
	}
}

// frame returns what draws the panel, and takes the cursor back above it.
func (v *View) frame(listening bool) string {
	if v.run.State.State != journal.Running {
		return ""
	}
	columns, height := v.terminal.size()
	footer := v.keys.footer(columns)
	if v.problem != "" {
		footer = row{{red, v.problem}}
	} else if !listening {
		footer = row{{faint, "From another terminal: ralph pause, ralph resume, ralph steer"}}
	}
	rows := panel{v.run.State, &v.activity, time.Now(), columns, height - 2}.rows(footer)
	var frame strings.Builder
	for _, r := range rows {
		frame.WriteString("\n" + r.render(columns, v.colour))
	}
	return fmt.Sprintf("%s%s%s\r\x1b[%dA", wrapOff, &frame, wrapOn, len(rows))
}

// draw replaces the panel with lines and a new frame, in one write. A background process prints only the lines.
func (v *View) draw(lines, frame string) {
	if !inForeground(unix.Stdout) {
		v.shown, frame = "", ""
	}
	if v.shown != "" {
		lines = eraseBelow + lines
	}
	v.shown = frame
	_, _ = os.Stdout.WriteString(lines + frame) // A closed output is no reason to stop a run.
}
