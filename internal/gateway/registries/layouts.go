package registries

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Kind is the protocol that a registry speaks.
type Kind string

// The kinds of registry.
const (
	Npm Kind = "npm"
	// NpmScopes is an address for which the user has an npm login, but to which no client is set. It may be a whole site, where a
	// package's name could not be told from any other page. So only scoped names and tarballs count as its packages.
	NpmScopes Kind = "npm-scopes"
	Python    Kind = "python"
	GoProxy   Kind = "go"
	GoSums    Kind = "go-sums"
	Cargo     Kind = "cargo"
	// CargoGit is an index that is a git repository.
	CargoGit Kind = "cargo-git"
	Maven    Kind = "maven"
	// Files is a host of downloads that have no layout which ralph knows.
	Files Kind = "files"
)

// layout is one form of path at which a registry has a package's metadata or file.
type layout struct {
	// pattern matches the path below the registry's own. Each part that can vary is a group.
	pattern func() *regexp.Regexp
	// beside is set for files that may also lie beside the index: see besideIndex.
	beside bool
	// page is set where a package's name alone is the path, and so could also be the name of a page about the user.
	page bool
	// valid, if it is set, checks the groups against each other and against the whole of what matched.
	valid func(path string, groups []string) bool
}

// whole compiles its pattern at the first use, as most runs of ralph need none of them.
func whole(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") })
}

const (
	word      = `[a-zA-Z0-9][\w.~+!-]*`
	folders   = `[\w+][\w.~+!-]*(?:/[\w+][\w.~+!-]*)*`
	semver    = `\d+\.\d+\.\d+[\w.+-]*`
	npmScoped = `@` + word + `/\w[\w.~-]*`
	npmName   = `(` + npmScoped + `|` + word + `)`
	goModule  = `([a-z0-9-]+(?:\.[a-z0-9-]+)+(?:/[\w!~][\w.~+!-]*)*)`
	goSums    = `latest|supported|lookup/` + goModule + `@(` + word + `)|tile/(\d+/(?:\d+|data)(?:/x?\d+)+(?:\.p/\d+)?)`
)

// accountPages are names that some registries keep for pages about the user. Artifactory's "auth" prints the login.
var accountPages = strings.Fields("account api auth login me search session token tokens user users whoami")

var npmScopeLayouts = []layout{
	{pattern: whole(`(` + npmScoped + `)(?:/(` + semver + `)|/latest)?`)},
	{pattern: whole(npmName + `/-/(?:(@` + word + `)/)?(?:(` + semver + `)/)?([\w.~-]+?)-(` + semver + `)\.tgz`)},
	{pattern: whole(`download/(` + npmScoped + `)/(` + semver + `)/([0-9a-f]+)`)}, // GitHub Packages
}

var layouts = map[Kind][]layout{
	NpmScopes: npmScopeLayouts,
	Npm:       append([]layout{{pattern: whole(`(` + word + `)(?:/(` + semver + `)|/latest)?`), page: true}}, npmScopeLayouts...),
	Python: {
		{pattern: whole(`(` + word + `)`), page: true},
		{pattern: whole(`(?:(` + folders + `)/)?(` + word + `-\d[\w.+!-]*\.(?:whl|tar\.gz|tar\.bz2|zip))(?:\.metadata)?`), beside: true},
	},
	GoProxy: {
		{pattern: whole(goModule + `/(?:@latest|@v/list|@v/(` + word + `)\.(?:info|mod|zip))`)},
		{pattern: whole(`sumdb/(?:sum\.golang\.org|(` + word + `))/(?:` + goSums + `)`)},
	},
	GoSums: {{pattern: whole(goSums)}},
	Cargo: {
		{pattern: whole(`config\.json`)},
		{pattern: whole(`[\w-]{1,2}(?:/[\w-]{1,2})?/([\w-]+)`), valid: isCrateIndexPath},
		{pattern: whole(`(?:(?:api/)?(?:v1/)?crates/|dl/)?([\w-]+)/(` + semver + `)/download`), beside: true},
		{pattern: whole(`crates/([\w-]+)/(` + semver + `)`), beside: true},
		{pattern: whole(`(?:crates/|(` + folders + `)/)??(?:([\w-]+)/)?([\w-]+?)-(` + semver + `)\.crate`), beside: true},
	},
	Maven: {
		{pattern: whole(`\.meta/prefixes\.txt(?:\.(?:md5|sha1))?`)},
		{pattern: whole(`(` + folders + `)/maven-metadata\.xml(?:\.(?:md5|sha1|sha256|sha512))?`)},
		{
			pattern: whole(`(` + folders + `)/(` + word + `)/(` + word + `)/(` + word + `)`),
			valid: func(_ string, groups []string) bool {
				artifact, version, file := groups[1], groups[2], groups[3]
				return strings.HasPrefix(file, artifact+"-"+strings.TrimSuffix(version, "SNAPSHOT"))
			},
		},
	},
}

// Package reports whether a path asks this registry for a package's metadata or file. If so, parts are the pieces of the path that
// say which: its name, its version and the like.
func (r Registry) Package(path Path) (parts []string, ok bool) {
	own := r.Path()
	for _, l := range layouts[r.Kind] {
		rest, below := path.Below(own)
		if !below && l.beside {
			rest, below = besideIndex(own, path)
		}
		if !below {
			continue
		}
		match := l.pattern().FindStringSubmatch(rest)
		if match == nil || l.valid != nil && !l.valid(rest, match[1:]) || l.page && !isIndex(own) && isAccountPage(match[1]) {
			continue
		}
		return slices.DeleteFunc(match[1:], func(part string) bool { return part == "" }), true
	}
	return nil, false
}

// isAccountPage disregards an extension, as many servers answer "user.json" like "user".
func isAccountPage(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(accountPages, strings.TrimSuffix(strings.TrimSuffix(name, ".json"), ".xml"))
}

// isCrateIndexPath reports whether a path has the folders under which Cargo's index files a crate of that name.
func isCrateIndexPath(path string, groups []string) bool {
	switch name := groups[0]; len(name) {
	case 1, 2:
		return path == strconv.Itoa(len(name))+"/"+name
	case 3:
		return path == "3/"+name[:1]+"/"+name
	default:
		return path == name[:2]+"/"+name[2:4]+"/"+name
	}
}

// isIndex reports whether a registry's path is a folder that holds nothing but an index of packages.
func isIndex(path Path) bool {
	return len(path.segments) > 0 && slices.Contains([]string{"simple", "+simple", "index"}, path.segments[len(path.segments)-1])
}

// besideIndex is Path.Below for the folder that holds an index. Clients of Python and Cargo are set to REPOSITORY/simple or
// REPOSITORY/index, and the files are elsewhere in REPOSITORY. If that is a whole site, only the usual folders for files count.
func besideIndex(index, path Path) (rest string, below bool) {
	last := len(index.segments) - 1
	if !isIndex(index) {
		return "", false
	}
	rest, below = path.Below(Path{segments: index.segments[:last]})
	usual := func(folder string) bool { return strings.HasPrefix(rest, folder) }
	return rest, below && (last > 0 || slices.ContainsFunc([]string{"packages/", "files/", "crates/", "api/v1/crates/"}, usual))
}
