package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/gateway/cloud"
)

// Env lists variables for a sandbox, each as NAME=value, or as NAME for the host's value.
type Env []string

// credentials belong to a model provider or a forge, and never enter a sandbox.
var credentials = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY",
	"OPENROUTER_API_KEY", "AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN", "AWS_BEARER_TOKEN_BEDROCK",
	"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN",
}

// credentialsIn adds AWS's keys where they pay for the model. Otherwise they are a project's own, which its tests may need.
func credentialsIn(getenv func(string) string) []string {
	if cloud.IsOn(getenv(cloud.UseBedrock)) {
		return append(slices.Clip(credentials), "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
	}
	return credentials
}

// Resolve gives every variable as NAME=value, and leaves out a NAME that the
// host has not set. It refuses a credential under any name.
func (e Env) Resolve(getenv func(string) string) ([]string, error) {
	var resolved []string
	for _, entry := range e {
		if err := checkVariable(entry); err != nil {
			return nil, err
		}
		name, value, literal := strings.Cut(entry, "=")
		if !literal {
			if value = getenv(name); value == "" {
				continue
			}
		}
		for _, credential := range credentialsIn(getenv) {
			// A short dummy key, such as "test", would match by chance.
			const shortestKey = 8
			if secret := strings.TrimSpace(getenv(credential)); len(secret) >= shortestKey && strings.Contains(value, secret) {
				return nil, fmt.Errorf("%s holds the value of %s, and model and forge credentials never enter a sandbox: "+
					"give it a token of its own, or remove it from sandbox.env and sandbox.setup_env", name, credential)
			}
		}
		resolved = append(resolved, name+"="+value)
	}
	return resolved, nil
}

// checkVariable never quotes the entry in its error, since it could hold a secret.
func checkVariable(entry string) error {
	const digits, letters = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	name, _, _ := strings.Cut(entry, "=")
	upper := strings.ToUpper(name)
	if name == "" || strings.Trim(upper, letters+digits) != "" || strings.Contains(digits, name[:1]) {
		return errors.New("an entry is neither NAME nor NAME=value: a name has only letters, digits and underscores")
	}
	if slices.Contains(credentials, upper) {
		return fmt.Errorf("%s is a model or forge credential, and those never enter a sandbox: remove it", name)
	}
	return nil
}

// Credentials returns the values of the model and forge credentials that are set.
func Credentials(getenv func(string) string) (values []string) {
	for _, name := range credentialsIn(getenv) {
		if value := strings.TrimSpace(getenv(name)); value != "" {
			values = append(values, value)
		}
	}
	return values
}
