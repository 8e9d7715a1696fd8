package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"ralph/internal/project"
)

// gates reads entries that are a bare command or a section. A gate without a
// name is called by its command.
func (d *decoder) gates(node *yaml.Node, name string, gates *[]project.Gate) error {
	// `gates: false` would otherwise be a gate that runs false(1).
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!bool" {
		return d.errorAt(node, name, errors.New("wants a list: write [] for no gates, or leave the key out to detect them"))
	}
	*gates = []project.Gate{}
	named := map[string]bool{}
	for _, item := range itemsOf(node) {
		gate := project.NewGate("", "")
		target := reflect.ValueOf(&gate)
		if followAlias(item).Kind == yaml.ScalarNode {
			target = reflect.ValueOf(&gate.Cmd)
		}
		if err := d.value(item, key{name: name, value: target.Elem()}); err != nil {
			return err
		}
		if strings.TrimSpace(gate.Cmd) == "" {
			return d.errorAt(item, name, errors.New("a gate has no command: give it a cmd"))
		}
		gate.Name = cmp.Or(gate.Name, strings.Join(strings.Fields(gate.Cmd), " "))
		if named[gate.Name] {
			return d.errorAt(item, name, fmt.Errorf("two gates are called %q: give each a name of its own", gate.Name))
		}
		named[gate.Name] = true
		*gates = append(*gates, gate)
	}
	return nil
}
