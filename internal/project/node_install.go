package project

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/mod/semver"
)

const berryPackage = "@yarnpkg/cli-dist"

// nodeManager is npm, pnpm or yarn.
type nodeManager struct {
	name string
	// version is empty unless the project pins one.
	version string
}

func nodeManagerOf(t tree, manifest gjson.Result) nodeManager {
	name, version, _ := strings.Cut(manifest.Get("packageManager").Str, "@")
	version, _, _ = strings.Cut(version, "+")
	if !semver.IsValid("v" + version) {
		version = ""
	}
	switch {
	case name == "npm", name == "pnpm", name == "yarn":
		return nodeManager{name: name, version: version}
	case t.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return nodeManager{name: "pnpm"}
	case t.has("yarn.lock", ".yarnrc.yml"):
		return nodeManager{name: "yarn"}
	}
	return nodeManager{name: "npm"}
}

// linkPnpmStore is for pnpm 10 and older. They put their store inside a worktree that is its own mount, where formatters and linters would
// find it. A link is used because the variable that moves the store makes every npm command print a warning.
const linkPnpmStore = `mkdir -p "$PNPM_HOME/store" && { [ -e .pnpm-store ] || ln -s "$PNPM_HOME/store" .pnpm-store; }`

func (m nodeManager) install(t tree, manifest gjson.Result) Detected {
	switch {
	case m.name == "pnpm" && t.has("pnpm-lock.yaml"):
		return Detected{Setup: []string{m.provide("pnpm", pnpmFor(t)), linkPnpmStore, "pnpm install --frozen-lockfile"}}
	case m.name == "pnpm":
		return Detected{Setup: []string{m.provide("pnpm", pnpmFor(t)), linkPnpmStore, "pnpm install --no-lockfile"}}
	case m.name == "yarn":
		return m.installWithYarn(t)
	case t.has("package-lock.json", "npm-shrinkwrap.json"):
		return Detected{Setup: []string{"npm ci"}}
	case needsInstall(manifest):
		return Detected{Setup: []string{"npm install --no-package-lock"}}
	}
	return Detected{}
}

func (m nodeManager) installWithYarn(t tree) Detected {
	lock := strings.ReplaceAll(t.read("yarn.lock"), "\r", "")
	berry := t.has(".yarnrc.yml") || strings.Contains(lock, "\n__metadata:")
	if m.version != "" {
		berry = semver.Major("v"+m.version) != "v1"
	}
	provide := m.provide("yarn", "1")
	switch {
	case berry && strings.Contains(lock, "\n__metadata:\n  version: 8\n"):
		// The newest versions would rewrite this format, which a frozen install forbids.
		provide = m.provide(berryPackage, "4.13")
	case berry:
		provide = m.provide(berryPackage, "4")
	}
	switch locked := t.has("yarn.lock"); {
	case berry && locked:
		return Detected{Setup: []string{provide, "yarn install --immutable"}}
	case berry:
		// Berry runs no script without a lock file.
		return Detected{Setup: []string{provide, "yarn install --no-immutable"}, Ignore: []string{"/yarn.lock"}}
	case locked:
		return Detected{Setup: []string{provide, "yarn install --frozen-lockfile --non-interactive"}}
	}
	return Detected{Setup: []string{provide, "yarn install --no-lockfile --non-interactive"}}
}

// provide installs the package manager into the cache, unless the right version already runs. It uses npm and not corepack, because npm
// comes with every Node and uses the user's own registry.
func (m nodeManager) provide(npmPackage, fallback string) string {
	present, version := m.name+" --version >/dev/null 2>&1", fallback
	switch {
	case m.version != "":
		present, version = fmt.Sprintf(`[ "$(%s --version 2>/dev/null)" = %s ]`, m.name, m.version), m.version
	case npmPackage == berryPackage:
		present = m.name + ` --version 2>/dev/null | grep -qv '^1\.'`
	}
	return fmt.Sprintf(`%s || npm install --global --force --prefix "$%s" %s@%s`, present, toolsVariable, npmPackage, version)
}

// pnpmFor picks the newest major version that reads the lock file and runs on Node 20.
func pnpmFor(t tree) string {
	first, _, _ := strings.Cut(t.read("pnpm-lock.yaml"), "\n")
	switch version := strings.TrimLeft(strings.TrimPrefix(first, "lockfileVersion:"), ` '"`); {
	case strings.HasPrefix(version, "5."):
		return "7"
	case strings.HasPrefix(version, "6."):
		return "8"
	}
	return "10"
}

func needsInstall(manifest gjson.Result) bool {
	for _, key := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"} {
		if len(manifest.Get(key).Map()) > 0 {
			return true
		}
	}
	return manifest.Get("workspaces").Exists() || !gjson.Valid(manifest.Raw)
}
