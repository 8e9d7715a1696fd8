package forge

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// trigger is a pattern of text that a forge acts on, with a harmless replacement that looks the same.
type trigger struct {
	pattern *regexp.Regexp
	inert   string
}

var triggers = sync.OnceValue(func() []trigger {
	return []trigger{
		{regexp.MustCompile(`(^|[^a-zA-Z0-9])@+`), "${1}＠"},
		// A closing keyword does nothing without an issue's number, address or key after it.
		{regexp.MustCompile(`#(\d)`), "＃$1"},
		{regexp.MustCompile(`!(\d)`), "！$1"},
		{regexp.MustCompile(`(?i)\b(gh|gl)-(\d)`), "${1}‑$2"},
		{regexp.MustCompile(`\b((?i:clos|fix|resolv|implement)[a-zA-Z]*:? (?i:issues? )?[A-Z][A-Z_0-9]+)-(\d)`), "${1}‑$2"},
		{regexp.MustCompile(`(?i)/(issues|pulls?|merge_requests|work_items)/(\d)`), "/$1∕$2"},
		{regexp.MustCompile(`(?i)\[(issue:|skip[ _-]|(?:ci|actions)[ _-]skip|no[ _-]ci)`), "［$1"},
	}
})

// links are what a forge may link to, and ordinary titles and ids have: a@b.test, an address, US-001.
var links = sync.OnceValue(func() []trigger {
	return []trigger{
		{regexp.MustCompile(`@`), "＠"},
		{regexp.MustCompile(`://`), "[:]//"},
		{regexp.MustCompile(`\b([A-Z][A-Z_0-9]+)-(\d)`), "${1}‑$2"},
	}
})

func replaceTriggers(text string, triggers []trigger) string {
	for _, t := range triggers {
		text = t.pattern.ReplaceAllString(text, t.inert)
	}
	return text
}

func visibleLine(text string) string {
	visible := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, text)
	return strings.Join(strings.Fields(visible), " ")
}

// Defuse keeps a line of a commit message from mentioning anybody, closing an
// issue or turning off a check. A line that does none of these stays as it is.
func Defuse(line string) string {
	visible := visibleLine(line)
	if inert := replaceTriggers(visible, triggers()); inert != visible {
		return inert
	}
	return line
}

// Plain makes a stranger's text safe for a title or a commit message. It is one defused
// line of at most limit characters, which also links to nothing.
func Plain(text string, limit int) string {
	text = replaceTriggers(Defuse(visibleLine(text)), links())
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
