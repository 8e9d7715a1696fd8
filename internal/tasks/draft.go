package tasks

import (
	"fmt"
	"strings"

	"ralph/internal/textfile"
)

// maxRemarks caps the faults and the warnings of one list, so that each stays readable.
const maxRemarks = 50

// A draft is a task list as a reader found it. Its finish method does what all formats share: it supplies ids,
// resolves dependencies, ranks and validates.
type draft struct {
	List
	// origin and text serve messages. Text is empty where the source has no lines.
	origin, text string
	entries      []entry
	// groups maps the id of a phase or epic to the entries in it, for dependencies that name it.
	groups map[string][]int
	// ordered is set for formats that people write from first task to last.
	ordered bool
	faults  []error
}

// An entry is a task whose id may be missing and whose DependsOn is not yet filled in.
type entry struct {
	Task
	// at is the offset of the task in the draft's text.
	at    int
	links []link
	// marks are the edits that make the task done or, if it is done, open.
	marks []textfile.Edit
}

// hold blocks an open task for the given reason, unless that is empty. The first reason given is kept.
func (e *entry) hold(reason string) {
	if !e.Done && e.Blocked == "" {
		e.Blocked = reason
	}
}

// cancel blocks a task for good. Its reason replaces that of a hold.
func (e *entry) cancel(reason string) {
	if !e.Done && !e.Cancelled && reason != "" {
		e.Blocked, e.Cancelled = reason, true
	}
}

// stop holds or cancels the task, if that is what the state says.
func (e *entry) stop(said state, reason string) {
	switch said {
	case stateHeld:
		e.hold(reason)
	case stateCancelled:
		e.cancel(reason)
	case stateUnknown, stateOpen, stateDone:
	}
}

// A link is a dependency as written.
type link struct {
	target string
	// loose is set if the text may not name a task at all, so that finding none is not an error.
	loose bool
	// reverse is set where the target waits for the task that names it.
	reverse bool
}

func (l link) verb() string {
	if l.reverse {
		return "blocks"
	}
	return "depends on"
}

func newDraft(name string, data []byte) (*draft, error) {
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes; split it", name, MaxFileSize)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s is empty; write tasks into it, or make a list with `ralph plan PRD.md`", name)
	}
	return &draft{data: data, origin: name, text: text}, nil
}

func (d *draft) line(at int) int {
	return 1 + strings.Count(d.text[:min(at, len(d.text))], "\n")
}

func (d *draft) place(at int) string {
	if d.text == "" {
		return d.origin
	}
	return fmt.Sprintf("%s:%d", d.origin, d.line(at))
}

// failf records a fault. Readers carry on after one, so that a plan's author can be told of all of them.
func (d *draft) failf(at int, format string, args ...any) {
	if len(d.faults) < maxRemarks {
		d.faults = append(d.faults, fmt.Errorf("%s: %s", d.place(at), fmt.Sprintf(format, args...)))
	}
}

func (d *draft) warnf(at int, format string, args ...any) {
	if len(d.Warnings) < maxRemarks {
		d.Warnings = append(d.Warnings, d.place(at)+": "+fmt.Sprintf(format, args...))
	}
}

// full reports whether the draft is over the limit on tasks, after which reading on would only cost memory.
func (d *draft) full() bool { return len(d.entries) > MaxTasks }

// finish returns the list, or its first fault.
func (d *draft) finish() (*List, error) {
	if d.full() {
		d.failf(d.entries[MaxTasks].at, "there are more than %d tasks; split the list", MaxTasks)
		return nil, d.faults[0]
	}
	d.assignIDs()
	d.resolveLinks()
	d.checkCycles()
	d.rank()
	if len(d.faults) > 0 {
		return nil, d.faults[0]
	}
	list := d.List
	list.Tasks, list.Keys = make([]Task, len(d.entries)), make([]string, len(d.entries))
	list.marks = make(map[string][]textfile.Edit, len(d.entries))
	for i, e := range d.entries {
		list.Tasks[i], list.Keys[i] = e.Task, e.Key()
		list.marks[e.ID] = e.marks
	}
	return &list, nil
}
