package agent

import "ralph/internal/gateway"

// defaultModels are for the agents that have no default of their own.
var defaultModels = map[gateway.Provider]string{
	gateway.Anthropic: "claude-sonnet-5-6",
	gateway.OpenAI:    "gpt-6.2-sol",
}
