package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"ralph/internal/project"
)

const initialHead = `# ralph's settings for this repository. Every key is optional, and flags override them.
`

const initialTail = `
# limits:
#   max_iterations: 50
#   budget_usd: 20

# Keys that open the sandbox, such as these, take effect after ` + "`ralph trust`" + `.
# safety:
#   allow_hosts: [api.example.com]
# sandbox:
#   copy: [.env.test]
`

// Init writes a checkout's first configuration, and never replaces one.
func Init(root string, found project.Detected) (path string, err error) {
	path = Path(root)
	if err := refuseMisnamed(path); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s: %w; edit it, or delete it to start again", path, fs.ErrExist)
	}
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(initialHead + initialSetup(found.Setup) + initialGates(found.Gates) + initialTail)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}

func initialSetup(setup []string) string {
	text := "\n# Installs the dependencies, and runs again when a manifest changes. Detected when absent.\n"
	if len(setup) == 0 {
		return text + "# setup: [npm ci]\n"
	}
	lines := []string{text + "setup:"}
	for _, cmd := range setup {
		lines = append(lines, "  - "+yamlText(cmd))
	}
	return strings.Join(lines, "\n") + "\n"
}

func initialGates(gates []project.Gate) string {
	text := "\n# A task is done only when these pass. Detected when absent.\n"
	if len(gates) == 0 {
		return text + "# gates: [make test]\n"
	}
	lines := []string{text + "gates:"}
	for _, gate := range gates {
		lines = append(lines, "  - name: "+yamlText(gate.Name), "    cmd: "+yamlText(gate.Cmd))
		if gate.Timeout != project.DefaultGateTimeout && gate.Timeout > 0 {
			lines = append(lines, "    timeout: "+gate.Timeout.String())
		}
		if gate.When != "" {
			lines = append(lines, "    when: "+yamlText(gate.When))
		}
		if !gate.Fatal {
			lines = append(lines, "    fatal: false")
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// yamlText writes a value on one line, and quotes it only where YAML needs that.
func yamlText(text string) string {
	plain, err := yaml.Dump(text, yaml.WithLineWidth(-1))
	if line := strings.TrimSuffix(string(plain), "\n"); err == nil &&
		!strings.ContainsFunc(text+line, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return line
	}
	return strconv.Quote(text)
}
