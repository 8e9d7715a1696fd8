package tasks

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// ParseMarkdown reads a plan of checklists and headed tasks, as docs/tasks.md describes them. Name is the file's
// name, for messages.
func ParseMarkdown(name string, data []byte) (*List, error) {
	d, err := newDraft(name, data)
	if err != nil {
		return nil, err
	}
	d.ordered = true
	r := &markdownReader{draft: d, written: map[string]int{}}
	source, body := r.readFrontMatter()
	root := r.outline(source)
	r.usualOpen = r.unstartedWord(root)

	if len(root.children) > 0 && root.children[0].level == 1 && !r.isTaskHeading(root.children[0], root) {
		r.title = root.children[0]
		r.Name = cmp.Or(r.Name, plain(r.title.text))
		r.used = append(r.used, r.title.head)
	}
	r.readBlocks(root, section{})
	if len(r.entries) == 0 {
		// With no other tasks, the checklists that were skipped as plan-wide are the tasks.
		r.readAside, r.Warnings, r.headings = true, nil, headings{}
		r.readBlocks(root, section{})
	}
	if len(r.entries) == 0 {
		r.failf(0, `found no tasks; write them as "- [ ] text" outside code blocks, or make a list with `+"`ralph plan %s`", name)
	}
	r.checkReferences()
	r.checkSections()
	r.Description = r.without(span{body, len(r.text)}, r.used)
	return r.finish()
}

type markdownReader struct {
	*draft
	title *block
	// used holds the spans that tasks took, in order. The rest of the text describes the plan.
	used []span
	// written counts the tasks that each id was written for.
	written   map[string]int
	readAside bool
	headings  headings
	// fenceWithTask is the latest code fence that holds a line like a task, if any.
	fenceWithTask *span
	// usualOpen is the word that the plan's status lines have for a task that is not started, if any.
	usualOpen string
}

// A section is what the headings and plain items above a task give to it.
type section struct {
	path, priority string
	// held and cancelled say why the section's tasks are not to be started, if so.
	held, cancelled string
}

var frontMatter = regexp.MustCompile(`^\s*---[ \t]*\n([\w-]+:(?s:.*?))\n---[ \t]*\n`)

// readFrontMatter returns the text with any front matter blanked out, and the offset of what follows it.
func (r *markdownReader) readFrontMatter() (source []byte, body int) {
	source = []byte(r.text)
	match := frontMatter.FindStringSubmatch(r.text)
	if match == nil || firstTaskLine(match[1]) >= 0 {
		return source, 0
	}
	for line := range strings.Lines(match[1]) {
		name, value, _ := strings.Cut(line, ":")
		switch value = strings.Trim(value, "\"' \t\n"); {
		case value == "":
		case slices.Contains(branchNames, fold(name)):
			r.Branch = value
		case slices.Contains(projectNames, fold(name)):
			r.Name = value
		default:
			r.Extra = append(r.Extra, Field{Name: strings.TrimSpace(name), Value: value})
		}
	}
	copy(source, strings.Repeat("\n", len(match[0])))
	return source, len(match[0])
}

func (r *markdownReader) readBlocks(parent *block, in section) {
	// Among tasks with checklists, a heading of the same kind that has none is a task too.
	headed := slices.ContainsFunc(parent.children, func(b *block) bool { return r.isTaskHeading(b, parent) && isNamed(b) })
	for _, b := range parent.children {
		switch {
		case r.full():
			return
		case b.level == 0 && b.box != nil, r.isTaskHeading(b, parent), headed && isNamed(b) && !hasBox(b) && !r.holdsTaskHeading(b):
			r.readTask(b, in)
		case b == r.title:
			r.readBlocks(b, in)
		case b.level > 0 && !r.readAside && isPlanWide(b.text):
			if hasBox(b) {
				r.warnf(b.at, "the checkboxes under %q reach the prompt, but are no tasks; rename the heading if they are", b.text)
			}
		case hasBox(b) || b.level > 0:
			r.headings.addSection(b, in)
			r.readBlocks(b, r.sectionOf(b, in))
		}
	}
}

// isTaskHeading reports whether a heading is one task, and not a section of tasks. Where such headings are nested,
// the innermost are the tasks.
func (r *markdownReader) isTaskHeading(b, parent *block) bool {
	switch {
	case b.level == 0:
		return false
	case b.box != nil:
		return true
	case r.holdsTaskHeading(b):
		return false
	case isNamed(b):
		return hasBox(b) || len(b.doneSigns) > 0 || endsInDoneWord(b.text) || r.findField(b, statusLabels) != nil
	}
	isTitle := b.level == 1 && parent.children[0] == b && len(parent.children) == 1
	return !isTitle && !isCriteriaLabel(b.text) && hasBox(b) && r.hasCriteriaLabel(b)
}

// holdsTaskHeading leaves out the steps of a task, which are part of it.
func (r *markdownReader) holdsTaskHeading(b *block) bool {
	return slices.ContainsFunc(b.children, func(child *block) bool {
		isPart := isNamed(b) && (!isNamed(child) || isStep(child.text))
		return child.level > 0 && !isPart && (r.holdsTaskHeading(child) || r.isTaskHeading(child, b))
	})
}

// hasCriteriaLabel reports whether all of a section's checkboxes come after words such as "Acceptance criteria".
func (r *markdownReader) hasCriteriaLabel(b *block) bool {
	first := b.children[slices.IndexFunc(b.children, hasBox)]
	return isCriteriaLabel(first.text) || slices.ContainsFunc(b.lines, func(line span) bool {
		return line.start < first.start && isCriteriaLabel(r.text[line.start:line.end])
	})
}

func isNamed(b *block) bool {
	if b.level == 0 {
		return false
	}
	_, _, named := cutID(b.text)
	return named
}

func hasBox(b *block) bool { return b.box != nil || slices.ContainsFunc(b.children, hasBox) }

var ordinalStep = regexp.MustCompile(`^第` + numberPattern + `步`)

func isStep(heading string) bool {
	start := fold(heading)
	startsWith := func(word string) bool { return strings.HasPrefix(start, word) }
	return slices.ContainsFunc(stepWords, startsWith) || ordinalStep.MatchString(start)
}

var asideLabels = strings.Fields("legend statuslegend postcompletion")

func isCriteriaLabel(text string) bool {
	return slices.Contains(criteriaLabels, strings.TrimLeft(fold(text), "0123456789"))
}

// isPlanWide reports whether a heading's checkboxes are about the whole plan, and so are not tasks.
func isPlanWide(heading string) bool {
	return isCriteriaLabel(heading) || slices.Contains(asideLabels, fold(heading))
}

var headingPriority = regexp.MustCompile(`(?i)\bP\d\b|\bpriority:? *\d+|\b(?:critical|high|medium|low)[ -]priority\b`)

// sectionOf returns what a heading or plain item, with the sections around it, gives to the tasks under it.
func (r *markdownReader) sectionOf(b *block, s section) section {
	heading := titleFrom(plain(b.text))
	s.path = strings.TrimPrefix(s.path+" > "+heading, " > ")
	s.priority = cmp.Or(headingPriority.FindString(heading), s.priority)
	name, _, _ := strings.Cut(strings.TrimLeft(heading, "0123456789.) "), " (")
	said := stateOf(name)
	if status := r.findField(b, statusLabels); status != nil && stateOf(statusWord(status.value)) == stateCancelled {
		said = stateCancelled
	}
	switch {
	case slices.Contains(activities, fold(name)):
	case said == stateCancelled, struckOut.MatchString(heading):
		s.cancelled = "the plan has it under " + heading
	case said == stateHeld:
		s.held = "the plan has it under " + heading
	}
	return s
}

// activities are status words that, as a heading, more likely name the work to be done than its state.
var activities = strings.Fields("review duplicate")

// checkReferences refuses a dependency on an id that several tasks carry, as when each phase has a Task 1.
func (r *markdownReader) checkReferences() {
	for _, e := range r.entries {
		for _, l := range e.links {
			if r.written[l.target] > 1 {
				r.failf(e.at, "%q depends on %s, which %d tasks are called; number the tasks through the whole plan",
					e.Title, l.target, r.written[l.target])
			}
		}
	}
}

var blankLines = regexp.MustCompile(`\n\s*\n`)

// without returns the text of whole less the cuts, which must be in order, and less its common indentation.
func (r *markdownReader) without(whole span, cuts []span) string {
	var kept strings.Builder
	for _, cut := range append(slices.Clip(cuts), span{whole.end, whole.end}) {
		if cut.start > whole.start {
			kept.WriteString(r.text[whole.start:min(cut.start, whole.end)])
		}
		whole.start = min(whole.end, max(whole.start, cut.end))
	}
	text := strings.TrimLeft(blankLines.ReplaceAllString("\n"+kept.String(), "\n\n"), "\n")
	indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]
	return strings.TrimSpace(strings.ReplaceAll(text, "\n"+indent, "\n"))
}
