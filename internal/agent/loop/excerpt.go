package loop

import (
	"io"

	"ralph/internal/bounded"
)

// maxResultBytes bounds what one call of a tool adds to the conversation.
const maxResultBytes = 24 << 10

// newExcerpt keeps the start and the end of what it is given, about limit bytes in all.
func newExcerpt(limit int) *bounded.Excerpt {
	half := max(1, limit/2)
	return &bounded.Excerpt{Start: half, End: half}
}

func excerptOf(text string, limit int) string {
	e := newExcerpt(limit)
	_, _ = io.WriteString(e, text) // It never fails.
	return e.Text()
}
