package ui

import (
	"regexp"
	"strings"
	"sync"
)

var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[()][0-~])`)
})

// Plain is Clean for what a program printed: its colours and other escape
// sequences are dropped, and each frame of a progress bar gets a line.
func Plain(output string) string {
	if strings.Contains(output, "\x1b") {
		output = escapes().ReplaceAllString(output, "")
	}
	if isClean(output) {
		return output
	}
	return Clean(strings.ReplaceAll(strings.ReplaceAll(strings.ToValidUTF8(output, "\uFFFD"), "\r\n", "\n"), "\r", "\n"))
}
