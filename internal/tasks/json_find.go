package tasks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxListDepth is how many objects deep the reader looks for tasks.
const maxListDepth = 6

// A scope is what the groups around a task give to it.
type scope struct {
	depth int
	// name is the folded name of the list that is being read.
	name   string
	partOf []Field
	links  []link
	// cancelled says why nobody wants the tasks any more, if so.
	cancelled string
}

// findTasks returns the members of o that hold tasks. That is the list with the best-known name if there is one, or else every member that
// contains something with a state or with the name of a task list.
func (r *jsonReader) findTasks(o object, depth int) []*member {
	for _, names := range listNames {
		lists := slices.DeleteFunc(o.all(names), func(m *member) bool { return !holdsObjects(m.value) })
		if len(lists) > 1 && slices.ContainsFunc(lists, isTracked) {
			lists = slices.DeleteFunc(lists, func(m *member) bool { return !isTracked(m) })
		}
		if len(lists) > 0 {
			r.checkOtherLists(o, lists, depth)
			return lists[:1]
		}
	}
	var holders []*member
	for i := range o.members {
		if m := &o.members[i]; leadsToTasks(m.value, depth) {
			holders = append(holders, m)
		}
	}
	return holders
}

// checkOtherLists refuses a file in which choosing lists[0] would leave out open tasks, and warns where it might.
func (r *jsonReader) checkOtherLists(o object, lists []*member, depth int) {
	for i := range o.members {
		m := &o.members[i]
		aside := slices.Contains(groupNames, m.name) || slices.Contains(criteriaNames, m.name)
		switch {
		case m == lists[0]:
		case slices.Contains(lists, m), !aside && hasOpenFlag(m.value), hidesOpenTasks(m.value, depth):
			r.failf(m.key.Index, "both %q and %q look like the list of tasks; merge them, or remove one",
				lists[0].key.Str, m.key.Str)
		case !aside && m.value.IsArray() && isTracked(m):
			r.warnf(m.key.Index, "%q reaches the prompt, but only %q is run; move any tasks there", m.key.Str, lists[0].key.Str)
		}
	}
}

func (r *jsonReader) readHolders(holders []*member, outer scope) {
	for _, m := range holders {
		inner := outer
		inner.name = m.name
		if len(holders) > 1 {
			inner.partOf = append(slices.Clip(outer.partOf), Field{Name: "part of", Value: m.key.Str})
		}
		if isWrapper(m) {
			r.readGroupOrTask(newObject(m.value), "", inner)
		} else {
			r.readList(m.value, inner)
		}
	}
}

// readList reads an array, or an object whose keys are ids or the names of groups.
func (r *jsonReader) readList(list gjson.Result, in scope) {
	list.ForEach(func(key, value gjson.Result) bool {
		switch {
		case value.IsObject():
			r.readGroupOrTask(newObject(value), key.Str, in)
		case value.IsArray() && in.depth < maxListDepth:
			inner := in
			inner.depth++
			if key.Str != "" {
				inner.partOf = append(slices.Clip(in.partOf), Field{Name: "part of", Value: key.Str})
			}
			r.readList(value, inner)
		default:
			r.failf(value.Index, `a task must be an object, such as {"title": "...", "passes": false}; found %.40s`,
				oneLine(value.Raw))
		}
		return !r.full()
	})
}

// readGroupOrTask reads o as a group, such as a phase, if it has tasks in it and no state of its own. In a list of
// groups a state of its own is only a summary.
func (r *jsonReader) readGroupOrTask(o object, key string, in scope) {
	var holders []*member
	amongGroups := slices.Contains(groupNames, in.name)
	if in.depth < maxListDepth && (amongGroups || !hasState(o)) {
		for i := range o.members {
			if m := &o.members[i]; holdsGroupTasks(m, in.depth) {
				m.taken = true
				holders = append(holders, m)
			}
		}
	}
	if len(holders) == 0 {
		emptyGroup := amongGroups && slices.ContainsFunc(o.all(listNames[0]), func(m *member) bool { return isEmpty(m.value) })
		if !emptyGroup {
			r.readTask(o, key, in)
		}
		return
	}
	r.readGroup(o, cmp.Or(o.text(idNames), key), holders, in)
}

// readGroup gives the group's text and dependencies to the tasks in it.
func (r *jsonReader) readGroup(o object, id string, holders []*member, in scope) {
	inner := scope{depth: in.depth + 1, partOf: in.partOf, links: in.links, cancelled: cmp.Or(in.cancelled, groupCancellation(o))}
	for _, l := range takeLinks(o) {
		l.loose = true
		inner.links = append(slices.Clip(inner.links), l)
	}
	if about := strings.TrimSpace(id + " " + o.sentence()); about != "" {
		inner.partOf = append(slices.Clip(in.partOf), Field{Name: "part of", Value: about})
	}
	first := len(r.entries)
	r.readHolders(holders, inner)
	for i := first; i < len(r.entries) && id != ""; i++ {
		r.groups[id] = append(r.groups[id], i)
	}
}
