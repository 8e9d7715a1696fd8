package ui

import (
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
)

func TestPlain(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b[0m\x1b(B a\r\n": "FAIL a\n",
		"\x1b]0;title\a\x1b]8;;x\x1b\\link": "link",
		"10%\r100%":                         "10%\n100%",
		"\x1b]unfinished\u009b\xff":         `\x1b]unfinished\u009b` + "\uFFFD",
	} {
		assert.Equal(t, want, Plain(output))
	}
}

func FuzzPlain(f *testing.F) {
	f.Add("\x1b\x1b[m[2J\r\a")
	f.Fuzz(func(t *testing.T, output string) {
		assert.False(t, strings.ContainsFunc(Plain(output), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }))
	})
}
