package downloads

import (
	"regexp"
	"sync"

	"ralph/internal/gateway/registries"
)

// commonFiles has, by host, the paths outside registries that install scripts commonly fetch.
var commonFiles = sync.OnceValue(func() map[string]*regexp.Regexp {
	const (
		repository = `^[\w-]{1,39}/[\w.-]{1,100}/`
		name       = `[\w.+@~-]{1,150}`
		// A tag or a branch may have slashes, as in refs/tags/cli/v1.2.
		ref = name + `(?:/` + name + `){0,4}`
	)
	return map[string]*regexp.Regexp{
		"github.com": regexp.MustCompile(repository +
			`(?:releases/download/` + ref + `/` + name + `|releases/latest/download/` + name + `|archive/` + ref + `\.(?:tar\.gz|zip))$`),
		"codeload.github.com": regexp.MustCompile(repository + `(?:legacy\.)?(?:tar\.gz|zip)/` + ref + `$`),
		"nodejs.org":          regexp.MustCompile(`^(?:dist|download/release)/v[\d.]+/(?:node-v[\d.]+-headers\.tar\.[gx]z|SHASUMS256\.txt)$`),
	}
})

func hasCommonFiles(host string, port int) bool {
	return (port == 443 || port == 80) && commonFiles()[host] != nil
}

func isCommonFile(origin registries.Origin, path registries.Path) bool {
	return hasCommonFiles(origin.Host, origin.Port) && commonFiles()[origin.Host].MatchString(path.String())
}
