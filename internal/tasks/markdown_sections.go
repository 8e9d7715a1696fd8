package tasks

import (
	"slices"
)

// headings records how a plan's numbered headings were read, to find those that may have been meant as tasks.
type headings struct {
	// taskKinds holds the kinds of the headings that are tasks. Described holds what a later heading may repeat to say
	// more of a task: the id of an item, or the id and title of a heading.
	taskKinds, described map[string]bool
	sections             []numberedSection
}

type numberedSection struct {
	*block
	kind string
}

func (h *headings) addTask(b *block, id, title string) {
	if h.taskKinds == nil {
		h.taskKinds, h.described = map[string]bool{}, map[string]bool{}
	}
	if b.level == 0 {
		h.described[id] = true
		return
	}
	h.taskKinds[kindOf(b.text)], h.described[id+" "+title] = true, true
}

func (h *headings) addSection(b *block, in section) {
	if b.level == 0 || in.held != "" || in.cancelled != "" {
		return
	}
	if kind := kindOf(b.text); kind != "" && !slices.Contains(sectionWords, kind) {
		h.sections = append(h.sections, numberedSection{b, kind})
	}
}

// checkSections names the headings such as "Task 4" or "Tehtävä 4" that were read as sections, where that may be wrong.
func (r *markdownReader) checkSections() {
	withBoxes, warned := map[string]bool{}, map[string]bool{}
	for _, s := range r.headings.sections {
		withBoxes[s.kind] = withBoxes[s.kind] || hasBox(s.block)
	}
	for _, s := range r.headings.sections {
		id, title, named := cutID(s.text)
		empty := !hasBox(s.block) && !r.holdsTaskHeading(s.block)
		// Any English word other than those of an id is known to start a section.
		foreign := !isASCII(numberedHeading.FindStringSubmatch(s.text)[1])
		switch {
		case named && (r.headings.described[id] || r.headings.described[id+" "+title]):
		case empty && named && (r.headings.taskKinds[s.kind] || slices.Contains(taskWords, s.kind)),
			empty && !named && foreign && withBoxes[s.kind]:
			r.failf(s.at, "cannot tell whether %.80q is a task, since it has no checkbox or status; start the heading's text with [ ] "+
				"if it is one, or else remove its number", s.text)
		case named:
		case empty && withBoxes[s.kind]:
			r.warnf(s.at, "%.80q is no task, since it has no checkbox; start the heading's text with [ ] if it is one", s.text)
		case foreign && hasBox(s.block) && !warned[s.kind]:
			warned[s.kind] = true
			r.warnf(s.at, "headings such as %.80q are read as sections, and each checkbox under them as a task; "+
				"start a heading's text with [ ] to make it one task", s.text)
		}
	}
}
