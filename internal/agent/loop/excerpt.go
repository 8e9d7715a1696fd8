package loop

import (
	"fmt"
	"strings"
)

// maxResultBytes bounds what one call of a tool adds to the conversation.
const maxResultBytes = 24 << 10

// excerpt is a writer that keeps the start and the end of what it is given, limit bytes in all.
type excerpt struct {
	limit      int
	head, tail []byte
	total      int
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.total += len(p)
	half := e.limit / 2
	n := min(len(p), half-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[max(n, len(p)-half):]...)
	e.tail = e.tail[max(0, len(e.tail)-half):]
	return len(p), nil
}

func (e *excerpt) String() string {
	gap := ""
	if left := e.total - len(e.head) - len(e.tail); left > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", left)
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(e.tail), "?")
}

func excerptOf(text string, limit int) string {
	e := excerpt{limit: limit}
	_, _ = e.Write([]byte(text))
	return e.String()
}
