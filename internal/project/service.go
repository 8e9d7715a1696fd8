package project

import "time"

// DefaultServiceTimeout is how long a service that names no time of its own may take to come up.
const DefaultServiceTimeout = time.Minute

// Service is a program that runs on the sandbox's loopback, beside agents and
// gates. Its tags are those of package config, and Name is its key there.
type Service struct {
	Name string
	// The shell command.
	Start string `yaml:"start"`
	// Where it listens once it is up.
	Port int `yaml:"port" check:"port"` // Optional.
	// An HTTP path that must answer.
	Health string `yaml:"health"` // Optional.
	// How long it may take to come up.
	Timeout time.Duration `yaml:"timeout"`
}
