package project

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

func detectNode(t tree) Detected {
	if !t.has("package.json") {
		return Detected{}
	}
	manifest := gjson.Parse(t.read("package.json"))
	manager := nodeManagerOf(t, manifest)
	found := manager.install(t, manifest)
	found.Programs = slices.Compact([]string{"node", "npx", "npm", manager.name})
	run := manager.name + " run "
	for _, script := range []string{"typecheck", "lint", "build", "test"} {
		if isGateScript(manifest, script) {
			gate := NewGate("node "+script, run+script)
			gate.CheckOnly = script == "typecheck" || script == "lint"
			found.Gates = append(found.Gates, gate)
		}
	}
	if !isGateScript(manifest, "test") {
		found.Gates = append(found.Gates, memberGates(t, manifest, manager)...)
	}
	for _, folder := range BuildFolders(t.files) {
		if !t.has(folder) {
			found.Ignore = append(found.Ignore, "/"+folder+"/")
		}
	}
	return found
}

// BuildFolders names the folders, in the root of a tree, that its build is likely to write.
func BuildFolders(files fs.FS) []string {
	if gjson.Get(newTree(files).read("package.json"), "scripts.build").Exists() {
		return []string{"dist"}
	}
	return nil
}

// isGateScript leaves out npm's placeholder, and scripts that never end, rewrite
// the tree or ask questions.
func isGateScript(manifest gjson.Result, name string) bool {
	script := manifest.Get("scripts." + name).Str
	words := strings.Fields(script)
	unfit := func(word string) bool {
		return slices.Contains([]string{"--watch", "--watchAll", "--fix", "--write"}, word)
	}
	return len(words) > 0 && !slices.ContainsFunc(words, unfit) &&
		!strings.Contains(script, "no test specified") && !strings.Contains(script, "next lint")
}

// memberGates tests each package of a workspace by itself, because a recursive
// run would fail on a member that still has npm's placeholder.
func memberGates(t tree, root gjson.Result, manager nodeManager) []Gate {
	var gates []Gate
	builds := false
	for _, dir := range workspaceMembers(t, root) {
		file := path.Join(dir, "package.json")
		manifest := gjson.Parse(t.read(file))
		builds = builds || isGateScript(manifest, "build")
		if isGateScript(manifest, "test") {
			gate := NewGate("node test "+dir, "cd "+quote("./"+dir)+" && "+manager.name+" run test")
			gate.When = file
			gates = append(gates, gate)
		}
	}
	// Only pnpm builds members in the order of their dependencies in every version.
	if builds && manager.name == "pnpm" && !isGateScript(root, "build") {
		gates = slices.Insert(gates, 0, NewGate("node build", "pnpm --recursive run build"))
	}
	return gates
}

func workspaceMembers(t tree, root gjson.Result) (members []string) {
	patterns := workspacePatterns(t, root)
	if len(patterns) == 0 {
		return nil
	}
	leadsToMember := func(dir string) bool {
		depth := strings.Count(dir, "/") + 1
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			names := strings.Split(pattern, "/")
			return doublestar.MatchUnvalidated(path.Join(names[:min(depth, len(names))]...), dir)
		})
	}
	t.search(leadsToMember, func(file string) bool {
		if dir := path.Dir(file); dir != "." && path.Base(file) == "package.json" && isMember(patterns, dir) {
			members = append(members, dir)
		}
		return false
	})
	return members
}

func isMember(patterns []string, dir string) (member bool) {
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		if doublestar.MatchUnvalidated(path.Clean(pattern), dir) {
			if excludes {
				return false
			}
			member = true
		}
	}
	return member
}

func workspacePatterns(t tree, root gjson.Result) []string {
	var workspace struct{ Packages []string }
	_ = yaml.Unmarshal([]byte(t.read("pnpm-workspace.yaml")), &workspace) // pnpm reports a broken file.
	for _, pattern := range slices.Concat(root.Get("workspaces").Array(), root.Get("workspaces.packages").Array()) {
		workspace.Packages = append(workspace.Packages, pattern.Str)
	}
	const maxPatterns, maxWildcards = 100, 6
	var patterns []string
	for _, pattern := range workspace.Packages[:min(len(workspace.Packages), maxPatterns)] {
		// Matching backtracks, so many wildcards would keep the host busy.
		if pattern != "" && strings.Count(pattern, "*")+strings.Count(pattern, "{") <= maxWildcards {
			patterns = append(patterns, path.Clean(pattern))
		}
	}
	return patterns
}
