package project

import "time"

// DefaultServiceTimeout is how long a service that names no time of its own may take to come up.
const DefaultServiceTimeout = time.Minute

// Service is a program that runs on the sandbox's loopback, beside agents and
// gates. Its tags are those of package config, and Name is its key there.
type Service struct {
	Name  string
	Start string `yaml:"start"`
	// Port is where it listens once it is up, and Health an HTTP path that must then answer. Both are optional.
	Port    int           `yaml:"port" check:"port"`
	Health  string        `yaml:"health"`
	Timeout time.Duration `yaml:"timeout"`
}
