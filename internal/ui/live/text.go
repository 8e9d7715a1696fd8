package live

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"ralph/internal/ui"
)

// style is the parameter of a terminal's "select graphic rendition".
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// span is text in one style.
type span struct {
	style style
	text  string
}

// row is one line of the panel. All text reaches the terminal through render, which cleans it.
type row []span

var blanks = strings.NewReplacer("\n", " ", "\t", " ")

func (r row) render(columns int, colour bool) string {
	var line strings.Builder
	for _, s := range r {
		text := cut(blanks.Replace(ui.Clean(s.text)), columns)
		columns -= cells(text)
		if colour && s.style != plain && text != "" {
			text = "\x1b[" + string(s.style) + "m" + text + "\x1b[m"
		}
		line.WriteString(text)
	}
	return line.String()
}

func cellsOf(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func cells(text string) (count int) {
	for _, r := range text {
		count += cellsOf(r)
	}
	return count
}

// cut shortens text to a number of columns.
func cut(text string, columns int) string {
	if cells(text) <= columns {
		return text
	}
	for i, r := range text {
		if columns < 1 {
			break
		} else if columns -= cellsOf(r); columns < 1 {
			return text[:i] + "…"
		}
	}
	return ""
}

// column makes text exactly that wide, and adds a gap.
func column(text string, columns int) string {
	text = cut(ui.Clean(ui.Line(text)), columns)
	return text + strings.Repeat(" ", columns-cells(text)+1)
}

// clock writes a time in at most six columns.
func clock(length time.Duration) string {
	seconds := int(max(0, length.Round(time.Second).Seconds()))
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
}
