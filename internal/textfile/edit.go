package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Edit replaces the bytes from Start up to End of a text that Decode returned.
type Edit struct {
	Start, End int
	Text       string
}

// Apply returns data with the edits made, in its own encoding and with its own line ends. Every other byte is
// kept. The edits must not overlap.
func Apply(data []byte, edits []Edit) ([]byte, error) {
	original, encode, err := reversible(data)
	if err != nil {
		return nil, err
	}
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(a.Start, b.Start) })

	lineEnd := lineEndOf(original)
	edited := make([]byte, 0, len(original))
	rest, offset := original, 0
	for _, edit := range edits {
		kept := span(rest, edit.Start-offset)
		edited = append(edited, rest[:kept]...)
		edited = append(edited, strings.ReplaceAll(edit.Text, "\n", lineEnd)...)
		rest = rest[kept:]
		rest, offset = rest[span(rest, edit.End-edit.Start):], edit.End
	}
	return encode(append(edited, rest...))
}

// reversible returns data as UTF-8 with no byte-order mark, and the function that gives a text the form of data again.
func reversible(data []byte) (text string, encode func([]byte) ([]byte, error), err error) {
	if encodingOf(data) == unicode.UTF8 && utf8.Valid(data) {
		return string(data), func(text []byte) ([]byte, error) { return text, nil }, nil
	}
	if text, err = toUTF8(data); err != nil {
		return "", nil, err
	}
	encode = encodingOf(data).NewEncoder().Bytes
	if again, err := encode([]byte(text)); err != nil || !bytes.Equal(again, data) {
		return "", nil, errors.New("the file holds broken characters that a change would lose; save it as UTF-8")
	}
	return text, encode, nil
}

// span returns how many bytes of text make its first n decoded bytes, in which a CRLF counts as one.
func span(text string, n int) int {
	if n = max(0, min(n, len(text))); !strings.Contains(text[:n], "\r") {
		return n
	}
	end := 0
	for ; n > 0 && end < len(text); n-- {
		if strings.HasPrefix(text[end:], "\r\n") {
			end++
		}
		end++
	}
	return end
}

func lineEndOf(text string) string {
	first := strings.IndexAny(text, "\r\n")
	if first < 0 {
		return "\n"
	}
	return text[first : first+span(text[first:], 1)]
}

// encodingOf returns the encoding that writes the byte-order mark of data again.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte{0xef, 0xbb, 0xbf}):
		return unicode.UTF8BOM
	}
	return unicode.UTF8
}
