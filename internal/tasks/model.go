package tasks

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const maxModelLength = 256

var (
	modelNames = []string{"model"}
	modelWord  = regexp.MustCompile(`^[A-Za-z0-9][\w.:/@\[\]-]*$`)
	modelAlias = regexp.MustCompile(`^(?i)(fable|opus|sonnet|haiku)$`)
)

// modelOf returns the language model that a field's value names, or "". Plans also use the word for their data, as in "Model: User", so
// only one word with a digit or a hyphen counts, or one of Claude's short names.
func modelOf(value string) string {
	switch value = strings.Trim(value, "*_` "); {
	case modelAlias.MatchString(value):
		return strings.ToLower(value)
	case len(value) <= maxModelLength && modelWord.MatchString(value) && strings.ContainsAny(value, "0123456789-"):
		return value
	}
	return ""
}

func isModel(value gjson.Result) bool { return modelOf(value.Str) != "" }

// labelledModel returns the model of a bead's first label of the form "model:NAME".
func labelledModel(labels []string) string {
	for _, label := range labels {
		if name, ok := strings.CutPrefix(label, "model:"); ok && modelOf(name) != "" {
			return modelOf(name)
		}
	}
	return ""
}
