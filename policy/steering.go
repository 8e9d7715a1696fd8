package policy

import "strings"

// SteersAgents reports whether an agent would take instructions or settings from a path.
func SteersAgents(path string, mode Mode) bool {
	rule, found := ruleFor(Change{Path: path, Mode: mode})
	return found && strings.Contains(rule.what, "agent")
}
