package bounded

import "strings"

// End cuts text to its last size bytes, less any character that the cut splits.
func End(text string, size int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-size):], "")
}
