// Package secrets finds credentials in the lines that a change adds, with the
// rules of gitleaks. Unlike gitleaks it obeys no comment or ignore file in the
// scanned tree, and no file name exempts a credential of a known format. It
// passes over values that are plainly made up, as those in tests are.
package secrets

import (
	"math"
	"slices"
	"strings"
)

// Finding is a likely credential.
type Finding struct {
	// Rule is the name of the gitleaks rule.
	Rule string
	// Line counts from 1.
	Line int
	// Secret is for comparing findings, never for showing.
	Secret string
}

// Scan looks at the lines of after that before lacks. A secret of several lines
// is found even when it was there before, since any of its lines may be new.
func Scan(path, before, after string) ([]Finding, error) {
	set, err := loadRules()
	if err != nil {
		return nil, err
	}
	added, whole := newText(addedLines(before, after)), newText(after)
	var findings []Finding
	for i := range set.Rules {
		r := &set.Rules[i]
		if r.Regex == nil {
			if r.Path.compiled().MatchString(path) {
				findings = append(findings, Finding{Rule: r.ID, Line: 1, Secret: after})
			}
			continue
		}
		scanned, spans := added, added.around(r.Keywords)
		if r.spansLines() {
			scanned, spans = whole, whole.allIfItHas(r.Keywords)
		}
		if len(spans) > 0 && set.applies(r, path) {
			findings = append(findings, set.find(r, path, scanned, spans)...)
		}
	}
	// The generic rule often finds the same secret as a vendor's rule, which names it better.
	slices.SortStableFunc(findings, func(a, b Finding) int { return rank(a) - rank(b) })
	return findings, nil
}

func rank(f Finding) int {
	if f.Rule == genericRule {
		return 1
	}
	return 0
}

// applies skips the generic rule for lock files, images and vendored code, which are full of hashes.
func (s *ruleSet) applies(r *rule, path string) bool {
	if r.ID == genericRule {
		return !matchesAny(s.Allowlist.Paths, path)
	}
	return r.Path == nil || r.Path.compiled().MatchString(path)
}

type match struct{ line, text, secret string }

func (s *ruleSet) find(r *rule, path string, scanned text, spans []span) (findings []Finding) {
	line, counted := 1, 0
	for _, span := range spans {
		window := scanned.content[span.start:span.end]
		for _, groups := range r.Regex.compiled().FindAllStringSubmatchIndex(window, -1) {
			m := match{text: window[groups[0]:groups[1]], secret: secretOf(window, groups, r.SecretGroup)}
			if entropy(m.secret) <= r.Entropy || s.Allowlist.allowsValue(m.secret, m.secret) {
				continue
			}
			m.line = lineAround(window, groups[0])
			if slices.ContainsFunc(r.Allowlists, func(a allowlist) bool { return a.allows(path, m) }) ||
				isPlaceholder(m.secret, r.Keywords) {
				continue
			}
			start := span.start + groups[0]
			line, counted = line+strings.Count(scanned.content[counted:start], "\n"), start
			findings = append(findings, Finding{Rule: r.ID, Line: line, Secret: m.secret})
		}
	}
	return findings
}

// secretOf picks the rule's own group, else the first that matched, else the whole match.
func secretOf(window string, groups []int, group int) string {
	for i := 2 * max(group, 1); i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return window[groups[i]:groups[i+1]]
		}
	}
	return window[groups[0]:groups[1]]
}

// entropy is Shannon's, in bits per byte.
func entropy(secret string) (bits float64) {
	var counts [256]int
	for i := range len(secret) {
		counts[secret[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(secret))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
