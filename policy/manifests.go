package policy

import (
	"slices"
	"strings"
)

// manifestPatterns match the end of a path. They include the files that tell a
// package client where to download from.
const manifestPatterns = `
	go.mod go.sum go.work go.work.sum vendor/modules.txt
	package.json package-lock.json npm-shrinkwrap.json .npmrc pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.*js
	yarn.lock .yarnrc .yarnrc.yml bun.lock bun.lockb bunfig.toml deno.json deno.jsonc deno.lock
	pyproject.toml setup.py setup.cfg uv.lock uv.toml poetry.lock pdm.lock pylock.toml pipfile pipfile.lock
	requirements*.txt *-requirements.txt *_requirements.txt requirements*.in requirements/*.txt constraints.txt
	cargo.toml cargo.lock .cargo/config .cargo/config.toml
	gemfile gemfile.lock *.gemspec composer.json composer.lock mix.exs mix.lock pubspec.yaml pubspec.lock
	pom.xml build.gradle build.gradle.kts gradle.lockfile libs.versions.toml
	*.csproj *.fsproj packages.lock.json directory.packages.props nuget.config package.swift package.resolved`

// IsManifest reports whether a path, at any depth, declares or locks dependencies.
func IsManifest(path string) bool {
	names := foldPath(path)
	for pattern := range strings.FieldsSeq(manifestPatterns) {
		length := strings.Count(pattern, "/") + 1
		if len(names) >= length && covers(pattern, names[len(names)-length:], false) {
			return true
		}
	}
	return false
}

var lockFiles = strings.Fields(`
	go.sum go.work.sum package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock deno.lock
	uv.lock poetry.lock pdm.lock pylock.toml pipfile.lock requirements.txt cargo.lock gradle.lockfile`)

// IsLockFile reports whether a file of that name lists the exact packages that an install downloads.
func IsLockFile(name string) bool { return slices.Contains(lockFiles, strings.ToLower(name)) }

// changedPackages lists the entries of a manifest that are new or differ.
func changedPackages(path, before, after string) []string {
	names := foldPath(path)
	list := packageReader(names[len(names)-1])
	if list == nil {
		return nil
	}
	old := list(before)
	slices.Sort(old)
	changed := slices.DeleteFunc(list(after), func(entry string) bool {
		_, found := slices.BinarySearch(old, entry)
		return found
	})
	if len(changed) == 0 {
		return nil
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}
