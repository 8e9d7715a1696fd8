// Package logs prints the logs of a run's attempts, for `ralph logs`.
package logs

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/ui"
)

// Parts names an attempt's logs, in the order in which they are printed.
func Parts() []string { return []string{"prompt", "agent", "gates", "network"} }

var files = map[string]string{
	"prompt": journal.PromptLog, "agent": journal.AgentLog, "gates": journal.GatesLog, "network": journal.NetworkLog,
}

// Printer prints the logs of one run, as far as they have been written.
type Printer struct {
	Out io.Writer
	Run *journal.Follower
	// Task is the id of the one task to print, or "" for all.
	Task  string
	Parts []string
	// Attempts counts those that have been found.
	Attempts int

	open []*attempt
	// heading is that of the last lines printed.
	heading string
}

type attempt struct {
	iteration int
	name      string
	// printed is how many bytes of each part have been.
	printed map[string]int64
	end     *journal.Event
}

// Print prints what is new. Unless final is set, a line that is still being written is left for the next call.
func (p *Printer) Print(final bool) error {
	if p.open == nil && p.Task == "" {
		p.open = []*attempt{{name: "The whole branch", printed: map[string]int64{}}} // It never ends.
	}
	if err := p.Run.CatchUp(p.note); err != nil {
		return err
	}
	for _, a := range p.open {
		for _, part := range p.Parts {
			p.printPart(a, part, final || a.end != nil)
		}
		if a.end != nil {
			p.printEnd(a)
		}
	}
	p.open = slices.DeleteFunc(p.open, func(a *attempt) bool { return a.end != nil })
	return nil
}

func (p *Printer) note(e journal.Event) {
	switch {
	case e.Kind == journal.IterationStarted && (p.Task == "" || p.Task == e.Task):
		p.Attempts++
		name := fmt.Sprintf("%s, attempt %d (iteration %d)", ui.Line(e.Task), e.Attempt, e.Iteration)
		p.open = append(p.open, &attempt{iteration: e.Iteration, name: name, printed: map[string]int64{}})
	case e.Kind == journal.IterationFinished:
		for _, a := range slices.Backward(p.open) {
			if a.iteration == e.Iteration {
				a.end = &e
				break
			}
		}
	}
}

func (p *Printer) printPart(a *attempt, part string, whole bool) {
	file, err := os.Open(filepath.Join(journal.LogsDir(p.Run.Dir, a.iteration), files[part]))
	if err != nil {
		return // A log is made at its first write.
	}
	defer file.Close()
	const longest = 64 << 20
	info, err := file.Stat()
	if err != nil {
		return
	}
	text := make([]byte, max(0, min(info.Size()-a.printed[part], longest)))
	n, _ := file.ReadAt(text, a.printed[part])
	text = text[:n]
	if !whole {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	if len(text) == 0 {
		return
	}
	a.printed[part] += int64(len(text))
	if heading := "== " + a.name + ": " + part; heading != p.heading {
		p.heading = heading
		ui.Say(p.Out, heading)
	}
	ui.Quote(p.Out, string(text))
}

func (p *Printer) printEnd(a *attempt) {
	p.heading = fmt.Sprintf("== %s: %s", a.name, a.end.Outcome)
	if a.end.Message != "" {
		p.heading += ": " + ui.Line(ui.Plain(a.end.Message))
	}
	if _, err := os.Stat(journal.LogsDir(p.Run.Dir, a.iteration)); err != nil {
		p.heading += " (no log is kept)"
	}
	ui.Say(p.Out, p.heading)
}
