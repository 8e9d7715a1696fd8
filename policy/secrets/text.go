package secrets

import (
	"slices"
	"strings"
)

// addedLines blanks the lines of after that before has too, which keeps the line numbers.
func addedLines(before, after string) string {
	if before == "" {
		return after
	}
	old := map[string]bool{}
	for line := range strings.SplitSeq(before, "\n") {
		old[strings.TrimSpace(line)] = true
	}
	var added strings.Builder
	for line := range strings.SplitSeq(after, "\n") {
		if !old[strings.TrimSpace(line)] {
			added.WriteString(line)
		}
		added.WriteByte('\n')
	}
	return added.String()
}

// text is content with a lower-case twin of the same offsets, for keywords.
type text struct{ content, lower string }

type span struct{ start, end int }

func newText(content string) text {
	lower := []byte(content)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return text{content: content, lower: string(lower)}
}

// around finds each line with a keyword, and the next, where formatters put a
// long value. The spans are in order and do not overlap.
func (t text) around(keywords []string) []span {
	var spans []span
	for _, keyword := range keywords {
		for from := 0; ; {
			i := strings.Index(t.lower[from:], keyword)
			if i < 0 {
				break
			}
			start := strings.LastIndexByte(t.lower[:from+i], '\n') + 1
			from = lineEnd(t.lower, from+i)
			spans = append(spans, span{start, lineEnd(t.lower, from)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	merged := spans[:0]
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.start < merged[last].end {
			merged[last].end = next.end
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (t text) allIfItHas(keywords []string) []span {
	if containsAny(t.lower, keywords) {
		return []span{{0, len(t.content)}}
	}
	return nil
}

// lineEnd is the offset after the next line break.
func lineEnd(content string, from int) int {
	if i := strings.IndexByte(content[from:], '\n'); i >= 0 {
		return from + i + 1
	}
	return len(content)
}

// lineAround cuts a long line short, so that minified code costs no more for each match.
func lineAround(content string, offset int) string {
	const reach = 256
	start := max(offset-reach, 0)
	content, offset = content[start:min(offset+reach, len(content))], offset-start
	return content[strings.LastIndexByte(content[:offset], '\n')+1 : lineEnd(content, offset)]
}
