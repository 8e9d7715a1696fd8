package images

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"ralph"
	"ralph/internal/certificates"
)

// Dockerfile is the name of the Dockerfile in a Recipe's build context.
const Dockerfile = "Dockerfile.agent"

// Recipe is one way to build Dockerfile.agent.
type Recipe struct {
	// Base replaces the Dockerfile's base image, unless it is empty.
	Base       string
	Toolchains Toolchains
}

// Arg is a build argument.
type Arg struct{ Name, Value string }

// Args returns the build arguments that differ from the Dockerfile's own.
func (r Recipe) Args() []Arg {
	var args []Arg
	for _, arg := range []Arg{
		{"BASE_IMAGE", r.Base},
		{"GO_VERSION", r.Toolchains.Go},
		{"NODE_VERSION", r.Toolchains.Node},
		{"PYTHON_VERSION", r.Toolchains.Python},
		{"RUST_VERSION", r.Toolchains.Rust},
	} {
		if arg.Value != "" {
			args = append(args, arg)
		}
	}
	return args
}

// Name is the name of the result. Projects with the same toolchains share it.
func (r Recipe) Name() string {
	sum := sha256.Sum256(fmt.Appendln(nil, ralph.AgentDockerfile, r.Args()))
	return fmt.Sprintf("ralph-agent:%x", sum[:6])
}

// WriteContext writes the build context as a tar archive. It holds the
// Dockerfile and the host's CA certificates, and nothing of the project.
func (r Recipe) WriteContext(w io.Writer) error {
	return tree{
		"/" + Dockerfile: {data: []byte(ralph.AgentDockerfile)},
		"/host-ca.pem":   {data: certificates.Host(os.Getenv)},
	}.writeTar(w)
}
