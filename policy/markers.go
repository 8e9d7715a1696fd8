package policy

import (
	"bytes"
	"regexp"
)

// conflictMarker matches the markers of ralph's own merges, which name each side by its hash.
var conflictMarker = regexp.MustCompile(`(?m)^(<{7,}|>{7,}) [0-9a-f]{40}\b`)

// checkMarkers refuses, at every level, a file that has gained conflict markers.
func checkMarkers(change Change) (*Refusal, error) {
	now, err := countMarkers(change.New)
	if err != nil || now == 0 {
		return nil, err
	}
	if before, err := countMarkers(change.Old); err != nil || now <= before {
		return nil, err
	}
	return &Refusal{Reason: "it has conflict markers", Remedy: "resolve the conflict", Conflict: true}, nil
}

func countMarkers(content func() ([]byte, error)) (int, error) {
	if content == nil {
		return 0, nil
	}
	data, err := content()
	if !bytes.Contains(data, []byte("<<<<<<< ")) && !bytes.Contains(data, []byte(">>>>>>> ")) {
		return 0, err
	}
	return len(conflictMarker.FindAllIndex(data, -1)), err
}
