package project

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const venvPython = ".venv/bin/python"

var (
	// pip builds a package that has no wheel with the last two, and always asks rustc for its version.
	pythonPrograms = []string{"python3", "python", "pip", "pip3", "cc", "rustc"}
	// testGroups are the usual names of the extras and groups that tests need.
	testGroups       = []string{"dev", "test", "tests", "testing"}
	requirementFiles = []string{
		"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt",
		"requirements-test.txt", "requirements_test.txt", "test-requirements.txt",
		"requirements/base.txt", "requirements/dev.txt", "requirements/test.txt",
	}
)

type pyproject struct {
	BuildSystem *struct{} `toml:"build-system"`
	Project     struct {
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	// Groups hold requirements, and tables that include another group.
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct{ UV *struct{} }
}

func detectPython(t tree) Detected {
	if !t.has("pyproject.toml", "setup.py") && !t.has(requirementFiles...) {
		return Detected{}
	}
	var manifest pyproject
	_ = toml.Unmarshal([]byte(t.read("pyproject.toml")), &manifest) // pip and uv report a broken file.
	namesPytest := func(file string) bool { return strings.Contains(t.read(file), "pytest") }
	tests := findPythonTests(t, slices.ContainsFunc(append([]string{"pyproject.toml", "setup.cfg"}, requirementFiles...), namesPytest))
	if t.has("uv.lock") || manifest.Tool.UV != nil {
		return withUV(t, manifest, tests)
	}
	return withPip(pipArguments(t, manifest), tests)
}

// detectPythonScripts serves a project that has tests and no manifest at all.
func detectPythonScripts(t tree) Detected {
	if tests := findPythonTests(t, false); tests.arguments != "" {
		return withPip(nil, tests)
	}
	return Detected{}
}

func withUV(t tree, manifest pyproject, tests pythonTests) Detected {
	words := []string{"uv", "sync", "--all-packages"}
	for _, name := range testGroups {
		if _, ok := manifest.Groups[name]; ok && name != "dev" {
			words = append(words, "--group", name)
		}
		if _, ok := manifest.Project.Extras[name]; ok {
			words = append(words, "--extra", name)
		}
	}
	sync := strings.Join(words, " ")
	setup := []string{sync + " --locked"}
	if !t.has("uv.lock") {
		setup = []string{leavingNoLock(sync, "uv.lock")}
	}
	if tests.pytest {
		setup = append(setup, "[ -x .venv/bin/pytest ] || uv pip install pytest")
	}
	return Detected{Setup: setup, Gates: tests.gates(venvPython), Programs: append([]string{"uv", "uvx"}, pythonPrograms...)}
}

func withPip(arguments []string, tests pythonTests) Detected {
	if tests.pytest {
		arguments = append(arguments, "pytest")
	}
	if len(arguments) == 0 {
		return Detected{Gates: tests.gates("python3"), Programs: pythonPrograms}
	}
	return Detected{
		Setup:    []string{"python3 -m venv .venv", venvPython + " -m pip install " + strings.Join(arguments, " ")},
		Gates:    tests.gates(venvPython),
		Programs: pythonPrograms,
	}
}

func pipArguments(t tree, manifest pyproject) (arguments []string) {
	for _, file := range requirementFiles {
		if strings.TrimSpace(t.read(file)) != "" {
			arguments = append(arguments, "-r", file)
		}
	}
	var extras, requirements []string
	for _, name := range testGroups {
		if _, ok := manifest.Project.Extras[name]; ok {
			extras = append(extras, name)
		}
		for _, entry := range manifest.Groups[name] {
			if requirement, ok := entry.(string); ok {
				requirements = append(requirements, requirement)
			}
		}
	}
	// An application without a build system is often no installable package.
	switch installable := manifest.BuildSystem != nil || t.has("setup.py"); {
	case installable && len(extras) > 0:
		arguments = append(arguments, "-e", quote(".["+strings.Join(extras, ",")+"]"))
	case installable:
		arguments = append(arguments, "-e", ".")
	default:
		for _, name := range extras {
			requirements = append(requirements, manifest.Project.Extras[name]...)
		}
		requirements = slices.Concat(manifest.Project.Dependencies, requirements)
	}
	for _, requirement := range requirements {
		arguments = append(arguments, quote(requirement))
	}
	return arguments
}
