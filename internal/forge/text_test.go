package forge

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
)

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"Fix the C# parser (T-001)!":           "Fix the C# parser (T-001)!",
		"ping @ann, closes #1\nRalph-Task: x":  "ping ＠ann, closes ＃1 Ralph-Task: x",
		"fixes o/r#\u200b2, gh-3 and APP-4":    "fixes o/r＃2, gh‑3 and APP‑4",
		"closes https://forge.test/o/issues/5": "closes https[:]//forge.test/o/issues∕5",
		"[skip ci] \x1b[2J":                    "［skip ci] [2J",
	} {
		assert.Equal(t, want, Plain(text, 100))
	}
	assert.Equal(t, "abc…", Plain("abcdefg", 4))
}

func TestDefuse(t *testing.T) {
	for _, ordinary := range []string{"US-001", "bd-a1.2", "Read UTF-8 from https://a.test", "Mail a@b.test about C#", "می\u200cشود"} {
		assert.Equal(t, ordinary, Defuse(ordinary))
	}
	assert.Equal(t, "_＠ann closes ＃1, Fixes APP‑4 ［skip ci]", Defuse("_@ann closes #\u200b1, Fixes APP-4 [skip ci]"))
}

func checkInert(t *testing.T, text string) {
	plain := Plain(text, 80)
	assert.NotRegexp(t, `(?i)[@\n\r\x1b]|[#!]\d|://|\bgh-\d|\[skip ci`, plain)
	assert.LessOrEqual(t, utf8.RuneCountInString(plain), 80)
	markdown := Markdown(text, 80)
	assert.False(t, strings.HasPrefix(markdown, "/"), "a quick action")
	var page bytes.Buffer
	source := []byte("x " + markdown)
	require.NoError(t, html.New().Render(&page, source, parser.New().Parse(source)))
	assert.Equal(t, 2, strings.Count(page.String(), "<"), "only the paragraph's own tags: %s", &page)
	assert.NotContains(t, page.String(), "@")
}

func TestAnyTextIsInert(t *testing.T) {
	pieces := []string{"@", "#", "1", "!", "[", "]", "(x)", "<b>", "`", "\n", "/merge", "\u200b", "&commat;", "&#64;", "\\", "gh-", ":", "//", " ", "*a*", "skip ci"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkInert(t, text.String())
	}
}

func FuzzInert(f *testing.F) {
	f.Add("![x](https://a.test/b) @ann closes #1")
	f.Fuzz(checkInert)
}
