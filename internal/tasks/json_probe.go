package tasks

import (
	"slices"

	"github.com/tidwall/gjson"
)

// holdsGroupTasks reports whether a member makes its object a group. Criteria, steps and untracked subtasks do not.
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

func hidesOpenTasks(value gjson.Result, depth int) bool {
	return value.Type == gjson.JSON && depth < maxListDepth && anyChild(value, func(key, child gjson.Result) bool {
		return (namesTasks(fold(key.Str)) && hasOpenFlag(child)) || hidesOpenTasks(child, depth+1)
	})
}

func anyChild(value gjson.Result, test func(key, child gjson.Result) bool) (found bool) {
	value.ForEach(func(key, child gjson.Result) bool {
		found = test(key, child)
		return !found
	})
	return found
}
