package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// key is a setting, by its dotted name.
type key struct {
	name  string
	tag   reflect.StructTag
	value reflect.Value
}

// keysOf lists the settings of a section and of the sections in it.
func keysOf(section reflect.Value, prefix string) (keys []key) {
	for field, value := range section.Fields() {
		name := joinKey(prefix, field.Tag.Get("yaml"))
		if value.Kind() == reflect.Struct && value.Type() != roleType {
			keys = append(keys, keysOf(value, name)...)
		} else {
			keys = append(keys, key{name: name, tag: field.Tag, value: value})
		}
	}
	return keys
}

func (c *Config) keys() []key { return keysOf(reflect.ValueOf(c).Elem(), "") }

func joinKey(section, name string) string {
	if section == "" {
		return name
	}
	return section + "." + name
}

// unknownKey names the nearest key: the same name in another section, which
// means a slip of indentation, or else the most similar one in this section.
func unknownKey(section reflect.Type, prefix, name string) error {
	const longest = 64
	name = name[:min(len(name), longest)]
	var siblings []string
	for field := range section.Fields() {
		if name := field.Tag.Get("yaml"); name != "" {
			siblings = append(siblings, name)
		}
	}
	distance := func(known string) int { return levenshtein.ComputeDistance(strings.ToLower(name), known) }
	nearest := slices.MinFunc(siblings, func(a, b string) int { return distance(a) - distance(b) })
	advice := "the nearest known key is " + joinKey(prefix, nearest)
	for _, known := range new(Config).keys() {
		parent, leaf, nested := strings.Cut(known.name, ".")
		switch {
		case distance(nearest) <= 1:
		case nested && (name == leaf || name == known.name):
			advice = fmt.Sprintf("the nearest known key is %s, written as `%s:` indented under `%s:`", known.name, leaf, parent)
		case name == parent:
			advice = fmt.Sprintf("the nearest known key is %s, which is not indented", parent)
		}
	}
	return fmt.Errorf("unknown key %q; %s", joinKey(prefix, name), advice)
}
