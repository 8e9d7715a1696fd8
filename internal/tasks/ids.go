package tasks

import (
	"fmt"
	"strings"
	"unicode"
)

// assignIDs checks the ids that were written, and makes up the others.
func (d *draft) assignIDs() {
	taken := make(map[string]int, len(d.entries))
	for _, e := range d.entries {
		first, repeated := taken[e.ID]
		switch {
		case e.ID == "":
		case len(e.ID) > maxIDLength || strings.ContainsFunc(e.ID, func(r rune) bool { return !unicode.IsPrint(r) }):
			d.failf(e.at, "the id %.40q has control characters or more than %d bytes; give the task a plain, short id",
				e.ID, maxIDLength)
		case repeated:
			d.failf(e.at, "the id %q is also used on line %d; give each task its own id", e.ID, d.line(first))
		default:
			taken[e.ID] = e.at
		}
	}
	copies := map[string]int{}
	for i := range d.entries {
		e := &d.entries[i]
		if e.ID != "" {
			continue
		}
		base := madeUpID(e.Task)
		for used := true; used; _, used = taken[e.ID] {
			e.ID = base
			if copies[base]++; copies[base] > 1 {
				e.ID = fmt.Sprintf("%s-%d", base, copies[base])
			}
		}
		taken[e.ID] = e.at
	}
}

// madeUpID returns an id such as "add-login-form-3fa9c1". The hash is there even when the words alone are unique,
// because otherwise a task that is added later could change the id of this one.
func madeUpID(task Task) string {
	const maxSlug = 18
	slug := ""
	for word := range strings.FieldsFuncSeq(strings.ToLower(task.Title), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}) {
		if len(slug)+len(word) > maxSlug {
			break
		}
		slug += word + "-"
	}
	if slug == "" {
		slug = "task-"
	}
	return slug + digest(append([]string{task.Title}, task.Criteria...))[:6]
}

// titleFrom returns the start of a text, as the title of a task that has none.
func titleFrom(text string) string {
	const maxTitle = 160
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	title := []rune(oneLine(first))
	if len(title) > maxTitle {
		return string(title[:maxTitle-1]) + "…"
	}
	return string(title)
}
