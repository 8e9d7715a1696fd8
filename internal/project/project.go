// Package project works out how a source tree is installed and checked. It only
// reads, reads little, and assumes that an agent wrote the tree: the commands
// that it proposes run in a sandbox, and a file that it cannot parse is left for
// the project's own tools to complain about.
package project

import (
	"io/fs"
	"slices"
)

// Detected is what a tree needs when the configuration does not say.
type Detected struct {
	// Setup holds shell commands that install the dependencies.
	Setup []string
	// Gates need no network after Setup. A gate keeps its name when its command changes.
	Gates []Gate
	// Programs is the toolchain.
	Programs []string
	// Ignore holds gitignore lines for dependency and build folders.
	Ignore []string
}

// alwaysIgnored applies even without a manifest, since an agent may add the first one and install its dependencies in the same attempt.
var alwaysIgnored = []string{
	"node_modules/", ".pnpm-store", "**/.yarn/cache/", "**/.yarn/unplugged/", "**/.yarn/install-state.gz", ".pnp.*",
	".next/", ".nuxt/", ".svelte-kit/", ".turbo/", ".parcel-cache/", "*.tsbuildinfo",
	".venv/", "__pycache__/", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".tox/",
	"**/target/debug/", "**/target/release/", "**/target/CACHEDIR.TAG", "**/target/.rustc_info.json",
}

// Detect looks at the manifests in the root of a tree.
func Detect(files fs.FS) Detected {
	found := Detected{Ignore: slices.Clone(alwaysIgnored)}
	for _, detect := range []func(tree) Detected{detectGo, detectNode, detectPython, detectCargo} {
		found.add(detect(newTree(files)))
	}
	// A Makefile beside a known toolchain mostly wraps it, often with Docker or downloads.
	viaMake := detectMake(newTree(files))
	if len(found.Gates) > 0 {
		viaMake.Gates = nil
	}
	found.add(viaMake)
	if len(found.Gates) == 0 && len(found.Setup) == 0 {
		found.add(detectPythonScripts(newTree(files)))
	}
	return found
}

func (d *Detected) add(other Detected) {
	d.Setup = append(d.Setup, other.Setup...)
	d.Gates = append(d.Gates, other.Gates...)
	d.Programs = append(d.Programs, other.Programs...)
	d.Ignore = append(d.Ignore, other.Ignore...)
}
