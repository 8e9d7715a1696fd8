package tasks

import (
	"cmp"
	"slices"
	"strings"
)

// readTask adds an item or a heading as one task. The checkboxes under it are its criteria.
func (r *markdownReader) readTask(b *block, in section) {
	id, title, _ := cutID(b.text)
	e := entry{at: b.at,
		Title: titleFrom(cmp.Or(title, b.text))}
	if e.Title == "" {
		r.failf(b.at, "this checkbox has no text; write the task after it, or remove the line")
	}
	if r.written[id]++; r.written[id] == 1 {
		e.ID = id
	}
	delete(r.written, "")
	r.headings.addTask(b, id, title)

	if in.path != "" {
		e.Extra = []Field{{Name: "section", Value: in.path}}
	}
	checklist := checklistOf(b)
	r.readText(b, checklist, &e)
	if title != "" && e.Title != title {
		e.Description = strings.TrimSpace(title + "\n\n" + e.Description)
	}
	r.readFields(b, &e)
	e.Priority = cmp.Or(e.Priority, in.priority)
	r.readState(b, checklist, &e)
	e.hold(in.held)
	e.cancel(in.cancelled)
	r.entries = append(r.entries, e)
	r.used = append(r.used, b.span)
}

// readText sets the criteria and the description. The description holds no checkbox and no status line, because it
// is part of what identifies a task, and so must stay the same when the task's state changes.
func (r *markdownReader) readText(b *block, checklist []*block, e *entry) {
	cuts := []span{b.head}
	for _, item := range checklist {
		cuts = append(cuts, item.head)
		switch {
		case item.text == "":
		case item.box.optional:
			e.Extra = append(e.Extra, Field{Name: "optional", Value: item.text})
		default:
			e.Criteria = append(e.Criteria, item.text)
		}
	}
	if status := r.findField(b, statusLabels); status != nil && stateOf(statusWord(status.value)) != stateUnknown {
		cuts = append(cuts, span{r.lineStart(status.line.start), r.lineEnd(status.line.start)})
		if fold(status.value) != fold(statusWord(status.value)) {
			e.Extra = append(e.Extra, Field{Name: "status", Value: status.value})
		}
	}
	slices.SortFunc(cuts, func(a, b span) int { return a.start - b.start })
	e.Description = r.without(b.span, cuts)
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
	if field := r.findField(b, priorityLabels); field != nil {
		e.Priority = strings.Trim(field.value, "*_`")
	}
	if field := r.findField(b, modelNames); field != nil {
		e.Model = modelOf(field.value)
	}
	if field := r.findField(b, specNames); field != nil && isFileName(strings.Trim(field.value, "`")) {
		e.Spec = strings.Trim(field.value, "`")
	}
	e.Criteria = append(e.Criteria, r.findField(b, criteriaLabels).values()...)
	references := r.findField(b, dependencyLabels).values()
	for _, match := range inlineDependency.FindAllStringSubmatch(b.text, -1) {
		references = append(references, match[1])
	}
	for _, text := range references {
		e.links = append(e.links, referencesIn(text)...)
	}
}
