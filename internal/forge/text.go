package forge

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// trigger is text that a forge acts on, and a look-alike that it passes over.
type trigger struct {
	pattern *regexp.Regexp
	inert   string
}

var triggers = sync.OnceValue(func() []trigger {
	return []trigger{
		{regexp.MustCompile(`@`), "＠"},
		// A closing keyword does nothing without an issue's number, address or key after it.
		{regexp.MustCompile(`#(\d)`), "＃$1"},
		{regexp.MustCompile(`!(\d)`), "！$1"},
		{regexp.MustCompile(`://`), "[:]//"},
		{regexp.MustCompile(`(?i)\b(gh|gl)-(\d)`), "${1}‑$2"},
		{regexp.MustCompile(`\b([A-Z][A-Z_0-9]+)-(\d)`), "${1}‑$2"},
		{regexp.MustCompile(`(?i)/(issues|pulls?|merge_requests|work_items)/(\d)`), "/$1∕$2"},
		{regexp.MustCompile(`(?i)\[(issue:|skip[ _-]|(?:ci|actions)[ _-]skip|no[ _-]ci)`), "［$1"},
	}
})

// Plain makes text safe for a title or a commit message. It is one line of at
// most limit characters that mentions nobody, refers to no issue, and turns off no check.
func Plain(text string, limit int) string {
	visible := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, text)
	text = strings.Join(strings.Fields(visible), " ")
	for _, t := range triggers() {
		text = t.pattern.ReplaceAllString(text, t.inert)
	}
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// Markdown is Plain for a pull request's body, where it also stays free of links, images, HTML and quick actions.
func Markdown(text string, limit int) string {
	var escaped strings.Builder
	for i, r := range Plain(text, limit) {
		if strings.ContainsRune("\\`*_[]<>&|~$", r) || i == 0 && strings.ContainsRune("/#+-=", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return strings.ReplaceAll(escaped.String(), "www.", `www\[.\]`)
}
