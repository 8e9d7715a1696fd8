package tasks

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// An object is a JSON object whose members are taken one by one. What is left at the end is what ralph does not know.
type object struct {
	gjson.Result
	members []member
}

type member struct {
	key, value gjson.Result
	// name is the folded key.
	name  string
	taken bool
}

func newObject(value gjson.Result) object {
	o := object{Result: value}
	value.ForEach(func(key, value gjson.Result) bool {
		o.members = append(o.members, member{key: key, value: value, name: fold(key.Str)})
		return true
	})
	return o
}

// all returns the members that have one of the names and are not taken, in the order of the names.
func (o object) all(names []string) []*member {
	var found []*member
	for _, name := range names {
		for i := range o.members {
			if m := &o.members[i]; m.name == name && !m.taken {
				found = append(found, m)
			}
		}
	}
	return found
}

// take returns the first value under one of the names that is not empty and that fits.
func (o object) take(names []string, fits func(gjson.Result) bool) gjson.Result {
	for _, m := range o.all(names) {
		if !isEmpty(m.value) && fits(m.value) {
			m.taken = true
			return m.value
		}
	}
	return gjson.Result{}
}

// text takes a string or a number.
func (o object) text(names []string) string {
	return textOf(o.take(names, isText))
}

// rest returns the members that nothing took, less the empty ones.
func (o object) rest() []Field {
	var fields []Field
	for _, m := range o.members {
		if !m.taken && !isEmpty(m.value) {
			fields = append(fields, Field{Name: m.key.Str, Value: textOf(m.value)})
		}
	}
	return fields
}

// sentence takes what is left of the object as one line, without the state, which changes while the text does not.
func (o object) sentence() string {
	for _, m := range o.all(slices.Concat(flagNames, statusNames, stageNames)) {
		m.taken = true
	}
	var parts []string
	if lead := o.text(slices.Concat(titleNames, descriptionNames, []string{"criterion", "step"})); lead != "" {
		parts = append(parts, lead)
	}
	for _, field := range o.rest() {
		parts = append(parts, field.Name+": "+field.Value)
	}
	return strings.Join(parts, "; ")
}

func isText(value gjson.Result) bool { return value.Type == gjson.String || value.Type == gjson.Number }

func isEmpty(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) == ""
	}
	return textOf(value) == ""
}

// textOf returns a string without its quotes, null as nothing, and any other value as compact JSON.
func textOf(value gjson.Result) string {
	switch value.Type {
	case gjson.Null:
		return ""
	case gjson.String:
		return strings.TrimSpace(value.Str)
	case gjson.JSON:
		return string(pretty.Ugly([]byte(value.Raw)))
	}
	return value.Raw
}
