package images

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/textfile"
	"ralph/sandbox"
)

const maxSettingsSize = 1 << 20

// manager is a version manager, whose programs on PATH only pass control to
// toolchains in its own folder.
type manager struct {
	program string
	// variable names the folder, which by default is home, below the user's home.
	variable, home string
	// parts are the subfolders and files to mount. installs is a glob for the folder of each installed toolchain.
	parts    []string
	installs string
	// selectors are the variables that choose a version.
	selectors []string
}

var shimParts = []string{"bin", "libexec", "shims", "versions", "plugins", "version", "pyenv.d", "rbenv.d", "nodenv.d"}

// managers need not list nvm, fnm, conda or SDKMAN, which put the toolchain itself on PATH.
var managers = []manager{
	{"pyenv", "PYENV_ROOT", ".pyenv", shimParts, "versions/*", []string{"PYENV_VERSION"}},
	{"rbenv", "RBENV_ROOT", ".rbenv", shimParts, "versions/*", []string{"RBENV_VERSION"}},
	{"nodenv", "NODENV_ROOT", ".nodenv", shimParts, "versions/*", []string{"NODENV_VERSION"}},
	{"rustup", "RUSTUP_HOME", ".rustup", []string{"toolchains", "settings.toml", "update-hashes"},
		"toolchains/*", []string{"RUSTUP_TOOLCHAIN"}},
	{"asdf", "ASDF_DATA_DIR", ".asdf", []string{"bin", "lib", "shims", "installs", "plugins"}, "installs/*/*", nil},
	{"mise", "MISE_DATA_DIR", ".local/share/mise", []string{"shims", "installs", "plugins"}, "installs/*/*", nil},
	{"volta", "VOLTA_HOME", ".volta", []string{"bin", "tools", "layout.v3", "layout.v4"}, "tools/image/*/*", nil},
	{"uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", []string{"."}, "*", nil},
}

// showManagers shows the toolchains of the managers in use, and returns the
// variables that let them be found from another home.
func (v *view) showManagers(path []string) (env []string) {
	for _, m := range managers {
		root := cmp.Or(os.Getenv(m.variable), inHome(m.home))
		found, ok := v.reach(root)
		if !ok || !m.inUse(root, path) {
			continue
		}
		for _, part := range m.parts {
			v.show(filepath.Join(root, part))
		}
		installs, _ := filepath.Glob(filepath.Join(found.real, m.installs))
		for _, prefix := range installs {
			v.maskSettings(prefix)
		}
		env = append(env, m.variable+"="+root)
		for _, name := range m.selectors {
			if value := os.Getenv(name); value != "" {
				env = append(env, name+"="+value)
			}
		}
		if m.program == "asdf" || m.program == "mise" {
			v.showToolVersions()
		}
		if m.program == "mise" {
			v.addMiseTools()
			// mise ignores a project's settings until they are trusted, to protect the machine. Here the sandbox does that.
			env = append(env, "MISE_TRUSTED_CONFIG_PATHS=/")
		}
	}
	return env
}

func (m manager) inUse(root string, path []string) bool {
	return slices.ContainsFunc(path, func(dir string) bool { return within(dir, root) || exists(filepath.Join(dir, m.program)) })
}

// showToolVersions carries the user's default versions over to the sandbox's home.
func (v *view) showToolVersions() {
	if found, ok := v.reach(inHome(".tool-versions")); ok {
		v.elsewhere = []sandbox.Mount{{Source: found.real, Target: sandbox.Home + "/.tool-versions"}}
	}
}

// addMiseTools copies the default versions from mise's settings, but not their
// other tables, where people keep secrets.
func (v *view) addMiseTools() {
	found, ok := v.reach(cmp.Or(os.Getenv("MISE_GLOBAL_CONFIG_FILE"), inHome(".config/mise/config.toml")))
	if !ok {
		return
	}
	settings, _ := textfile.Read(found.real, maxSettingsSize)
	var tools []byte
	inTools := false
	for line := range strings.Lines(settings) {
		if header := strings.TrimSpace(line); strings.HasPrefix(header, "[") {
			inTools = strings.HasPrefix(header, "[tools]")
		}
		if inTools {
			tools = append(tools, line...)
		}
	}
	v.root["/etc/mise/config.toml"] = node{data: tools}
}

// showNamedToolchains shows the toolchains that variables point at, and returns those variables.
func (v *view) showNamedToolchains() (env []string) {
	for _, name := range []string{"GOROOT", "JAVA_HOME", "CONDA_PREFIX"} {
		if prefix := os.Getenv(name); prefix != "" && v.showPrograms(filepath.Join(prefix, "bin")) {
			env = append(env, name+"="+prefix)
		}
	}
	return env
}

// inHome returns a path below the user's home, wherever XDG variables have moved it.
func inHome(path string) string {
	if rest, ok := strings.CutPrefix(path, ".local/share/"); ok && os.Getenv("XDG_DATA_HOME") != "" {
		return filepath.Join(os.Getenv("XDG_DATA_HOME"), rest)
	}
	if rest, ok := strings.CutPrefix(path, ".config/"); ok && os.Getenv("XDG_CONFIG_HOME") != "" {
		return filepath.Join(os.Getenv("XDG_CONFIG_HOME"), rest)
	}
	return filepath.Join(os.Getenv("HOME"), path)
}
