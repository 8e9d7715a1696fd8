// Command schemagen prints schemas/ralph.schema.json. Run it from the repository's root, as `make docs` does.
//
// Keys and types come from config.Config, constraints from the fields' tags, defaults from config.Defaults, and descriptions from the
// comments above the fields. The schema libraries map one Go type to one JSON type, which does not fit ralph.yml: most keys may be
// null, and a lone value stands for a list of one.
package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/project"
	"ralph/policy"
)

type schema = map[string]any

func main() {
	text, err := generate(".")
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate(root string) ([]byte, error) {
	g := generator{comments: map[string]string{}}
	for _, dir := range []string{"internal/config", "internal/project"} {
		if err := g.readComments(filepath.Join(root, dir)); err != nil {
			return nil, err
		}
	}
	text, err := json.MarshalIndent(with(g.object(config.Defaults(policy.Moderate)), schema{
		"$schema":     "https://json-schema.org/draft/2020-12/schema",
		"title":       "ralph.yml",
		"description": "ralph's configuration: .ralph/ralph.yml in a repository, or ralph/ralph.yml in the user's XDG config folder.",
		"$defs": schema{
			"count":     schema{"type": "integer", "minimum": 1},
			"duration":  schema{"type": "string", "pattern": "^([0-9.]+ ?(ns|us|ms|s|m|h) ?)+$"},
			"size":      schema{"type": []string{"string", "integer"}, "pattern": "^[0-9.]+ ?([kmgtKMGT]i?)?[bB]?$", "minimum": 1 << 20},
			"texts":     with(listOf(nonEmpty), schema{"minLength": 1}),
			"variables": listOf(schema{"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*(=|$)"}),
			"price":     with(g.object(config.Price{}), schema{"type": "object", "required": []string{"input", "output"}}),
			"gate":      with(g.object(project.NewGate("", "")), schema{"type": "object", "required": []string{"cmd"}}),
			"role":      with(g.object(config.Role{}), schema{"description": "An agent that differs from the usual one."}),
		},
	}), "", "  ")
	return append(text, '\n'), err
}

var (
	nonEmpty = schema{"type": "string", "minLength": 1}
	scalar   = schema{"type": []string{"string", "number", "boolean"}}
	port     = schema{"type": "integer", "minimum": 1, "maximum": 65535}
)

// byField has the fields whose schema does not follow from their type and tags.
var byField = map[string]schema{
	"Sandbox.Engine":      with(orNull("string"), schema{"examples": []string{"auto", "docker", "runc", "containerd", "kubernetes"}}),
	"Sandbox.Forward":     oneOrMany(port),
	"Limits.BudgetUSD":    {"type": "number", "minimum": 0, "default": 0},
	"Limits.RetryDelay":   {"anyOf": []schema{ref("duration"), {"const": 0}}},
	"Analysis.RecentDays": with(orNull("integer"), schema{"minimum": 0}),
	"Tasks.MinCount":      with(orNull("integer"), schema{"minimum": 1}),
	"Tasks.MaxCount":      with(orNull("integer"), schema{"minimum": 1}),
	"Gate.Cmd":            nonEmpty,
	"Gate.Fatal":          {"type": "boolean"},
	"Service.Health":      {"type": "string", "pattern": "^/"},
}

// byCheck has the check tags that decide a field's schema. The other checks are beyond what a schema can say.
var byCheck = map[string]schema{
	"argument": listOf(scalar),
	"env":      ref("variables"),
	"pattern":  listOf(schema{"type": "string"}),
	"percent":  {"type": "integer", "minimum": 1, "maximum": 100},
	"port":     port,
	"size":     ref("size"),
	"webhook":  with(orNull("string"), schema{"pattern": "^(https?://.+)?$"}),
}

type generator struct {
	// comments holds the comment above each field, by "Type.Field".
	comments map[string]string
}

func (g generator) readComments(dir string) error {
	files, _ := filepath.Glob(filepath.Join(dir, "*.go")) // The pattern is valid.
	for _, path := range files {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return err
		}
		var typeName string
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				typeName = spec.Name.Name
			} else if field, ok := node.(*ast.Field); ok && field.Tag != nil && len(field.Names) == 1 {
				g.comments[typeName+"."+field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
			}
		}
	}
	return nil
}

// object describes a struct, whose values are the defaults.
func (g generator) object(section any) schema {
	properties := schema{}
	for field, value := range reflect.ValueOf(section).Fields() {
		key, name := field.Tag.Get("yaml"), reflect.TypeOf(section).Name()+"."+field.Name
		if key == "" {
			continue
		}
		notes := schema{"description": g.comments[name]}
		if trust := field.Tag.Get("trust"); trust == "other" || trust == "changed" {
			notes["description"] = g.comments[name] + " Needs trust."
		}
		if value.Kind() != reflect.Struct && !value.IsZero() {
			notes["default"] = asWritten(value.Interface(), field.Tag)
		}
		properties[key] = with(g.value(name, field.Tag, value), notes)
	}
	return with(orNull("object"), schema{"additionalProperties": false, "properties": properties})
}

// value describes what a field accepts.
func (g generator) value(name string, tag reflect.StructTag, value reflect.Value) schema {
	if known := byField[name]; known != nil {
		return known
	} else if known := byCheck[tag.Get("check")]; known != nil {
		return known
	} else if tag.Get("oneof") != "" {
		var choices []any
		for choice := range strings.FieldsSeq(tag.Get("oneof")) {
			choices = append(choices, choice)
		}
		return schema{"enum": append(choices, nil)}
	}
	switch value.Interface().(type) {
	case string:
		return orNull("string")
	case bool, *bool:
		return orNull("boolean")
	case int, int64:
		return ref("count")
	case float64:
		if tag.Get("check") == "zero" {
			return schema{"type": "number", "minimum": 0}
		}
		return schema{"type": "number", "exclusiveMinimum": 0}
	case time.Duration:
		return ref("duration")
	case policy.Level:
		return schema{"enum": []string{policy.Minimal.String(), policy.Moderate.String(), policy.Strict.String()}}
	case config.Role:
		return ref("role")
	case map[string]string:
		return mapOf(scalar)
	case map[string]config.Price:
		return mapOf(ref("price"))
	case []project.Gate:
		return oneOrMany(schema{"anyOf": []schema{nonEmpty, ref("gate")}})
	case []project.Service:
		return mapOf(with(g.object(project.Service{}), schema{"description": "A service.", "required": []string{"start"}}))
	case []config.Skill:
		skill := with(g.object(config.Skill{}), schema{"description": "A skill.", "required": []string{"match", "file"}})
		return with(orNull("array"), schema{"items": skill})
	}
	if value.Kind() == reflect.Slice {
		return ref("texts")
	}
	return g.object(value.Interface())
}

// asWritten returns a default in the form that a user would write.
func asWritten(value any, tag reflect.StructTag) any {
	switch duration, _ := value.(time.Duration); {
	case duration > time.Hour && duration%time.Hour == 0:
		return fmt.Sprintf("%dh", duration/time.Hour)
	case duration > 0 && duration%time.Minute == 0:
		return fmt.Sprintf("%dm", duration/time.Minute)
	case tag.Get("check") == "size":
		return fmt.Sprintf("%gg", float64(value.(int64))/(1<<30))
	}
	if text, ok := value.(fmt.Stringer); ok {
		return text.String()
	}
	return value
}

func ref(name string) schema    { return schema{"$ref": "#/$defs/" + name} }
func orNull(kind string) schema { return schema{"type": []string{kind, "null"}} }
func mapOf(item schema) schema  { return with(orNull("object"), schema{"additionalProperties": item}) }

// listOf accepts a list of items, or any one string.
func listOf(item schema) schema {
	return schema{"type": []string{"array", "string", "null"}, "items": item}
}

// oneOrMany accepts a list of items, or one item.
func oneOrMany(item schema) schema {
	return schema{"anyOf": []schema{with(orNull("array"), schema{"items": item}), item}}
}

// with returns a copy of base that has more keywords.
func with(base, more schema) schema {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}
