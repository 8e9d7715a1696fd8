package config

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"ralph/internal/project"
)

// maxExpansion bounds the text that aliases can make of a small file. Depth
// needs no bound of its own, since decoding follows the finite type of Config.
const maxExpansion = 8 * maxFileSize

// decoder fills a Config from YAML nodes. Unlike the library's own, it knows the
// key and the line of every value. It replaces lists and maps and never edits
// them, so a copy of the Config from before stays as it was.
type decoder struct {
	file     string
	request  Request
	lines    map[string]int
	expanded int
}

func newDecoder(file string, request Request) *decoder {
	return &decoder{file: file, request: request, lines: map[string]int{}}
}

func (d *decoder) document(text string, config *Config) error {
	stream := yaml.NewDecoder(strings.NewReader(text))
	for seen := false; ; {
		var document yaml.Node
		err := stream.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return d.syntaxError(text, err)
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		if seen {
			return d.errorAt(&document, "", errors.New("a second document starts here: remove the line of dashes"))
		}
		seen = true
		if err := d.value(document.Content[0], key{value: reflect.ValueOf(config).Elem()}); err != nil {
			return err
		}
	}
}

func (d *decoder) syntaxError(text string, err error) error {
	remedy := "indent with spaces, not tabs, and quote a value that has a colon or starts with a symbol"
	if before, _, found := strings.Cut(text, "\u00a0"); found {
		remedy = fmt.Sprintf("line %d has a no-break space, so type a plain one there", strings.Count(before, "\n")+1)
	} else if strings.HasPrefix(text, "```") {
		remedy = "remove the Markdown fence around the text"
	}
	if problem, ok := errors.AsType[*yaml.LoadError](err); ok {
		return fmt.Errorf("%s:%d: not valid YAML: %s; %s", d.file, max(problem.Mark.Line, 1), problem.Message, remedy)
	}
	return fmt.Errorf("%s: not valid YAML: %w; %s", d.file, err, remedy)
}

func (d *decoder) errorAt(node *yaml.Node, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case name == "":
		return fmt.Errorf("%s:%d: %w", d.file, node.Line, err)
	}
	return fmt.Errorf("%s:%d: %s: %w", d.file, node.Line, name, err)
}

func (d *decoder) value(node *yaml.Node, k key) error {
	node = followAlias(node)
	const nodeCost = 8
	if d.expanded += nodeCost + len(node.Value); d.expanded > maxExpansion {
		return d.errorAt(node, k.name, errors.New("the file's aliases expand too far: write the values out"))
	}
	switch target := k.value.Addr().Interface().(type) {
	case *[]project.Gate:
		return d.gates(node, k.name, target)
	case *[]project.Service:
		return d.services(node, k.name, target)
	case *Skill:
		return d.skill(node, k, target)
	case *map[string]Price:
		return d.prices(node, k.name, target)
	case *map[string]string:
		return d.labels(node, k.name, target)
	}
	switch {
	case k.value.Kind() == reflect.Slice:
		return d.list(node, k)
	case k.value.Kind() == reflect.Struct && k.value.Type() != mountType:
		return d.section(node, k)
	case node.Kind != yaml.ScalarNode:
		return d.errorAt(node, k.name, errors.New("wants a single value: put it in quotes if it has a colon or brackets"))
	}
	return d.errorAt(node, k.name, d.scalar(node.Value, k))
}

func (d *decoder) section(node *yaml.Node, k key) error {
	return d.pairs(node, k.name, func(name, value *yaml.Node) error {
		for field, target := range k.value.Fields() {
			if name.Value == "" || field.Tag.Get("yaml") != name.Value {
				continue
			}
			if isNull(value) {
				return nil
			}
			child := key{name: joinKey(k.name, name.Value), tag: field.Tag, value: target}
			d.lines[child.name] = name.Line
			return d.value(value, child)
		}
		return d.errorAt(name, "", unknownKey(k.value.Type(), k.name, name.Value))
	})
}

func (d *decoder) pairs(node *yaml.Node, section string, each func(name, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode {
		return d.errorAt(node, section, errors.New("wants lines of the form `key: value`, with a space after the colon"))
	}
	seen := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		name := followAlias(node.Content[i])
		if line, twice := seen[name.Value]; twice {
			return d.errorAt(name, section, fmt.Errorf("%q is already set on line %d: keep one of the two", name.Value, line))
		}
		seen[name.Value] = name.Line
		if err := each(name, followAlias(node.Content[i+1])); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) list(node *yaml.Node, k key) error {
	if node.Kind == yaml.ScalarNode && node.Value != "" && k.tag.Get("check") == "argument" {
		k.value.Set(reflect.ValueOf([]string{"sh", "-c", node.Value}))
		return nil
	}
	items := itemsOf(node)
	list := reflect.MakeSlice(k.value.Type(), len(items), len(items))
	for i, item := range items {
		if item = followAlias(item); item.Kind == yaml.ScalarNode && strings.TrimSpace(item.Value) == "" && k.tag.Get("check") != "argument" {
			return d.errorAt(item, k.name, errors.New("has an empty entry: remove it, or write [] for an empty list"))
		}
		if err := d.value(item, key{name: k.name, tag: k.tag, value: list.Index(i)}); err != nil {
			return err
		}
	}
	k.value.Set(list)
	return nil
}

// prices adds to the models of the file before.
func (d *decoder) prices(node *yaml.Node, name string, prices *map[string]Price) error {
	merged := map[string]Price{}
	maps.Copy(merged, *prices)
	*prices = merged
	return d.pairs(node, name, func(model, value *yaml.Node) error {
		const unset = -1
		price := Price{Input: unset, Output: unset, CacheRead: unset, CacheWrite: unset}
		entry := key{name: fmt.Sprintf("%s[%.64q]", name, model.Value), value: reflect.ValueOf(&price).Elem()}
		if err := d.value(value, entry); err != nil {
			return err
		}
		if price.Input == unset || price.Output == unset {
			return d.errorAt(model, entry.name, errors.New("needs both input and output, in US dollars for a million tokens"))
		}
		// No token is counted as free unless the file says so.
		for _, cached := range []*float64{&price.CacheRead, &price.CacheWrite} {
			if *cached == unset {
				*cached = price.Input
			}
		}
		merged[model.Value] = price
		return nil
	})
}

// labels replaces those of the file before.
func (d *decoder) labels(node *yaml.Node, name string, labels *map[string]string) error {
	*labels = map[string]string{}
	return d.pairs(node, name, func(label, value *yaml.Node) error {
		var text string
		err := d.value(value, key{name: fmt.Sprintf("%s[%.64q]", name, label.Value), value: reflect.ValueOf(&text).Elem()})
		(*labels)[label.Value] = text
		return err
	})
}

// itemsOf takes a lone value as a list of one.
func itemsOf(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
