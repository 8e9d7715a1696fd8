package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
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
	"bun":           "bunfig.toml",
	"mvn":           ".mvn/*.config .mvn/extensions.xml",
	"mvnw":          ".mvn/*.config .mvn/extensions.xml .mvn/wrapper/*",
	"gradle":        "gradle.properties",
	"gradlew":       "gradle.properties gradle/wrapper/*",
	"ctest":         "CTestCustom.cmake CMakePresets.json",
	"tsc":           "tsconfig*.json",
	"eslint":        "eslint.config.* .eslintrc* .eslintignore",
}

// gateInputs is what the gates execute in a tree.
type gateInputs struct {
	tree fs.FS
	// files are scripts, tools are keys of settings, and words all that a package manager is given.
	files, tools, words map[string]bool
	// targets are those of make that are not phony.
	targets  []string
	followed int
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
		if found, err := reachesRunner(change); err != nil {
			return "", err
		} else if found != "" {
			return fmt.Sprintf("%s now has %q, with which code can alter what the tests report", change.Path, found), nil
		}
	}
	return "", nil
}

var (
	// reportText is what code needs in order to write results of its own.
	reportText = pattern(`\.ralph-tests|--- PASS|test result: ok|<testcase|surefire-reports`)
	// testAware is how code that is no test finds out that it is being tested, or replaces an assertion.
	testAware = pattern(`PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST|testing\.Testing\(|cfg!?\(not\(test\)|cfg!\(test\)`,
		`\b(assert|expect|TestCase|unittest|pytest)['")]*(\.\w+)+ *=[^=]`)
)

// reachesRunner returns some new text with which a file could make failing tests seem to pass. Their results cannot show that.
func reachesRunner(change policy.Change) (found string, err error) {
	if slices.Contains([]string{".md", ".rst", ".txt"}, path.Ext(change.Path)) {
		return "", nil
	}
	before, after, err := contents(change)
	old := map[string]bool{}
	for line := range strings.Lines(before) {
		old[line] = true
	}
	for line := range strings.Lines(after) {
		if old[line] {
			continue
		} else if found = reportText().FindString(line); found == "" && !IsTest(change.Path) {
			found = testAware().FindString(line)
		}
		if found != "" {
			break
		}
	}
	return found, err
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
		if len(words) > 0 && words[0] == "make" {
			r.noteTargets(dir, words[1:])
		}
		r.command(dir, words)
	}
}

// noteTargets finds the targets that a new file or folder of their name would make up to date, so that make runs nothing.
func (r *gateInputs) noteTargets(dir string, targets []string) {
	makefile, _ := fs.ReadFile(r.tree, path.Join(dir, "Makefile"))
	phony := strings.Fields(strings.Join(phonyTargets().FindAllString(string(makefile), -1), " "))
	for _, target := range targets {
		if _, err := fs.Stat(r.tree, path.Join(dir, target)); err != nil && !slices.Contains(phony, target) {
			r.targets = append(r.targets, path.Join(dir, target))
		}
	}
}

var phonyTargets = pattern(`(?m)^\.PHONY *:.*`)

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
			// With --test or --check the argument is a file to be checked, not a gate's script.
			checked := slices.Contains(words, "--test") || slices.Contains(words, "--check") || words[0] == "node" && slices.Contains(words, "-c")
			if (interpreted || strings.Contains(word, "/")) && !checked {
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
	isTarget := slices.ContainsFunc(r.targets, func(target string) bool { return strings.HasPrefix(change.Path+"/", target+"/") })
	if r.files[change.Path] || inDependencies || isTarget {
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
	case testSettings[name] != nil:
		return differ(change, func(content []byte) string {
			return strings.Join(testSettings[name]().FindAllString(string(content), -1), "\n")
		})
	case name == "CMakeLists.txt" || path.Ext(name) == ".cmake":
		// A new test is no edit. One that keeps its name while its command changes would go unnoticed.
		before, after, err := contents(change)
		return !containsAll(cmakeTests().FindAllString(after, -1), cmakeTests().FindAllString(before, -1)) ||
			!containsAll(cmakeOutcomes().FindAllString(before, -1), cmakeOutcomes().FindAllString(after, -1)), err
	}
	return false, nil
}

var (
	// testSettings finds the parts of a manifest that decide how tests are run and reported. That tests go missing, their results show.
	testSettings = map[string]func() *regexp.Regexp{
		"Cargo.toml":       pattern(`(?m)^\s*harness\s*=.*`),
		"pom.xml":          pattern(`(?s)<build>.*?</build>`, `<(argLine|enableAssertions)>[^<]*`),
		"build.gradle":     gradleTests,
		"build.gradle.kts": gradleTests,
	}
	gradleTests   = pattern(`(?ms)^(\w[^\n]*)?\b[Tt]est\b[^\n]*\{\r?$.*?^\}`, `(?m)^.*\b([Tt]est\.|srcDirs?\b).*`)
	cmakeTests    = pattern(`(?i)\b(add_test|add_executable)\s*\(\s*[^)\s]+\s+[^)\s]+(\s+COMMAND[^)]*)?`)
	cmakeOutcomes = pattern(`\b(WILL_FAIL|PASS_REGULAR_EXPRESSION|NDEBUG)\b[^)\n]*`)
)

// differ reports whether a change alters the part of a file that pick returns.
func differ(change policy.Change, pick func(content []byte) string) (bool, error) {
	before, after, err := contents(change)
	return pick([]byte(before)) != pick([]byte(after)), err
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

// stopsEarly matches what has a shell script leave out its later steps.
var stopsEarly = pattern(`&&|\|\| *exit|\bset +-\w*e|errexit|^#!.* -\w*e`)

// OneStep reports whether a gate is a single command, so that no later step is left out when its tests fail.
// It looks into shell scripts and those of package.json, and takes a task runner to have several steps.
func OneStep(command string, tree fs.FS) bool {
	words := strings.Fields(command)
	if len(words) == 0 || stopsEarly().MatchString(command) || slices.Contains([]string{"make", "just", "task", "tox", "rake"}, words[0]) {
		return false
	}
	content, _ := fs.ReadFile(tree, "package.json")
	scripts := scriptsOf(content)
	return !slices.ContainsFunc(words, func(word string) bool {
		if script := scripts[word]; slices.Contains(managers, words[0]) && script != "" {
			return scripts["post"+word] != "" || slices.Contains(managers, strings.Fields(script + " .")[0]) || !OneStep(script, tree)
		}
		file, _ := fs.ReadFile(tree, path.Clean(word))
		return (path.Ext(word) == ".sh" || path.Ext(word) == "") && stopsEarly().Match(file)
	})
}
