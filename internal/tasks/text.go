package tasks

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// oneLine joins the words of a text with single spaces. NUL counts as a space, since no commit message can hold it.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == 0 || unicode.IsSpace(r) }), " ")
}

var bullet = regexp.MustCompile(`^\s*(?:[-*+•]\s+|\d+[.)]\s+)?(?:\[[ xX]\]\s+)?`)

// lineItems returns the lines of a text that are not blank, without bullets and checkboxes.
func lineItems(text string) []string {
	var items []string
	for line := range strings.Lines(text) {
		if item := strings.TrimSpace(line[len(bullet.FindString(line)):]); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// isFileName tells the path of a spec from a spec's own text or address.
func isFileName(text string) bool {
	extension := path.Ext(text)
	return len(extension) > 1 && !strings.ContainsAny(extension, " \t") && !strings.Contains(text, "\n") &&
		!strings.Contains(text, "://")
}

// meansNone reports whether a dependency is a way to write that there is none.
func meansNone(target string) bool {
	return slices.Contains([]string{"", "-", "—", "none", "n/a"}, strings.ToLower(target))
}
