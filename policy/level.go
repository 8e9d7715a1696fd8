package policy

import (
	"fmt"
	"strings"
)

// Level is a safety level. A higher level allows less. The zero value is no
// level at all, so that a forgotten one is an error and never the weakest.
type Level int

// The safety levels, weakest first.
const (
	Minimal Level = iota + 1
	Moderate
	Strict
)

// ParseLevel reads a level's name.
func ParseLevel(name string) (Level, error) {
	for level := Minimal; level <= Strict; level++ {
		if strings.EqualFold(name, level.String()) {
			return level, nil
		}
	}
	return 0, fmt.Errorf("%q is not a safety level: use minimal, moderate or strict", name)
}

// String is the level's name on the command line and in the configuration.
func (l Level) String() string {
	switch l {
	case Minimal:
		return "minimal"
	case Moderate:
		return "moderate"
	case Strict:
		return "strict"
	}
	return ""
}
