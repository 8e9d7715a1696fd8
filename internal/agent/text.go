package agent

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lineSplitter is a writer that passes on whole lines, without their ending.
// Of a line longer than limit it passes on only the start.
type lineSplitter struct {
	limit  int
	onLine func(line []byte)
	line   []byte
}

func (s *lineSplitter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		piece, ended := bytes.CutSuffix(piece, []byte("\n"))
		s.line = append(s.line, piece[:min(len(piece), s.limit-len(s.line))]...)
		if ended {
			s.flush()
		}
	}
	return len(p), nil
}

// flush passes on a line that has no ending yet.
func (s *lineSplitter) flush() {
	if len(s.line) > 0 {
		s.onLine(s.line)
		s.line = s.line[:0]
	}
}

// oneLine returns the start of text as a single printable line of at most limit bytes.
func oneLine(text string, limit int) string {
	words := strings.FieldsFunc(clip(strings.TrimSpace(text), 4*limit), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	})
	return clip(strings.Join(words, " "), limit)
}

// clip returns valid UTF-8 of at most limit bytes, and marks a cut.
func clip(text string, limit int) string {
	const mark = "..."
	if len(text) > limit {
		text = text[:limit-len(mark)] + mark
	}
	if utf8.ValidString(text) {
		// A copy, so that a long text is not kept alive by its start.
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text, "")
}
