package project

import (
	"path"
	"strings"
)

func detectGo(t tree) Detected {
	if !t.has("go.mod", "go.work") {
		return Detected{}
	}
	packages := "./..."
	if t.has("go.work") {
		packages = "$(go list -m -f '{{.Dir}}/...')"
	}
	// Without -o, a module with a single main package would get a binary in its root.
	found := Detected{Programs: []string{"go"}, Gates: []Gate{NewGate("go build", "go build -o /dev/null "+packages)}}
	switch {
	case t.has("vendor/modules.txt"):
	case t.has("go.work"):
		// In a workspace `go mod download` writes go.work.sum.
		found.Setup = []string{"go list -deps -test " + packages + " >/dev/null"}
	default:
		found.Setup = []string{"go mod download"}
	}
	found.Gates[0].CheckOnly = true
	// `go test` fails in a module that has no package yet.
	visible := func(dir string) bool { return path.Base(dir) != "testdata" && path.Base(dir)[0] != '_' }
	if t.search(visible, func(name string) bool { return strings.HasSuffix(name, ".go") }) || t.exhausted() {
		found.Gates = append(found.Gates, NewGate("go test", "go test "+packages))
	}
	return found
}
