// Package ralph embeds the files at the top of the repository that the program needs.
package ralph

import _ "embed" // for go:embed

// AgentDockerfile is the content of Dockerfile.agent.
//
//go:embed Dockerfile.agent
var AgentDockerfile string
