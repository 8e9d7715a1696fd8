package tasks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/textfile"
)

// readState sets Done, Blocked, Cancelled and the marks. A task's checkboxes decide, and ralph ticks them all when it is done. So a status
// line may still say "open" for a done task, but "done" for an open task is a contradiction.
func (r *markdownReader) readState(b *block, checklist []*block, e *entry) {
	boxes := slices.DeleteFunc(slices.Clone(checklist), func(item *block) bool { return item.box.optional })
	if b.box != nil {
		boxes = slices.Insert(boxes, 0, b)
	}
	status, said := r.findField(b, statusLabels), stateUnknown
	if status != nil {
		said = stateOf(statusWord(status.value))
	}
	claimed := said == stateDone || (b.box != nil && b.box.state == stateDone) || len(b.doneSigns) > 0
	unticked := slices.DeleteFunc(slices.Clone(boxes), func(item *block) bool { return item.box.state == stateDone })

	switch {
	case claimed && len(unticked) > 0:
		r.failf(unticked[0].box.start, "this checkbox is open, but its task %q is marked as done; tick the box, or reopen the task", e.Title)
	case len(boxes) > 0:
		e.Done = len(unticked) == 0
	case status != nil && said == stateUnknown && !claimed:
		r.failf(status.line.start, `cannot tell from the status %.40q whether task %q is done; use a word such as "todo", "done" or "blocked"`,
			status.value, e.Title)
	case said == stateDone:
		e.Done = true
	default:
		e.Done = claimed
		r.checkHeadingState(b, said)
	}

	switch {
	case e.Done:
		e.marks = r.reopeningEdits(b, boxes, status)
		return
	case len(boxes) > 0:
		e.marks = setBoxes(unticked, "x")
	case status != nil && statusWord(status.value) != "":
		e.marks = r.replaceStatus(status, doneWordFor(statusWord(status.value), ""))
	}
	if len(e.marks) == 0 {
		e.marks = []textfile.Edit{{Start: b.at, End: b.at, Text: "[x] "}}
	}

	readStops(b, unticked, len(boxes), e)
	if status != nil {
		e.stop(said, "the plan gives it the status "+status.value)
	}
}

// readStops holds or cancels an open task for what its checkboxes and title say.
func readStops(b *block, unticked []*block, boxes int, e *entry) {
	isWanted := func(item *block) bool { return item.box.state != stateCancelled }
	allCancelled := len(unticked) == boxes && !slices.ContainsFunc(unticked, isWanted)
	for _, item := range unticked {
		said := item.box.state
		if said == stateCancelled && item != b && !allCancelled {
			// The rest of the task may still be wanted.
			said = stateHeld
		}
		if said != stateOpen {
			e.stop(said, fmt.Sprintf("the plan marks %q with [%s]; change that to [ ] to have it done",
				titleFrom(item.text), item.box.mark))
		}
	}
	_, title, _ := cutID(b.text)
	switch {
	case struckOut.MatchString(plain(b.text)), struckOut.MatchString(title):
		e.cancel("the plan strikes it out")
	case strings.HasPrefix(b.text, "~~"), strings.HasPrefix(title, "~~"):
		e.hold("the plan strikes out the start of its title; remove that part to have it done, or strike out all of it")
	}
	if b.box != nil && b.box.optional {
		e.cancel("the plan marks it as optional; remove the * after its checkbox to have it done")
	}
}

// struckOut matches "~~Add a cache~~", with or without a remark that is set apart, but not "~~Redis~~ Postgres cache".
var struckOut = regexp.MustCompile(`^~~(?:[^~]|~[^~])+~~(?:[\s*_.]*$|\s*[*_]*[(\[:,（：]|\s+[-–—]\s)`)

// checkHeadingState is for a task without checkboxes, whose heading may then be all that says whether it is done.
func (r *markdownReader) checkHeadingState(b *block, said state) {
	const remedy = "start the heading's text with [x] if the task is done, or with [ ] if it is not"
	switch {
	case len(b.doneSigns) > 0 && said != stateUnknown:
		r.failf(b.at, "this heading says that its task is done, but the status line does not; make them agree")
	case said == stateUnknown && len(b.doneSigns) == 0 && endsInDoneWord(b.text):
		r.failf(b.at, "cannot tell whether the last word of %.80q is its state or part of its title; %s", b.text, remedy)
	case len(b.doneSigns) == 1 && b.doneSigns[0].start > b.at && fold(r.text[b.doneSigns[0].start:b.doneSigns[0].end]) == "":
		r.warnf(b.at, "%.80q counts as done, only because of the tick beside its title; %s", b.text, remedy)
	}
}

// reopeningEdits takes back everything that says that a task is done, since any of it would contradict the rest.
func (r *markdownReader) reopeningEdits(b *block, boxes []*block, status *planField) []textfile.Edit {
	edits := setBoxes(boxes, " ")
	if status != nil && stateOf(statusWord(status.value)) == stateDone {
		edits = append(edits, r.replaceStatus(status, openWordFor(statusWord(status.value), r.usualOpen))...)
	}
	if len(edits) == 0 {
		// With no sign of a state left, the heading could be taken for a section.
		edits = []textfile.Edit{{Start: b.at, End: b.at, Text: "[ ] "}}
	}
	for _, sign := range b.doneSigns {
		edits = append(edits, textfile.Edit{Start: sign.start, End: sign.end})
	}
	return edits
}

func setBoxes(items []*block, mark string) []textfile.Edit {
	var edits []textfile.Edit
	for _, item := range items {
		edits = append(edits, textfile.Edit{Start: item.box.start, End: item.box.end, Text: mark})
	}
	return edits
}

// replaceStatus returns the edit that changes the word of a status line.
func (r *markdownReader) replaceStatus(status *planField, word string) []textfile.Edit {
	old, line := statusWord(status.value), r.text[status.line.start:status.line.end]
	value := strings.IndexAny(line, ":：")
	at := strings.Index(line[max(0, value):], old)
	if value < 0 || at < 0 {
		r.failf(status.line.start, `ralph cannot change this status; write it on one line, as "Status: todo"`)
		return nil
	}
	start := status.line.start + value + at
	return []textfile.Edit{{Start: start, End: start + len(old), Text: word}}
}

// unstartedWord returns the first status in or under b that says that a task is not started.
func (r *markdownReader) unstartedWord(b *block) string {
	if status := r.findField(b, statusLabels); status != nil && saysUnstarted(statusWord(status.value)) {
		return statusWord(status.value)
	}
	for _, child := range b.children {
		if word := r.unstartedWord(child); word != "" {
			return word
		}
	}
	return ""
}

// statusWord returns the "In progress" of "`In progress` (since Monday)".
func statusWord(value string) string {
	for _, separator := range []string{"(", ",", "（", "，", "|", " - ", " — ", " – "} {
		value, _, _ = strings.Cut(value, separator)
	}
	return strings.Trim(value, "*_`.。 ")
}
