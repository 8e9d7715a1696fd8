package policy

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"golang.org/x/mod/modfile"
)

// packageReader finds the function that lists a manifest's packages, each with
// its version. The lists only explain a refusal, so a broken file has none.
func packageReader(name string) func(content string) []string {
	switch {
	case name == "go.mod":
		return goModules
	case name == "package.json", name == "composer.json":
		return jsonDependencies
	case name == "package-lock.json", name == "npm-shrinkwrap.json":
		return npmLockedPackages
	case name == "cargo.toml":
		return cargoDependencies
	case name == "pyproject.toml":
		return pythonDependencies
	case name == "cargo.lock", name == "uv.lock", name == "poetry.lock", name == "pdm.lock":
		return tomlLockedPackages
	case name != "modules.txt" && (path.Ext(name) == ".txt" || path.Ext(name) == ".in"):
		return requirements
	}
	return nil
}

func goModules(content string) (packages []string) {
	file, err := modfile.Parse("go.mod", []byte(content), nil)
	if err != nil {
		return nil
	}
	for _, require := range file.Require {
		packages = append(packages, require.Mod.String())
	}
	for _, replace := range file.Replace {
		packages = append(packages, replace.Old.String()+" => "+replace.New.String())
	}
	return packages
}

func jsonDependencies(content string) []string {
	return entries(gjson.Parse(content), "dependencies", "devDependencies", "optionalDependencies", "peerDependencies",
		"overrides", "resolutions", "pnpm.overrides", "require", "require-dev")
}

func npmLockedPackages(content string) (packages []string) {
	const folder = "node_modules/"
	for location, entry := range gjson.Get(content, "packages").Map() {
		if _, after, ok := strings.CutLast(location, folder); ok {
			packages = append(packages, after+"@"+entry.Get("version").String())
		}
	}
	return packages
}

func cargoDependencies(content string) (packages []string) {
	manifest := parseTOML(content)
	sections := append(manifest.Get("target.@values").Array(), manifest, manifest.Get("workspace"))
	for _, section := range sections {
		packages = append(packages, entries(section, "dependencies", "dev-dependencies", "build-dependencies", "patch.crates-io")...)
	}
	return packages
}

func pythonDependencies(content string) []string {
	manifest := parseTOML(content)
	packages := entries(manifest, "tool.poetry.dependencies", "tool.uv.sources")
	for _, list := range []string{
		"project.dependencies", "build-system.requires", "tool.uv.dev-dependencies",
		"project.optional-dependencies.@values.@flatten", "dependency-groups.@values.@flatten",
	} {
		for _, requirement := range manifest.Get(list).Array() {
			if requirement.Type == gjson.String {
				packages = append(packages, requirement.String())
			}
		}
	}
	return packages
}

func tomlLockedPackages(content string) (packages []string) {
	for _, entry := range parseTOML(content).Get("package").Array() {
		packages = append(packages, entry.Get("name").String()+"@"+entry.Get("version").String())
	}
	return packages
}

// requirements leaves out options and URLs, which may hold a password.
func requirements(content string) (packages []string) {
	for line := range strings.Lines(content) {
		line, _, _ = strings.Cut(line, "#")
		line, _, _ = strings.Cut(line, " @ ")
		if line = strings.Trim(line, " \t\r\n\\"); line != "" && line[0] != '-' && !strings.Contains(line, "://") {
			packages = append(packages, line)
		}
	}
	return packages
}

// entries lists tables that map a name to a version, or to a table that has one.
func entries(document gjson.Result, tables ...string) (packages []string) {
	for _, table := range tables {
		for name, version := range document.Get(table).Map() {
			if version.IsObject() {
				version = version.Get("version")
			}
			if version.String() != "" && !strings.Contains(version.String(), "://") {
				name += "@" + version.String()
			}
			packages = append(packages, name)
		}
	}
	return packages
}

// parseTOML lets one query language serve both formats.
func parseTOML(content string) gjson.Result {
	var document map[string]any
	if toml.Unmarshal([]byte(content), &document) != nil {
		return gjson.Result{}
	}
	data, _ := json.Marshal(document) // It fails only for NaN, and then there is no list.
	return gjson.ParseBytes(data)
}
