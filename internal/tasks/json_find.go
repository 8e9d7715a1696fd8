package tasks

import (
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
}

// findTasks returns the members of o that hold tasks: its one best-named list, or else every member under which there
// is something that has a state or is named as a list of tasks.
func (r *jsonReader) findTasks(o object, depth int) []*member {
	for _, names := range listNames {
		lists := slices.DeleteFunc(o.all(names), func(m *member) bool { return !holdsObjects(m.value) })
		if len(lists) > 1 && slices.ContainsFunc(lists, isTracked) {
			lists = slices.DeleteFunc(lists, func(m *member) bool { return !isTracked(m) })
		}
		if len(lists) > 0 {
			r.checkRivals(o, lists)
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

// checkRivals refuses a file in which choosing lists[0] could leave out open tasks.
func (r *jsonReader) checkRivals(o object, lists []*member) {
	for i := range o.members {
		m := &o.members[i]
		aside := slices.Contains(groupNames, m.name) || slices.Contains(criteriaNames, m.name)
		if m != lists[0] && (slices.Contains(lists, m) || (!aside && hasOpenFlag(m.value))) {
			r.failf(m.key.Index, "both %q and %q look like the list of tasks; merge them, or remove one",
				lists[0].key.Str, m.key.Str)
			return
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
	if in.depth < maxListDepth && (slices.Contains(groupNames, in.name) || !hasState(o)) {
		for i := range o.members {
			if m := &o.members[i]; holdsGroupTasks(m, in.depth) {
				m.taken = true
				holders = append(holders, m)
			}
		}
	}
	if len(holders) == 0 {
		if emptied := o.all(listNames[0]); len(emptied) == 0 || !isEmpty(emptied[0].value) || !slices.Contains(groupNames, in.name) {
			r.readTask(o, key, in)
		}
		return
	}
	id := o.text(idNames)
	if id == "" {
		id = key
	}
	inner := scope{depth: in.depth + 1, partOf: in.partOf, links: in.links}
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

func holdsGroupTasks(m *member, depth int) bool {
	if slices.Contains(criteriaNames, m.name) || !holdsObjects(m.value) {
		return false
	}
	return namesTasks(m.name) || (m.name == "subtasks" && isTracked(m)) ||
		(slices.Contains(groupNames, m.name) && leadsToTasks(m.value, depth))
}

// namesTasks reports whether a name is enough to make a list one of tasks, wherever it is.
func namesTasks(name string) bool {
	return slices.Contains(listNames[0], name) || slices.Contains(listNames[1], name)
}

func isListName(name string) bool {
	return slices.ContainsFunc(listNames, func(names []string) bool { return slices.Contains(names, name) })
}

// isWrapper reports whether m is an object around a list, and not a list itself.
func isWrapper(m *member) bool { return m.value.IsObject() && !isListName(m.name) }

// leadsToTasks reports whether there are tasks in or below a value whose own name does not say so.
func leadsToTasks(value gjson.Result, depth int) bool {
	if value.Type != gjson.JSON || depth >= maxListDepth {
		return false
	}
	return anyChild(value, func(key, child gjson.Result) bool {
		return (value.IsArray() && child.IsObject() && hasState(newObject(child))) ||
			(namesTasks(fold(key.Str)) && holdsObjects(child)) || leadsToTasks(child, depth+1)
	})
}

// holdsObjects reports whether list is an array with an object in it, or an object of nothing but objects and such
// arrays.
func holdsObjects(list gjson.Result) bool {
	if list.IsArray() {
		return anyChild(list, func(_, child gjson.Result) bool { return child.IsObject() })
	}
	return list.IsObject() && !isEmpty(list) && !anyChild(list, func(_, child gjson.Result) bool {
		return !child.IsObject() && (!child.IsArray() || (!isEmpty(child) && !holdsObjects(child)))
	})
}

func isTracked(m *member) bool {
	return anyChild(m.value, func(_, child gjson.Result) bool { return child.IsObject() && hasState(newObject(child)) })
}

func hasOpenFlag(list gjson.Result) bool {
	return list.IsArray() && anyChild(list, func(_, child gjson.Result) bool {
		return child.IsObject() &&
			slices.ContainsFunc(newObject(child).all(flagNames), func(m *member) bool { return m.value.Type == gjson.False })
	})
}

func anyChild(value gjson.Result, test func(key, child gjson.Result) bool) (found bool) {
	value.ForEach(func(key, child gjson.Result) bool {
		found = test(key, child)
		return !found
	})
	return found
}
