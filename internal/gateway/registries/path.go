package registries

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Path is the path of an address in normal form: it has no empty segment, no dot segment, and nothing that one server would read as
// a separator and another would not. So the path that is judged is the path that the server acts on.
type Path struct {
	// segments are decoded. One may hold a slash, as npm's "@scope%2fname" does.
	segments []string
	// escaped keeps how punctuation was spelt, since some servers tell "+" from "%2B".
	escaped string
}

// ParsePath normalises a path as it is written in a request.
func ParsePath(escaped string) (Path, error) {
	var segments, spellings []string
	for spelling := range strings.SplitSeq(escaped, "/") {
		segment, err := url.PathUnescape(spelling)
		switch {
		case err != nil || strings.ContainsFunc(segment, isAmbiguous):
			return Path{}, errors.New(`its path holds one of \ ; % ? #, a space or a character that is not printable ASCII`)
		case segment == "" || segment == ".":
		case segment == "..":
			kept := max(0, len(segments)-1)
			segments, spellings = segments[:kept], spellings[:kept]
		case slices.ContainsFunc(strings.Split(segment, "/"), func(part string) bool { return strings.Trim(part, ".") == "" }):
			return Path{}, errors.New("its path hides an empty segment, or one of dots")
		default:
			segments, spellings = append(segments, segment), append(spellings, escape.ReplaceAllStringFunc(spelling, unescapeUnreserved))
		}
	}
	if strings.HasSuffix(escaped, "/") {
		spellings = append(spellings, "")
	}
	return Path{segments, "/" + strings.Join(spellings, "/")}, nil
}

var escape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

// unescapeUnreserved undoes an escape that no server needs, so that the choice of spelling carries no message.
func unescapeUnreserved(escaped string) string {
	if plain, _ := url.PathUnescape(escaped); url.QueryEscape(plain) == plain {
		return plain
	}
	return escaped
}

func isAmbiguous(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\;%?#`, r) }

// Escaped is the path to send.
func (p Path) Escaped() string { return p.escaped }

// String is the decoded path, without a slash at either end.
func (p Path) String() string { return strings.Join(p.segments, "/") }

// Below returns the decoded rest of a path that lies under root. An escaped slash counts as a slash only in an npm scope.
func (p Path) Below(root Path) (rest string, below bool) {
	if len(p.segments) < len(root.segments) || !slices.Equal(p.segments[:len(root.segments)], root.segments) {
		return "", false
	}
	segments := p.segments[len(root.segments):]
	for _, segment := range segments {
		if slashes := strings.Count(segment, "/"); slashes > 1 || slashes == 1 && segment[0] != '@' {
			return "", false
		}
	}
	return strings.Join(segments, "/"), true
}
