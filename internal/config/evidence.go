package config

import (
	"errors"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"ralph/internal/project"
)

// Usual is the agent of every role that names no other.
func (a Agent) Usual() Role { return Role{Backend: a.Backend, Model: a.Model, Command: a.Command} }

// Role is an agent that differs from the usual one. The zero Role does not.
type Role struct {
	// The agent. The default is command when agent.command is set, and otherwise the first that is installed and has a key.
	Backend string `yaml:"backend"`
	// The model. The default is the backend's own.
	Model string `yaml:"model"`
	// The program and arguments of the command backend, or one shell command.
	Command []string `yaml:"command" check:"argument"`
}

var roleType = reflect.TypeFor[Role]()

// IsSet reports whether the role names anything.
func (r Role) IsSet() bool { return r.Backend != "" || r.Model != "" || len(r.Command) > 0 }

// Over fills in what the role leaves out from the usual agent. Another backend does not inherit its model.
func (r Role) Over(usual Role) Role {
	if r.Backend == "" && len(r.Command) > 0 {
		r.Backend = "command"
	} else if r.Backend == "" {
		r.Backend = usual.Backend
	}
	if r.Model == "" && r.Backend == usual.Backend {
		r.Model = usual.Model
	}
	if len(r.Command) == 0 {
		r.Command = usual.Command
	}
	return r
}

// Roles chooses an agent for each kind of job.
type Roles struct {
	// Does the tasks.
	Implement Role `yaml:"implement"`
	// Writes tests.
	Test Role `yaml:"test"`
	// Reviews changes.
	Review Role `yaml:"review"`
	// Plans large tasks.
	Plan Role `yaml:"plan"`
	// Researches for autopilot.
	Research Role `yaml:"research"`
	// Writes autopilot's requirements.
	PRD Role `yaml:"prd"`
	// Writes task lists.
	Tasks Role `yaml:"tasks"`
}

// ByName returns the roles that are set, by their keys.
func (r Roles) ByName() map[string]Role {
	roles := map[string]Role{}
	for field, value := range reflect.ValueOf(r).Fields() {
		if role, _ := reflect.TypeAssert[Role](value); role.IsSet() {
			roles[field.Tag.Get("yaml")] = role
		}
	}
	return roles
}

// Verify turns on the extra roles. Nil means that no file says.
type Verify struct {
	// A second agent writes tests.
	Tests *bool `yaml:"tests"`
	// A reviewer must approve each task. With false, only where the tests leave doubt. The default is true.
	Review *bool `yaml:"review"`
}

// Reviews reports whether a reviewer must approve each task.
func (v Verify) Reviews() bool { return v.Review == nil || *v.Review }

// On reports whether a switch is set and true.
func On(setting *bool) bool { return setting != nil && *setting }

// Skill adds the instructions in File to the tasks that Match.
type Skill struct {
	// A glob for a file name or a word in the task.
	Match string `yaml:"match"`
	// A document in the checkout.
	File string `yaml:"file" check:"path"`
}

// UI is about checks in a browser.
type UI struct {
	// agent-browser.
	AgentBrowser AgentBrowser `yaml:"agent_browser"`
}

// AgentBrowser turns on the checking of `agent-browser:` criteria.
type AgentBrowser struct {
	// Check agent-browser: criteria in the final verification.
	Enabled bool `yaml:"enabled"`
}

var serviceName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

// services keeps the order of the file, which is the order in which they start.
func (d *decoder) services(node *yaml.Node, name string, services *[]project.Service) error {
	*services = nil
	return d.pairs(node, name, func(label, value *yaml.Node) error {
		if !serviceName.MatchString(label.Value) {
			return d.errorAt(label, name, errors.New("a service's name may have only letters, digits, dots and hyphens"))
		}
		service := project.Service{Name: label.Value, Timeout: project.DefaultServiceTimeout}
		entry := key{name: joinKey(name, label.Value), value: reflect.ValueOf(&service).Elem()}
		switch err := d.value(value, entry); {
		case err != nil:
			return err
		case strings.TrimSpace(service.Start) == "":
			return d.errorAt(label, entry.name, errors.New("has no command: give it a start"))
		case service.Health != "" && (service.Port == 0 || service.Health[0] != '/'):
			return d.errorAt(label, entry.name, errors.New("health is an HTTP path such as /, and needs a port"))
		}
		*services = append(*services, service)
		return nil
	})
}

func (d *decoder) skill(node *yaml.Node, k key, skill *Skill) error {
	if err := d.section(node, k); err != nil || skill.Match != "" && skill.File != "" {
		return err
	}
	return d.errorAt(node, k.name, errors.New("each entry needs both match and file"))
}
