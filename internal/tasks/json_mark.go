package tasks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ralph/internal/textfile"
)

// prepareMarks works out how to mark each open task done, and each done task open, in the file's own style.
func (r *jsonReader) prepareMarks() {
	var example *member
	usualDone, usualOpen := "", map[string]string{}
	for i, f := range slices.Backward(r.flags) {
		if f.field == nil {
			continue
		}
		example = f.field
		if r.entries[i].Done && f.field.value.Type == gjson.String {
			usualDone = f.field.value.Str
		}
		for _, m := range append(slices.Clip(f.others), f.field) {
			if saysUnstarted(m.value.Str) {
				usualOpen[m.name] = m.value.Str
			}
		}
	}
	added := `"passes": true`
	if example != nil {
		added = example.key.Raw + ": " + doneValue(example, usualDone)
	}
	for i, f := range r.flags {
		switch e := &r.entries[i]; {
		case e.Done:
			// A later field that still said "done" would contradict the first.
			for _, m := range append(slices.Clip(f.others), f.field) {
				if m.state() == stateDone {
					e.marks = append(e.marks, replaceValue(m, openValue(m, usualOpen[m.name])))
				}
			}
		case f.field != nil:
			e.marks = []textfile.Edit{replaceValue(f.field, doneValue(f.field, usualDone))}
		case len(f.task.members) > 0:
			e.marks = []textfile.Edit{r.appendMember(f.task, added)}
		}
	}
}

func replaceValue(m *member, text string) textfile.Edit {
	return textfile.Edit{Start: m.value.Index, End: m.value.Index + len(m.value.Raw), Text: text}
}

// doneValue returns the JSON that says "done" in a field like m.
func doneValue(m *member, usual string) string {
	switch {
	case m.value.Type == gjson.Number:
		return "1"
	case m.value.Type == gjson.String, m.value.Type == gjson.Null && slices.Contains(statusNames, m.name):
		if word := doneWordFor(m.value.Str, usual); strconv.CanBackquote(word) {
			return strconv.Quote(word)
		}
		return `"done"`
	}
	return "true"
}

// openValue returns the JSON that says "open" in place of m's "done".
func openValue(m *member, usual string) string {
	switch m.value.Type {
	case gjson.Number:
		return "0"
	case gjson.String:
		if word := openWordFor(m.value.Str, usual); strconv.CanBackquote(word) {
			return strconv.Quote(word)
		}
		return `"pending"`
	}
	return "false"
}

// appendMember returns the edit that adds a member to o, laid out like the one before it.
func (r *jsonReader) appendMember(o object, text string) textfile.Edit {
	last := o.members[len(o.members)-1]
	before := r.text[:last.key.Index]
	space := before[len(strings.TrimRight(before, " \t\n")):]
	if start := strings.LastIndexByte(space, '\n'); start >= 0 {
		space = space[start:]
	}
	end := last.value.Index + len(last.value.Raw)
	return textfile.Edit{Start: end, End: end, Text: "," + space + text}
}
