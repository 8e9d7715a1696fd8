package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/textfile"
)

// readTask adds an item or a heading as one task. The checkboxes under it are its criteria.
func (r *markdownReader) readTask(b *block, in section) {
	id, title, _ := cutID(b.text)
	e := entry{at: b.at}
	e.Title = titleFrom(cmp.Or(title, b.text))
	if e.Title == "" {
		r.failf(b.at, "this checkbox has no text; write the task after it, or remove the line")
	}
	if r.written[id]++; r.written[id] == 1 {
		e.ID = id
	}
	delete(r.written, "")

	checklist := checklistOf(b)
	cuts := []span{b.head}
	if title != "" && e.Title != title {
		cuts = nil
	}
	for _, item := range checklist {
		if item.box.optional {
			continue
		}
		cuts = append(cuts, item.head)
		if item.text != "" {
			e.Criteria = append(e.Criteria, item.text)
		}
	}
	e.Description = r.without(b.span, cuts)
	if in.path != "" {
		e.Extra = []Field{{Name: "section", Value: in.path}}
	}
	r.readFields(b, &e)
	e.Priority = cmp.Or(e.Priority, in.priority)
	r.readState(b, checklist, &e)
	if !e.Done {
		e.Blocked = cmp.Or(e.Blocked, in.blocked)
	}
	r.entries = append(r.entries, e)
	r.used = append(r.used, b.span)
}

// checklistOf returns the blocks under b that have a checkbox, in order.
func checklistOf(b *block) []*block {
	var found []*block
	for _, child := range b.children {
		if child.box != nil {
			found = append(found, child)
		}
		found = append(found, checklistOf(child)...)
	}
	return found
}

// A planField is a line such as "Priority: high" directly under a task.
type planField struct {
	line  span
	value string
	// items are the texts of the list under a field that is itself an item.
	items []*block
}

func (r *markdownReader) findField(b *block, names []string) *planField {
	for _, line := range b.lines {
		if name, value := fieldOf(r.text[line.start:line.end]); slices.Contains(names, name) {
			return &planField{line: line, value: value, items: r.listAfter(b, line.end)}
		}
	}
	for _, child := range b.children {
		if name, value := fieldOf(child.text); child.box == nil && slices.Contains(names, name) {
			return &planField{line: span{child.at, r.lineEnd(child.at)}, value: value, items: child.children}
		}
	}
	return nil
}

// listAfter returns the items of b that follow an offset with nothing else in between.
func (r *markdownReader) listAfter(b *block, at int) []*block {
	var items []*block
	for _, child := range b.children {
		if child.start < at {
			continue
		}
		if child.level > 0 || strings.TrimSpace(r.text[at:child.start]) != "" {
			break
		}
		items, at = append(items, child), child.end
	}
	return items
}

// values returns what the field says on its line, or else in the plain list under it.
func (f *planField) values() []string {
	if f == nil {
		return nil
	}
	if f.value != "" {
		return []string{f.value}
	}
	var values []string
	for _, item := range f.items {
		if item.box == nil && item.text != "" {
			values = append(values, item.text)
		}
	}
	return values
}

func (r *markdownReader) readFields(b *block, e *entry) {
	if field := r.findField(b, priorityNames); field != nil {
		e.Priority = strings.Trim(field.value, "*_`")
	}
	if field := r.findField(b, specNames); field != nil && isFileName(strings.Trim(field.value, "`")) {
		e.Spec = strings.Trim(field.value, "`")
	}
	e.Criteria = append(e.Criteria, r.findField(b, criteriaLabels).values()...)
	references := r.findField(b, dependencyNames).values()
	for _, match := range inlineDependency.FindAllStringSubmatch(b.text, -1) {
		references = append(references, match[1])
	}
	for _, text := range references {
		e.links = append(e.links, referencesIn(text)...)
	}
}

// readState sets Done, Blocked and the marks. Where a task has checkboxes they decide, and marking ticks them all. So
// a status line may lag behind them, but one that is ahead of them is a contradiction.
func (r *markdownReader) readState(b *block, checklist []*block, e *entry) {
	boxes := slices.DeleteFunc(slices.Clone(checklist), func(item *block) bool { return item.box.optional })
	if b.box != nil {
		boxes = slices.Insert(boxes, 0, b)
	}
	status, said := r.findField(b, statusNames), stateUnknown
	if status != nil {
		said = stateOf(statusWord(status.value))
	}
	claimed := said == stateDone || (b.box != nil && b.box.state == stateDone) || (b.box == nil && saysDone(b.text))

	for _, item := range boxes {
		if item.box.state == stateDone {
			continue
		}
		e.marks = append(e.marks, textfile.Edit{Start: item.box.start, End: item.box.end, Text: "x"})
		if claimed {
			r.failf(item.box.start, "this checkbox is open, but its task %q is marked as done; tick the box, or reopen the task", e.Title)
		}
		if item.box.state == stateHeld {
			e.Blocked = fmt.Sprintf("the plan marks %q with [%s]; change that to [ ] to have it done", titleFrom(item.text), item.box.mark)
		}
	}
	switch {
	case len(boxes) > 0:
		e.Done = len(e.marks) == 0
	case claimed:
		e.Done = true
	case status != nil && said == stateUnknown:
		r.failf(status.line.start, `cannot tell from the status %.40q whether task %q is done; use a word such as "todo", "done" or "blocked"`,
			status.value, e.Title)
	default:
		e.marks = []textfile.Edit{r.markWithoutBox(b, status)}
	}

	switch {
	case e.Done:
	case said == stateHeld:
		e.Blocked = "the plan gives it the status " + status.value
	case strings.HasPrefix(b.text, "~~"):
		e.Blocked = "the plan strikes it out"
	case b.box != nil && b.box.optional:
		e.Blocked = "the plan marks it as optional; remove the * after its checkbox to have it done"
	}
}

// markWithoutBox returns the edit that changes a heading's status word, or else gives the heading a ticked box.
func (r *markdownReader) markWithoutBox(b *block, status *planField) textfile.Edit {
	if status != nil {
		word := statusWord(status.value)
		if at := strings.LastIndex(r.text[status.line.start:status.line.end], status.value); at >= 0 && word != "" {
			start := status.line.start + at + strings.Index(status.value, word)
			return textfile.Edit{Start: start, End: start + len(word), Text: doneWordFor(word, "")}
		}
	}
	return textfile.Edit{Start: b.at, End: b.at, Text: "[x] "}
}

// statusWord returns the "In progress" of "`In progress` (since Monday)".
func statusWord(value string) string {
	for _, separator := range []string{"(", ",", "|", " - ", " — ", " – "} {
		value, _, _ = strings.Cut(value, separator)
	}
	return strings.Trim(value, "*_`. ")
}
