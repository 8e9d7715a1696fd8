package tasks

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
)

// Markdown has no syntax errors: a slip turns tasks into code, HTML or plain text. The checks here find such tasks.

// strayBox matches a checkbox at the start of a line. Its group holds the bullet, if there is one.
var strayBox = regexp.MustCompile(`(?m)^[\pZ\t>]*([-*+•–—]|\d+[.)])?[\pZ\t]*\[[\pZ` + crosses + `]?\](?:[^(\[:]|$)`)

// spoiledLine matches a heading or item that pasted text has spoiled, with a no-break space or a colour code.
var spoiledLine = regexp.MustCompile(`^(?:#{1,6}\pZ|\x1b\[[\d;]*m[-*+#])`)

func (r *markdownReader) addLines(b *block, lines []span) {
	b.lines = append(b.lines, lines...)
	for _, line := range lines {
		if start := spoiledLine.FindString(r.text[line.start:line.end]); start != "" && !strings.HasSuffix(start, " ") {
			r.failf(line.start, "Markdown reads this line as plain text, because it starts with %+q; type that part again", start)
		}
		if isTaskHeadingLine(r.text[line.start:line.end]) {
			r.failf(line.start, `this line looks like a task, but Markdown reads it as plain text; write it as "## Task 1: text", `+
				"with a space after the # signs and none before them")
		}
		switch match := strayBox.FindStringSubmatch(r.text[line.start:line.end]); {
		case match == nil:
		case match[1] == "":
			r.warnf(line.start, `this checkbox is no task, because it is not in a list; start the line with "- " if it is one`)
		default:
			r.failf(line.start, `this line looks like a task, but Markdown reads it as plain text; write it as "- [ ] text", `+
				"with ordinary spaces, and indent it like its neighbours")
		}
	}
}

// lookalikeBox matches a checkbox with the wide brackets of an East Asian keyboard.
var lookalikeBox = regexp.MustCompile(`^(?:[［【][\pZ` + crosses + ticks + `]?[］】\]]|\[[\pZ` + crosses + `]?[］】])`)

func (r *markdownReader) checkItem(item *block) {
	switch {
	case item.box != nil:
	case lookalikeBox.MatchString(item.text):
		r.failf(item.at, `this checkbox has wide brackets, which Markdown reads as plain text; write it as "- [ ] text"`)
	case strings.HasPrefix(item.text, "☐"):
		r.warnf(item.at, `this item is no task, because ☐ is no checkbox; write it as "- [ ] text" if it is one`)
	}
}

// checkIndentedHeading is for a heading inside a list item. A step may well be part of that item.
func (r *markdownReader) checkIndentedHeading(at int) {
	if line := r.text[at:r.lineEnd(at)]; isTaskHeadingLine(line) && !isStep(line) {
		r.failf(at, "this heading is indented, which makes it part of the list item above it; remove the spaces before it")
	}
}

// headingLine has the text of a heading in its group. It needs two # signs, since one also starts a comment in code.
var headingLine = regexp.MustCompile(`^[ \t>]*#{2,6}[ \t]*([^#\s].*)`)

// isTaskHeadingLine reports whether a line, read by itself, is a heading with an id or a checkbox.
func isTaskHeadingLine(line string) bool {
	if !strings.Contains(line, "##") {
		return false
	}
	match := headingLine.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	_, _, named := cutID(strings.TrimSpace(match[1]))
	return named || boxPattern.MatchString(match[1])
}

// firstTaskLine returns the offset of the first line with a checkbox or the heading of a task, or -1.
func firstTaskLine(text string) int {
	return firstLine(text, func(line string) bool {
		return (strings.Contains(line, "[") && strayBox.MatchString(line)) || isTaskHeadingLine(line)
	})
}

func firstLine(text string, fits func(line string) bool) int {
	at := 0
	for line := range strings.Lines(text) {
		if fits(line) {
			return at
		}
		at += len(line)
	}
	return -1
}

func (r *markdownReader) warnOfTasks(where span, kind string) {
	text := r.text[where.start:where.end]
	if at := firstTaskLine(text); at >= 0 {
		what := "checkbox"
		if isTaskHeadingLine(text[at:]) {
			what = "heading"
		}
		r.warnf(where.start+at, "this %s is no task, because it is in %s", what, kind)
	}
}

var (
	fenceMarks    = regexp.MustCompile("`{3,}|~{3,}")
	markdownFence = regexp.MustCompile(`(?i)\b(?:md|markdown)\b`)
)

// checkFence refuses a code fence that holds tasks only because its closing line is missing. Such a fence runs to the
// end of the file, or else takes the next fence's first or last line for its own end.
func (r *markdownReader) checkFence(node *ast.CodeBlock, whole span) {
	opening := span{whole.start, r.lineEnd(whole.start)}
	marks := fenceMarks.FindString(r.text[opening.start:opening.end])
	body := span{opening.end, opening.end}
	if lines := node.Value.Segments(); len(lines) > 0 {
		body.end = max(body.start, lines[len(lines)-1].Stop)
	}
	text := r.text[body.start:body.end]
	isFenceLine := func(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " \t"), marks) }
	closed := body.end < whole.end && isFenceLine(r.text[body.end:r.lineEnd(body.end)])
	task := firstTaskLine(text)

	switch {
	case task >= 0 && (!closed || firstLine(text[task:], isFenceLine) >= 0):
		r.failf(opening.start, "this code fence is not closed, so it hides the task on line %d; end the code with a line of %s, "+
			"or use a longer fence if it holds an example with fences", r.line(body.start+task), marks)
	case !closed && r.fenceWithTask != nil:
		r.failf(opening.start, "this code fence is not closed, so the one on line %d may hide tasks by mistake; "+
			"end each piece of code with a line of %s", r.line(r.fenceWithTask.start), marks)
	case task >= 0:
		r.fenceWithTask = &opening
		// Two unclosed fences look like one closed code example, so this cannot be known for sure.
		isExample := markdownFence.MatchString(r.text[opening.start:opening.end])
		if heading := firstLine(text, isTaskHeadingLine); heading >= 0 && !isExample {
			r.warnf(body.start+heading, "this heading is no task, because it is in the code fence that starts on line %d",
				r.line(opening.start))
		}
	}
}

// htmlEnds holds what ends each kind of HTML that a blank line does not end.
var htmlEnds = map[ast.HTMLBlockKind]*regexp.Regexp{
	ast.HTMLBlockKind1: regexp.MustCompile(`(?i)</(?:script|pre|style|textarea)>`),
	ast.HTMLBlockKind2: regexp.MustCompile(`-->`),
	ast.HTMLBlockKind3: regexp.MustCompile(`\?>`),
	ast.HTMLBlockKind4: regexp.MustCompile(`>`),
	ast.HTMLBlockKind5: regexp.MustCompile(`\]\]>`),
}

// checkHTML refuses a comment or other HTML that holds tasks only because its end is missing.
func (r *markdownReader) checkHTML(node *ast.HTMLBlock, whole span) {
	text := r.text[whole.start:whole.end]
	task := firstTaskLine(text)
	end, isComment := htmlEnds[node.HTMLBlockKind], node.HTMLBlockKind == ast.HTMLBlockKind2
	switch {
	case task < 0:
	case isComment && (!end.MatchString(text) || strings.Contains(text[task:max(task, strings.Index(text, "-->"))], "<!--")):
		r.failf(whole.start, "this comment is not closed, so it hides the task on line %d; end it with -->", r.line(whole.start+task))
	case isComment:
	case end != nil && !end.MatchString(text):
		r.failf(whole.start, "this HTML is not closed, so it hides the task on line %d; close it, or put it in backticks",
			r.line(whole.start+task))
	case end == nil && firstLine(text, isTaskHeadingLine) >= 0:
		r.failf(whole.start+firstLine(text, isTaskHeadingLine), "this heading is part of the HTML above it; put a blank line before it")
	default:
		r.warnOfTasks(whole, "HTML, with no blank line before it")
	}
}
