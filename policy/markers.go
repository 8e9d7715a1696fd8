package policy

import (
	"bytes"
	"regexp"
)

var (
	// ralphsMarker matches the markers of ralph's own merges, which name each side by its hash.
	ralphsMarker = regexp.MustCompile(`(?m)^(<{7,}|>{7,}) [0-9a-f]{40}\b`)
	// anyMarker also matches those of a merge, rebase or `git stash pop` that the agent ran. An attribute can
	// make markers longer than seven, but so are decorative lines, so those count only with one of git's labels.
	anyMarker = regexp.MustCompile(`(?m)^((<{7}|>{7}|\|{7}) \S|` +
		`(<{8,}|>{8,}) (HEAD|ours|theirs|Updated upstream|Stashed changes|[0-9a-f]{7,40})\b)`)
)

// checkMarkers refuses, at every level, a file that has gained conflict markers.
// A file that is about conflicts, such as a merge tool's fixture, can be named in safety.allow_paths.
func (g guard) checkMarkers(change Change) (*Refusal, error) {
	marker := anyMarker
	if g.allowsPath(change.Path) {
		marker = ralphsMarker
	}
	now, err := countMarkers(marker, change.New)
	if err != nil || now == 0 {
		return nil, err
	}
	if before, err := countMarkers(marker, change.Old); err != nil || now <= before {
		return nil, err
	}
	return &Refusal{Reason: "it has conflict markers", Remedy: "resolve the conflict", Conflict: true}, nil
}

func countMarkers(marker *regexp.Regexp, content func() ([]byte, error)) (int, error) {
	if content == nil {
		return 0, nil
	}
	data, err := content()
	// The pattern is slow on a large file, and git merges no binary one.
	has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	if has("\x00") || !has("<<<<<<< ") && !has(">>>>>>> ") && !has("||||||| ") {
		return 0, err
	}
	return len(marker.FindAllIndex(data, -1)), err
}
