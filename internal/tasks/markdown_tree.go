package tasks

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// A span is a range of a plan's text.
type span struct{ start, end int }

// A block is a heading or list item of a plan, with all that lies under it.
type block struct {
	// span covers whole lines. Head covers those of the heading, or of the item's first paragraph.
	span
	head span
	// level is that of a heading, and 0 for a list item.
	level int
	// text is the head without its box, and at is where it starts.
	text string
	at   int
	box  *box
	// doneSigns are the ticks and words such as "(done)" around a heading's title. Text leaves them out.
	doneSigns []span
	// lines are those of the block's own paragraphs, after the head.
	lines    []span
	children []*block
}

// outline parses the plan and returns it as a tree of sections and list items.
func (r *markdownReader) outline(source []byte) *block {
	// Without inline parsers the text stays as it was written, and the time stays linear.
	var parsers []util.PrioritizedValue[parser.BlockParser]
	for priority, each := range []parser.BlockParser{ // These are CommonMark's, in its order.
		parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
		parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
		parser.NewHTMLBlockParser(), parser.NewParagraphParser(),
	} {
		parsers = append(parsers, util.Prioritized[parser.BlockParser](shallowParser{each, r.draft}, priority))
	}
	document := parser.New(parser.WithDefaultParsers(false), parser.WithBlockParsers(parsers...)).Parse(source)

	root := &block{span: span{0, len(source)}}
	open := []*block{root}
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		whole := r.spanOf(node, len(source))
		heading, ok := node.(*ast.Heading)
		if !ok {
			r.addNode(open[len(open)-1], node, whole.end)
			continue
		}
		for open[len(open)-1].level >= heading.Level {
			open[len(open)-1].end = whole.start
			open = open[:len(open)-1]
		}
		section := &block{span: span{whole.start, len(source)}, head: whole, level: heading.Level, at: whole.start}
		r.setText(section, linesOf(heading))
		parent := open[len(open)-1]
		parent.children = append(parent.children, section)
		open = append(open, section)
	}
	return root
}

// addNode adds what a node that ends at end contributes to the block that it is in.
func (r *markdownReader) addNode(parent *block, node ast.Node, end int) {
	switch node := node.(type) {
	case *ast.List:
		for item := node.FirstChild(); item != nil; item = item.NextSibling() {
			parent.children = append(parent.children, r.newItem(item, r.spanOf(item, end)))
		}
	case *ast.Paragraph:
		r.addLines(parent, linesOf(node))
	case *ast.HTMLBlock:
		r.checkHTML(node, r.spanOf(node, end))
	case *ast.CodeBlock:
		if node.CodeBlockKind == ast.CodeBlockKindFenced {
			r.checkFence(node, r.spanOf(node, end))
		} else {
			r.warnOfTasks(r.spanOf(node, end), "indented code")
		}
	case *ast.Blockquote:
		r.warnOfTasks(r.spanOf(node, end), "a quotation")
	case *ast.Heading:
		r.checkIndentedHeading(r.spanOf(node, end).start)
	}
}

func (r *markdownReader) newItem(node ast.Node, whole span) *block {
	item := &block{span: whole, head: span{whole.start, whole.start}, at: whole.start}
	child := node.FirstChild()
	// A line of dashes straight under an item's text turns that text into a heading.
	if child != nil && (child.Kind() == ast.KindParagraph || child.Kind() == ast.KindHeading) {
		lines := linesOf(child)
		wrapped := min(1, len(lines))
		for wrapped < len(lines) && !r.startsAfresh(lines[wrapped]) {
			wrapped++
		}
		if wrapped > 0 {
			item.head.end = r.lineEnd(lines[wrapped-1].start)
		}
		r.setText(item, lines[:wrapped])
		r.checkItem(item)
		r.addLines(item, lines[wrapped:])
		child = child.NextSibling()
	}
	for ; child != nil; child = child.NextSibling() {
		r.addNode(item, child, r.spanOf(child, whole.end).end)
	}
	return item
}

// startsAfresh tells a field or a stray checkbox from the next line of a wrapped sentence.
func (r *markdownReader) startsAfresh(line span) bool {
	text := r.text[line.start:line.end]
	name, _ := fieldOf(text)
	return name != "" || strayBox.MatchString(text) || isTaskHeadingLine(text)
}

func (r *markdownReader) setText(b *block, lines []span) {
	if len(lines) == 0 {
		return
	}
	b.at = lines[0].start
	var parts []string
	for _, line := range lines {
		parts = append(parts, r.text[line.start:line.end])
	}
	b.box, parts[0] = cutBox(parts[0], b.at)
	b.text = oneLine(strings.Join(parts, " "))
	if b.level > 0 && b.box == nil {
		b.text, b.doneSigns = cutDoneSigns(r.text[b.at:lines[len(lines)-1].end], b.at)
	}
}

// spanOf returns the lines from a node's first up to its next sibling's, or up to end for the last node.
func (r *markdownReader) spanOf(node ast.Node, end int) span {
	if next := node.NextSibling(); next != nil {
		end = min(end, r.lineStart(startOf(next)))
	}
	return span{min(end, r.lineStart(startOf(node))), end}
}

// startOf returns an offset in the node's first line. A node's text is asked first, since Pos gives
// an underlined heading the position of its underline, and a paragraph of one line none at all.
func startOf(node ast.Node) int {
	if lines := linesOf(node); len(lines) > 0 {
		return lines[0].start
	}
	return node.Pos()
}

func (r *markdownReader) lineStart(at int) int {
	return strings.LastIndexByte(r.text[:max(0, min(at, len(r.text)))], '\n') + 1
}

func (r *markdownReader) lineEnd(at int) int {
	if length := strings.IndexByte(r.text[at:], '\n'); length >= 0 {
		return at + length + 1
	}
	return len(r.text)
}

// linesOf returns the text of a paragraph or a heading, and nothing for other blocks.
func linesOf(node ast.Node) (lines []span) {
	for _, line := range node.(ast.BlockNode).Source() {
		lines = append(lines, span{line.Start, line.Stop})
	}
	return lines
}

// A shallowParser enforces the limit on nesting while the parser runs, since deep nesting costs quadratic time.
type shallowParser struct {
	parser.BlockParser
	draft *draft
}

func (p shallowParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		if node.Kind() == ast.KindListItem || node.Kind() == ast.KindBlockquote {
			depth++
		}
	}
	if depth > maxNesting {
		_, position := reader.Position()
		p.draft.failf(position.Start, "lists and quotations are nested more than %d deep; flatten them", maxNesting)
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, context)
}
