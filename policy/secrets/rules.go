package secrets

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// ruleFile is config/gitleaks.toml of gitleaks v8.30.1, under the MIT licence in
// gitleaks.LICENSE. To update it, copy the new file and delete the sample Google
// keys from its allow list, since forges take them for leaks.
//
//go:embed gitleaks.toml
var ruleFile string

// loadRules parses on first use, because every container runs this binary too.
var loadRules = sync.OnceValues(func() (*ruleSet, error) {
	var set ruleSet
	if err := toml.Unmarshal([]byte(ruleFile), &set); err != nil {
		return nil, fmt.Errorf("read the built-in secret rules: %w", err)
	}
	for i := range set.Rules {
		if set.Rules[i].ID == "private-key" {
			set.Rules[i].Regex = newPattern(privateKeyBlock)
		}
	}
	return &set, nil
})

// privateKeyBlock matches one PEM block. The pattern of gitleaks runs on from a short placeholder into the next block,
// so that it takes the code between them for a key, and misses a real key in that next block.
const privateKeyBlock = `(?i)-----BEGIN[ A-Z0-9_-]{0,100}PRIVATE KEY(?: BLOCK)?-----(?s:[^-]|-{1,4}[^-]){64,}-{5,}END`

type ruleSet struct {
	Allowlist allowlist
	Rules     []rule
}

type rule struct {
	ID          string
	Regex, Path *pattern
	SecretGroup int
	Entropy     float64
	Keywords    []string
	Allowlists  []allowlist
}

// genericRule knows no vendor's format, and guesses from names and random-looking values.
const genericRule = "generic-api-key"

// spansLines reports whether a match can reach beyond the line after its keyword.
func (r *rule) spansLines() bool {
	return slices.ContainsFunc([]string{`(?s`, `[\s\S`, `[\r\n]`}, func(mark string) bool { return strings.Contains(r.Regex.source, mark) })
}

// allowlist describes matches that are known to be harmless.
type allowlist struct {
	Condition, RegexTarget string
	Paths, Regexes         []*pattern
	Stopwords              []string
}

func (a *allowlist) allows(path string, m match) bool {
	target := m.secret
	switch a.RegexTarget {
	case "match":
		target = m.text
	case "line":
		target = m.line
	}
	if a.Condition == "AND" {
		return matchesAny(a.Paths, path) && matchesAny(a.Regexes, target)
	}
	return a.allowsValue(target, m.secret) || matchesAny(a.Paths, path)
}

func (a *allowlist) allowsValue(target, secret string) bool {
	return matchesAny(a.Regexes, target) || containsAny(strings.ToLower(secret), a.Stopwords)
}

// pattern is a regular expression that is compiled when it is first needed.
type pattern struct {
	source   string
	compiled func() *regexp.Regexp
}

func newPattern(source string) *pattern {
	return &pattern{source, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })}
}

// UnmarshalText keeps the source. A test compiles every pattern of the file.
func (p *pattern) UnmarshalText(text []byte) error {
	*p = *newPattern(string(text))
	return nil
}

func matchesAny(patterns []*pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p *pattern) bool { return p.compiled().MatchString(text) })
}

func containsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
