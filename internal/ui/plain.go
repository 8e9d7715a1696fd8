package ui

import (
	"regexp"
	"strings"
	"sync"
)

var escape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[()][0-~])`)
})

// Plain is Clean for what a program printed: its colours and other escape
// sequences are dropped, and each frame of a progress bar gets a line.
func Plain(output string) string {
	output = withoutEscapes(output)
	if isClean(output) {
		return output
	}
	return Clean(strings.ReplaceAll(strings.ReplaceAll(strings.ToValidUTF8(output, "\uFFFD"), "\r\n", "\n"), "\r", "\n"))
}

func withoutEscapes(output string) string {
	if !strings.Contains(output, "\x1b") {
		return output
	}
	var kept strings.Builder
	kept.Grow(len(output))
	for {
		at := strings.IndexByte(output, '\x1b')
		if at < 0 {
			kept.WriteString(output)
			return kept.String()
		}
		length := escapeLength(output[at:])
		if length == 0 {
			at++ // Clean spells it out.
		}
		kept.WriteString(output[:at])
		output = output[at+length:]
	}
}

// escapeLength measures the sequence at the start of text. Nearly all are colours, for which the pattern is too slow.
func escapeLength(text string) int {
	if rest, found := strings.CutPrefix(text, "\x1b["); found {
		if rest = strings.TrimLeft(rest, "0123456789;"); strings.HasPrefix(rest, "m") {
			return len(text) - len(rest) + 1
		}
	}
	return len(escape().FindString(text))
}
