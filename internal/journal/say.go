package journal

import "fmt"

// Notice records something that the user should know. tag is zero if it concerns the whole run.
func (j *Journal) Notice(tag Tag, format string, args ...any) {
	j.Emit(Event{Kind: Notice, Tag: tag, Message: fmt.Sprintf(format, args...)})
}

// Warn records a problem that does not stop the run.
func (j *Journal) Warn(format string, args ...any) {
	j.Emit(Event{Kind: Warning, Message: fmt.Sprintf(format, args...)})
}

// WarnOnce is Warn for a problem that every iteration would report again.
func (j *Journal) WarnOnce(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, known := j.warned.LoadOrStore(message, true); !known {
		j.Warn("%s", message)
	}
}
