package agent

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"ralph/internal/gateway"
)

// preferred is the order in which Choose tries the backends.
var preferred = []string{"claude", "codex", "gemini", "opencode", "openclaw", "builtin"}

// Choose picks a backend when none is named: the first that is installed and has a key. why explains the choice to the user, including any
// key that was set but could not be used.
//
// A provider that is set up wrongly, or that the gateway cannot serve, is an error. Falling back on another would surprise the user.
func Choose(installed func(program string) bool, usable func(gateway.Needs) error) (name, why string, err error) {
	var lacks, passedOver []string
	for _, name := range preferred {
		backend, err := New(Settings{Backend: name, Usable: usable})
		if err == nil {
			err = usable(backend.Needs())
		}
		if err != nil && !errors.Is(err, gateway.ErrNoKey) {
			return "", "", err
		}
		var missing []string
		if program := backend.Program(); program != "" && !installed(program) {
			missing = append(missing, program+" is not on PATH")
		}
		switch provider := backend.Needs().Provider; {
		case err != nil:
			missing = append(missing, err.Error())
		case len(missing) == 0:
			return name, strings.Join(append([]string{whyUsable(backend)}, passedOver...), "; "), nil
		case name == "claude":
			passedOver = append(passedOver, fmt.Sprintf("there is a key for %s, but %s", provider, missing[0]))
		}
		lacks = append(lacks, fmt.Sprintf("  %s: %s", name, strings.Join(missing, "; ")))
	}
	return "", "", fmt.Errorf("no agent can run here. Give one of these what it lacks, or set agent.command with --backend command:\n%s",
		strings.Join(lacks, "\n"))
}

// Serving wraps usable, for Choose, so that it accepts only the provider that the model's name points to. Otherwise work meant for a local
// model could go to a cloud provider whose key happens to be set.
func Serving(model string, usable func(gateway.Needs) error) func(gateway.Needs) error {
	if model == "" || claudeAlias.MatchString(model) {
		return usable
	}
	meant := chooseRoute(Settings{Model: model, Usable: func(needs gateway.Needs) error {
		needs.Keyless = needs.Provider == gateway.OpenAI
		return usable(needs)
	}}).provider
	return func(needs gateway.Needs) error {
		if needs.Provider != meant {
			return fmt.Errorf("%w that fits: the model %s is taken to be one for %s", gateway.ErrNoKey, model, meant)
		}
		return usable(needs)
	}
}

// claudeAlias matches Claude Code's own short names for models.
var claudeAlias = regexp.MustCompile(`^(sonnet|opus|haiku|fable|default)`)

func whyUsable(b Backend) string {
	if b.Program() == "" {
		return fmt.Sprintf("the provider %s is set up, and no agent program for it is installed", b.Needs().Provider)
	}
	return fmt.Sprintf("it is installed, and there is a key for %s", b.Needs().Provider)
}
