package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ralph/internal/textfile"
)

// A flag is the member that says whether a task is done. Where the task has none, field is nil.
type flag struct {
	task  object
	field *member
}

var stateNames = slices.Concat(flagNames, statusNames)

func hasState(o object) bool { return len(o.all(stateNames))+len(o.all(stageNames)) > 0 }

// readState sets Done and Blocked. The first of the task's state fields decides, and is the one that marking changes.
// So a later field may lag behind it, but one that is ahead of it is a contradiction.
func (r *jsonReader) readState(o object, e *entry) flag {
	fields := o.all(stateNames)
	if stages := o.all(stageNames); len(fields) == 0 && len(stages) > 0 {
		fields = stages[:1]
	}
	for i, m := range fields {
		said := stateOf(textOf(m.value))
		if m.value.Type == gjson.JSON {
			said = stateUnknown
		}
		m.taken = said != stateUnknown
		switch {
		case i > 0 && m.name == fields[i-1].name:
			r.failf(m.key.Index, "task %q has %q twice; remove one", e.label(), m.key.Str)
		case i == 0 && said == stateUnknown:
			r.failf(m.key.Index, `cannot tell from %s whether task %q is done; use true or false, or a word such as "todo", "done" or "blocked"`,
				m, e.label())
		case i == 0 && said == stateDone:
			e.Done = true
		case said == stateDone && !e.Done:
			r.failf(m.key.Index, "task %q has %s but %s; make them agree", e.label(), fields[0], m)
		case said == stateHeld && !e.Done:
			e.Blocked = fmt.Sprintf("the task file says %s", m)
		}
	}
	for _, m := range o.all(holdNames) {
		m.taken = m.value.IsBool()
		if m.value.Type == gjson.True && !e.Done {
			e.Blocked = fmt.Sprintf("the task file says %s", m)
		}
	}
	if len(fields) == 0 {
		return flag{task: o}
	}
	return flag{field: fields[0]}
}

// String shows the member as the file has it.
func (m *member) String() string { return fmt.Sprintf("%q: %.40s", m.key.Str, oneLine(m.value.Raw)) }

func (e *entry) label() string { return cmp.Or(e.ID, titleFrom(e.Title)) }

// checkUnknownFlags refuses to take a task without a state as open when another of its fields may say otherwise.
// Where other tasks do have a state, the file's way to say "done" is known, and only a plain sign of it counts.
func (r *jsonReader) checkUnknownFlags() {
	tracked := slices.ContainsFunc(r.flags, func(f flag) bool { return f.field != nil })
	for i, f := range r.flags {
		for j := range f.task.members {
			m := &f.task.members[j]
			dated := slices.Contains([]string{"completedat", "doneat", "finishedat", "closedat"}, m.name) && !isEmpty(m.value)
			saysDone := !tracked && m.value.Type != gjson.Number && m.value.Type != gjson.JSON && stateOf(textOf(m.value)) == stateDone
			if !m.taken && (dated || saysDone) {
				r.failf(m.key.Index, `cannot tell whether %s means that task %q is done; add "passes": true or "passes": false to it`,
					m, r.entries[i].label())
			}
		}
	}
}

// prepareMarks works out how to mark each task done in the file's own style.
func (r *jsonReader) prepareMarks() {
	var example *member
	usual := ""
	for i, f := range slices.Backward(r.flags) {
		if f.field == nil {
			continue
		}
		example = f.field
		if r.entries[i].Done && f.field.value.Type == gjson.String {
			usual = f.field.value.Str
		}
	}
	added := `"passes": true`
	if example != nil {
		added = example.key.Raw + ": " + doneValue(example, usual)
	}
	for i, f := range r.flags {
		if f.field != nil {
			value := f.field.value
			r.entries[i].marks = []textfile.Edit{{Start: value.Index, End: value.Index + len(value.Raw), Text: doneValue(f.field, usual)}}
		} else if len(f.task.members) > 0 {
			r.entries[i].marks = []textfile.Edit{r.appendMember(f.task, added)}
		}
	}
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
