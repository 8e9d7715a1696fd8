package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// pathRule protects files by name, from a level upwards.
type pathRule struct {
	from Level
	// what and examples describe the files to people and to agents.
	what, examples string
	// manifest marks the rule for dependency files. steers marks the rules for files from which an agent takes instructions.
	manifest, steers bool
	// patterns are in lower case and match at any depth. One that matches a
	// folder covers all that is in it.
	patterns string
}

// The rules of lower levels come first, since the first that matches decides.
var pathRules = []pathRule{
	{from: Moderate, what: "a CI file", examples: ".github/workflows/ or .gitlab-ci.yml", patterns: `
		.github/workflows .github/actions .github/dependabot.y*ml .gitea/workflows .forgejo/workflows
		*.gitlab-ci.y*ml .gitlab-ci .gitlab/ci .circleci .buildkite .ci .semaphore .teamcity .tekton
		.travis.y*ml .drone.y*ml .drone.star .drone.jsonnet .woodpecker .woodpecker.y*ml .cirrus.y*ml .cirrus.star
		jenkinsfile jenkinsfile.* *.jenkinsfile azure-pipelines*.y*ml .azure-pipelines .azure-pipelines.y*ml
		bitbucket-pipelines.y*ml appveyor.y*ml .appveyor.y*ml cloudbuild.y*ml buildspec.y*ml`},
	{from: Moderate, what: "a git hook", examples: ".husky/ or .pre-commit-config.yaml", patterns: `
		.husky .huskyrc* husky.config.* .githooks .git-hooks .pre-commit-config.y*ml .overcommit.yml .simple-git-hooks.*
		.lefthook .lefthook.* .lefthook-local* lefthook.y*ml lefthook.toml lefthook.json lefthook-local.*`},
	{from: Moderate, what: "the list of submodules", examples: ".gitmodules", patterns: `.gitmodules`},
	{from: Moderate, what: "a settings file of an agent", examples: ".claude/ or .mcp.json", steers: true, patterns: `
		.claude .claude.json .mcp.json .codex .agents .gemini .opencode opencode.json opencode.jsonc .openclaw
		.cursor/*.json .cursor/hooks .windsurf/*.json .aider.conf.yml .vscode/mcp.json .github/hooks .github/agents`},
	{from: Strict, what: "an instruction file for agents", examples: "CLAUDE.md or AGENTS.md", steers: true, patterns: `
		claude.md claude.local.md agents.md agents.override.md gemini.md .cursorrules .windsurfrules .clinerules
		.cursor .windsurf .github/copilot-instructions.md .github/instructions`},
}

var manifestRule = pathRule{from: Strict, what: "a dependency manifest", examples: "package.json, go.mod or a lock file", manifest: true}

// ruleFor finds the rule that covers a change, at whatever level.
func ruleFor(change Change) (pathRule, bool) {
	names := foldPath(change.Path)
	for _, rule := range pathRules {
		for pattern := range strings.FieldsSeq(rule.patterns) {
			if covers(pattern, names, change.Mode == Symlink) {
				return rule, true
			}
		}
	}
	return manifestRule, IsManifest(change.Path)
}

// SteersAgents reports whether an agent would take instructions or settings from a path.
func SteersAgents(path string, mode Mode) bool {
	rule, found := ruleFor(Change{Path: path, Mode: mode})
	return found && rule.steers
}

// covers matches a pattern of one or two names anywhere in a path. A symlink with the first name matches too, since its target could
// contain the second.
func covers(pattern string, names []string, symlink bool) bool {
	first, second, two := strings.Cut(pattern, "/")
	for i, name := range names {
		last := i == len(names)-1
		if matchName(first, name) && (!two || last && symlink || !last && matchName(second, names[i+1])) {
			return true
		}
	}
	return false
}

func matchName(pattern, name string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == name
	}
	matched, _ := path.Match(pattern, name) // The patterns are constants.
	return matched
}

// foldPath splits a path into names as the most forgiving file system sees them:
// macOS ignores case and invisible characters, and Windows trailing dots and spaces.
func foldPath(file string) []string {
	file = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, path.Clean(file))
	names := strings.FieldsFunc(file, func(r rune) bool { return r == '/' || r == '\\' })
	for i, name := range names {
		names[i] = strings.TrimRight(name, ". ")
	}
	return names
}

func within(names, folder []string) bool {
	return len(names) >= len(folder) && slices.Equal(names[:len(folder)], folder)
}

// ParsePathPattern checks and cleans a file, folder or glob that starts at the repository's root.
func ParsePathPattern(text string) (string, error) {
	pattern := path.Clean(strings.TrimPrefix(text, "/"))
	if pattern == "." || slices.Contains(strings.Split(pattern, "/"), "..") || !doublestar.ValidatePattern(pattern) {
		return "", fmt.Errorf("%q is not a path or glob inside the repository: write one like docs/ci.yml or .github/**", text)
	}
	return pattern, nil
}

func (p Policy) allowsPath(file string) bool {
	return slices.ContainsFunc(p.allowPaths, func(pattern string) bool {
		return file == pattern || doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
	})
}

// ProtectedPaths says in words which files the level keeps a change from touching, and which the user allows all the same.
func (p Policy) ProtectedPaths() (protected, allowed []string) {
	for _, rule := range append(slices.Clip(pathRules), manifestRule) {
		if p.Level >= rule.from {
			protected = append(protected, rule.what+" ("+rule.examples+")")
		}
	}
	return protected, p.allowPaths
}
