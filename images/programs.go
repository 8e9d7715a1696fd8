package images

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/sandbox"
)

// toolchainParts are the folders beside a bin folder that its programs need.
var toolchainParts = []string{
	"bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share",
	"pyvenv.cfg", "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu",
}

// specialToolchains have more parts, and are known by a path that only they have.
var specialToolchains = []struct {
	marker string
	parts  []string
}{
	{"pkg/tool", []string{"."}}, // Go
	{"Cellar", []string{"Cellar", "opt"}},
	{"lib/modules", []string{"conf", "jmods", "release"}}, // Java
	{"bin/m2.conf", []string{"boot", "conf/logging"}},
}

// toolchainSettings are masked where a toolchain is shown whole, as it is inside /usr.
var toolchainSettings = []string{
	"etc/npmrc", "etc/gitconfig", "etc/pip.conf", "pip.conf", ".npmrc", ".condarc", "condarc",
	"credentials", "credentials.toml", "config.toml", "conf/settings.xml",
}

// privateNames are masked where they lie among the programs in a folder.
var privateNames = []string{
	".env", ".envrc", ".git", ".git-credentials", ".netrc", ".npmrc", ".pypirc", "credentials", "credentials.json", "credentials.toml",
}

// packagedFolders belong to the distribution, so a program there needs nothing more to be shown.
var packagedFolders = []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/nix/store", "/gnu/store"}

// showPath shows the folders of a PATH, and returns those that the sandbox can use.
func (v *view) showPath(list string) []string {
	var path []string
	for _, dir := range filepath.SplitList(list + ":/usr/local/bin:/usr/bin:/bin") {
		dir = filepath.Clean(dir)
		found, ok := v.reach(dir)
		if !ok || onWindowsDrive(found.real) || !v.showPrograms(dir) {
			continue
		}
		// The sandbox mounts its own /tmp and home, which would hide a symlink there. So use the real path.
		if slices.ContainsFunc(found.links, func(link string) bool { return within(link, "/tmp") || within(link, sandbox.Home) }) {
			dir = found.real
		}
		if !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	return path
}

// onWindowsDrive spots the folders that WSL puts on PATH, whose programs cannot run in a container.
func onWindowsDrive(dir string) bool {
	drive, _ := filepath.Match("/mnt/[a-z]/", (dir + "/")[:min(len(dir)+1, len("/mnt/c/"))])
	return drive && os.Getenv("WSL_DISTRO_NAME") != ""
}

// showPrograms shows a folder of programs, and whatever they need from outside it.
func (v *view) showPrograms(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return false
	}
	dir, ok := v.show(dir)
	if !ok || v.scanned[dir] {
		return ok
	}
	v.scanned[dir] = true
	if filepath.Base(dir) != "shims" { // every new shell rewrites those
		v.stamps = append(v.stamps, info.ModTime().UnixNano())
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch kind, name := entry.Type(), entry.Name(); {
		case kind&fs.ModeSymlink != 0:
			v.showLinked(filepath.Join(dir, name))
		case kind&(fs.ModeSocket|fs.ModeNamedPipe) != 0, slices.Contains(privateNames, name), strings.HasPrefix(name, ".env."):
			// A socket stays usable through a read-only mount, so it has to be masked.
			v.rules[filepath.Join(dir, name)] = false
		}
	}
	if modules, ok := nodeModules(dir); ok {
		v.show(modules)
	} else if isBin(dir) {
		v.showToolchain(filepath.Dir(dir))
	}
	return true
}

// showLinked shows the program that a symlink leads to. A link to anything else stays broken.
func (v *view) showLinked(link string) {
	found, ok := v.reach(link)
	if !ok {
		return
	}
	if withinAny(found.real, packagedFolders) {
		v.keepLinks(found)
		return
	}
	if info, err := os.Stat(found.real); err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o111 == 0 {
		return
	}
	v.show(link)
	dir := filepath.Dir(found.real)
	if modules, ok := nodeModules(dir); ok {
		v.show(modules)
	} else if isBin(dir) || within(dir, "/opt") {
		v.showPrograms(dir)
	}
}

// showToolchain shows the parts of an installation prefix that are code, and no settings.
func (v *view) showToolchain(prefix string) {
	if prefix == "/" || slices.Contains(v.bounds.homes, prefix) || filepath.Dir(prefix) == "/home" {
		return
	}
	parts := toolchainParts
	if v.bounds.tooBroad(prefix) { // such as ~/.local, whose share folder has every program's data
		parts = []string{"lib", "lib64", "libexec"}
	}
	for _, special := range specialToolchains {
		if exists(filepath.Join(prefix, special.marker)) {
			parts = slices.Concat(parts, special.parts)
		}
	}
	for _, part := range parts {
		v.show(filepath.Join(prefix, part))
	}
	v.maskSettings(prefix)
}

func (v *view) maskSettings(prefix string) {
	for _, name := range toolchainSettings {
		v.mask(filepath.Join(prefix, name))
	}
}

func isBin(dir string) bool {
	return slices.Contains([]string{"bin", "sbin", "condabin"}, filepath.Base(dir))
}

// nodeModules returns the outermost node_modules folder around dir, where Node looks for dependencies.
func nodeModules(dir string) (string, bool) {
	before, _, found := strings.Cut(dir+"/", "/node_modules/")
	return before + "/node_modules", found
}
