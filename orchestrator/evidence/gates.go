package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"ralph/policy"
)

// maxScripts bounds the scripts that are followed from the gates.
const maxScripts = 200

var (
	interpreters = []string{
		"sh", "bash", "dash", "zsh", ".", "source", "node", "tsx", "ts-node", "deno", "bun", "python", "python3", "ruby", "perl", "php",
	}
	// preambles come before the program of a command.
	preambles = []string{
		"if", "then", "else", "elif", "do", "while", "!", "{", "exec", "env", "time", "timeout",
		"nice", "npx", "cross-env", "uv", "poetry", "run",
	}
	managers = []string{"npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p", "turbo"}
)

// settings are the files that tell a tool what to check, by a word that shows the tool in a command.
var settings = map[string]string{
	"make":          "GNUmakefile makefile Makefile *.mk",
	"just":          "justfile Justfile",
	"go":            "go.work",
	"golangci-lint": ".golangci.*",
	"cargo":         ".cargo/config .cargo/config.toml rust-toolchain rust-toolchain.toml",
	"pytest":        "pytest.ini .pytest.ini pytest.toml tox.ini conftest.py pytest.py pytest/__main__.py sitecustomize.py",
	"unittest":      "unittest.py unittest/__main__.py sitecustomize.py",
	"npm":           ".npmrc",
	"pnpm":          ".npmrc pnpm-workspace.yaml .pnpmfile.cjs",
	"yarn":          ".npmrc .yarnrc .yarnrc.yml .yarn/releases/*",
	"jest":          "jest.config.*",
	"vitest":        "vitest.config.* vitest.workspace.* vite.config.*",
	"mocha":         ".mocharc*",
	"playwright":    "playwright.config.*",
	"tsc":           "tsconfig*.json",
	"eslint":        "eslint.config.* .eslintrc* .eslintignore",
}

// gateInputs is what the gates execute in a tree.
type gateInputs struct {
	tree fs.FS
	// files are scripts, tools are keys of settings, and words all that a package manager is given.
	files, tools, words map[string]bool
	followed            int
}

// GatesEdited says how a change alters a script or a definition that the gate
// commands execute in the tree before it, or returns "".
func GatesEdited(commands []string, before fs.FS, changes []policy.Change) (string, error) {
	r := gateInputs{tree: before, files: map[string]bool{}, tools: map[string]bool{}, words: map[string]bool{}}
	for _, command := range commands {
		r.follow(".", command)
	}
	for _, change := range changes {
		if edits, err := r.editedBy(change); err != nil {
			return "", err
		} else if edits {
			return "it changes " + change.Path + ", which decides what a gate runs", nil
		}
	}
	return "", nil
}

// follow finds what shell code or a Makefile runs. It may find too much, since a false match costs only a review.
func (r *gateInputs) follow(dir, script string) {
	if r.followed++; r.followed > maxScripts {
		return
	}
	for command := range strings.FieldsFuncSeq(script, func(c rune) bool { return strings.ContainsRune("\n;&|()`", c) }) {
		words := strings.FieldsFunc(command, func(c rune) bool { return strings.ContainsRune(" \t\r\"'", c) })
		for _, word := range words {
			r.useTool(dir, path.Base(strings.TrimLeft(word, "@")))
		}
		if len(words) > 1 && words[0] == "cd" {
			dir = path.Join(dir, words[1])
		}
		r.command(dir, words)
	}
}

func (r *gateInputs) useTool(dir, name string) {
	if settings[name] == "" || r.tools[name] {
		return
	}
	r.tools[name] = true
	if name == "make" {
		r.execute(dir, "Makefile")
	}
}

func (r *gateInputs) command(dir string, words []string) {
	interpreted := false
	for i, word := range words {
		word = strings.TrimLeft(word, "@")
		switch name := path.Base(word); {
		case slices.Contains(managers, name) && !interpreted:
			r.packageScripts(dir, words[i+1:])
			return
		case slices.Contains(interpreters, name):
			interpreted = true
		case word == "" || word[0] == '-' || strings.Contains(word, "=") || slices.Contains(preambles, word) || word[0] >= '0' && word[0] <= '9':
		default:
			// With --test or --check the argument is a file to be checked, not a gate's script. TestsWeakened judges changes to tests.
			if (interpreted || strings.Contains(word, "/")) && !slices.Contains(words, "--test") && !slices.Contains(words, "--check") {
				r.execute(dir, word)
			}
			return
		}
	}
}

func (r *gateInputs) execute(dir, name string) {
	name = path.Join(dir, strings.TrimPrefix(name, "/workspace/"))
	if content, err := fs.ReadFile(r.tree, name); err == nil && !r.files[name] {
		r.files[name] = true
		if extension := path.Ext(name); extension == "" || extension == ".sh" || extension == ".bash" {
			r.follow(dir, string(content))
		}
	}
}

func (r *gateInputs) packageScripts(dir string, words []string) {
	content, _ := fs.ReadFile(r.tree, path.Join(dir, "package.json"))
	scripts := scriptsOf(content)
	for _, word := range words {
		for _, name := range []string{"pre" + word, word, "post" + word} {
			if known := r.words[name+"\x00"+dir]; !known {
				r.words[name], r.words[name+"\x00"+dir] = true, true
				if scripts[name] != "" {
					r.follow(dir, scripts[name])
				}
			}
		}
	}
}

// scriptsOf returns a package.json's scripts, and its settings for test runners under names that no script has.
func scriptsOf(manifest []byte) map[string]string {
	var fields struct {
		Scripts                      map[string]string
		Jest, Mocha, Ava, Workspaces json.RawMessage
	}
	_ = json.Unmarshal(bytes.TrimPrefix(manifest, []byte("\uFEFF")), &fields) // A broken file has no scripts, and fails its gate.
	scripts := map[string]string{
		runnerSettings: strings.Join(strings.Fields(string(slices.Concat(fields.Jest, fields.Mocha, fields.Ava, fields.Workspaces))), ""),
	}
	maps.Copy(scripts, fields.Scripts)
	return scripts
}

const runnerSettings = "\x00settings"

func (r *gateInputs) editedBy(change policy.Change) (bool, error) {
	// Programs in these folders come first on a gate's PATH, so they can replace any tool.
	inDependencies := strings.Contains("/"+change.Path+"/", "/node_modules/") || strings.HasPrefix(change.Path+"/", ".venv/")
	if r.files[change.Path] || inDependencies {
		return true, nil
	}
	for tool := range r.tools {
		for pattern := range strings.FieldsSeq(settings[tool]) {
			names := strings.Split(change.Path, "/")
			end := path.Join(names[max(0, len(names)-1-strings.Count(pattern, "/")):]...)
			if matched, _ := path.Match(pattern, end); matched {
				return true, nil
			}
		}
	}
	switch name := path.Base(change.Path); {
	case name == "package.json" && len(r.words) > 0 && change.Kind != policy.Added:
		return differ(change, func(content []byte) string {
			var used []string
			for name, script := range scriptsOf(content) {
				if r.words[name] || name == runnerSettings {
					used = append(used, name+"="+script)
				}
			}
			slices.Sort(used)
			return strings.Join(used, "\n")
		})
	case name == "pyproject.toml" || name == "setup.cfg":
		return differ(change, func(content []byte) string { return sections(content, "pytest") })
	case name == "Cargo.toml" && r.tools["cargo"]:
		return differ(change, func(content []byte) string {
			return strings.Join(cargoTests().FindAllString(string(content), -1), "\n")
		})
	case name == "go.mod" && r.tools["go"]:
		// A new module inside the tree takes its packages out of ./...
		_, err := fs.Stat(r.tree, path.Dir(change.Path))
		return change.Kind == policy.Added && err == nil, nil
	}
	return false, nil
}

var cargoTests = pattern(`(?m)^\s*(test|doctest|harness|autotests|exclude|default-members)\s*=.*`)

// differ reports whether a change alters the part of a file that pick returns.
func differ(change policy.Change, pick func(content []byte) string) (bool, error) {
	var parts [2]string
	var err error
	for i, read := range []func() ([]byte, error){change.Old, change.New} {
		var content []byte
		if read != nil {
			var readErr error
			content, readErr = read()
			err = errors.Join(err, readErr)
		}
		parts[i] = pick(content)
	}
	return parts[0] != parts[1], err
}

// sections returns the lines of a TOML or INI file that mention a word, or lie under a heading that does.
func sections(content []byte, word string) string {
	var picked strings.Builder
	inside := false
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			inside = strings.Contains(line, word)
		}
		if inside && line != "" || strings.HasPrefix(line, word+".") {
			picked.WriteString(line + "\n")
		}
	}
	return picked.String()
}
