package tasks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// A flag is the member that says whether a task is done. Where the task has none, field is nil.
type flag struct {
	task  object
	field *member
	// others are the task's further state fields, such as a "status" beside "passes".
	others []*member
}

var stateNames = slices.Concat(flagNames, statusNames)

func hasState(o object) bool { return len(o.all(stateNames))+len(o.all(stageNames)) > 0 }

// readState sets Done, Blocked and Cancelled. The task's first state field decides, and is the one that ralph updates. So a later field may
// still say "open" for a done task, but "done" for an open task is a contradiction.
func (r *jsonReader) readState(o object, e *entry) flag {
	fields := o.all(stateNames)
	if stages := o.all(stageNames); len(fields) == 0 && len(stages) > 0 {
		fields = stages[:1]
	}
	for i, m := range fields {
		said := m.state()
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
		case said == stateHeld, said == stateCancelled:
			e.stop(said, "the task file says "+m.String())
		}
	}
	for _, m := range o.all(holdNames) {
		m.taken = m.value.IsBool()
		if m.value.Type == gjson.True {
			e.stop(stateOf(m.name), "the task file says "+m.String())
		}
	}
	if len(fields) == 0 {
		return flag{task: o}
	}
	return flag{field: fields[0], others: fields[1:]}
}

// groupCancellation says why nobody wants the tasks of a group any more, and is empty if somebody does.
func groupCancellation(group object) string {
	for _, m := range group.all(slices.Concat(stateNames, holdNames)) {
		if m.state() == stateCancelled || (m.value.Type == gjson.True && stateOf(m.name) == stateCancelled) {
			return fmt.Sprintf("the task file says %s of its group", m)
		}
	}
	return ""
}

func (m *member) state() state {
	if m.value.Type == gjson.JSON {
		return stateUnknown
	}
	return stateOf(textOf(m.value))
}

// String shows the member as the file has it.
func (m *member) String() string { return fmt.Sprintf("%q: %.40s", m.key.Str, oneLine(m.value.Raw)) }

func (e *entry) label() string { return cmp.Or(e.ID, titleFrom(e.Title)) }

// checkUnknownFlags refuses a task without a state field if one of its unknown fields may mean "done". If other tasks have a state field,
// the file's convention is known, and only an unmistakable sign counts.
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
