package project

import (
	"slices"
	"strings"
)

// toolsVariable names the prefix where setup installs a missing package manager.
const toolsVariable = "RALPH_TOOLS"

// CacheEnv points the toolchains' caches into dir, which unlike the home outlives the container. It also keeps tools from prompting or
// editing the tree. Use it together with SearchPath.
func CacheEnv(dir string) []string {
	return []string{
		"XDG_CACHE_HOME=" + dir + "/xdg",
		toolsVariable + "=" + dir + "/tools",

		"GOPATH=" + dir + "/go",
		"GOMODCACHE=" + dir + "/go/pkg/mod",
		"GOCACHE=" + dir + "/go-build",
		"GOBIN=" + dir + "/tools/bin",
		// Read-only folders could not be deleted with the worktree.
		"GOFLAGS=-modcacherw",

		"npm_config_cache=" + dir + "/npm",
		"npm_config_audit=false",
		"npm_config_fund=false",
		"npm_config_update_notifier=false",
		"PNPM_HOME=" + dir + "/pnpm",
		"pnpm_config_store_dir=" + dir + "/pnpm/store",
		"YARN_GLOBAL_FOLDER=" + dir + "/yarn",
		"YARN_ENABLE_TELEMETRY=0",
		"COREPACK_HOME=" + dir + "/corepack",
		"COREPACK_ENABLE_DOWNLOAD_PROMPT=0",
		"COREPACK_ENABLE_AUTO_PIN=0",
		"HUSKY=0",

		"PIP_CACHE_DIR=" + dir + "/pip",
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"UV_CACHE_DIR=" + dir + "/uv",
		// Hard links cannot cross from the cache's mount to the worktree's.
		"UV_LINK_MODE=copy",

		"CARGO_HOME=" + dir + "/cargo",

		"GRADLE_USER_HOME=" + dir + "/gradle",
		"MAVEN_OPTS=-Dmaven.repo.local=" + dir + "/maven",
		"NUGET_PACKAGES=" + dir + "/nuget",
		"BUNDLE_PATH=" + dir + "/bundle",
	}
}

// PythonEnv keeps in the cache a Python that uv downloads, since .venv only links
// to it. An image that has uv's Pythons already keeps its own folder.
func PythonEnv(cache string, imageEnv []string) []string {
	const variable = "UV_PYTHON_INSTALL_DIR="
	if slices.ContainsFunc(imageEnv, func(entry string) bool { return strings.HasPrefix(entry, variable) }) {
		return nil
	}
	return []string{variable + cache + "/uv-python"}
}

// SearchPath puts the worktree's virtual environment, and the tools that setup
// installed into the cache, before the image's PATH.
func SearchPath(worktree, cache, imagePath string) string {
	return strings.Join([]string{worktree + "/.venv/bin", cache + "/tools/bin", imagePath}, ":")
}

// SettingsPath is where a tool looks for a file that it would keep at name in the home folder, under CacheEnv.
func SettingsPath(home, cache, name string) string {
	if rest, found := strings.CutPrefix(name, ".cargo/"); found {
		return cache + "/cargo/" + rest
	}
	return home + "/" + name
}
