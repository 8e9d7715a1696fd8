package journal

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// The requests with which a person steers a run.
const (
	Paused  Kind = "paused"
	Resumed Kind = "resumed"
	// Steered adds its Message to the guidance. With none, it withdraws all guidance.
	Steered Kind = "steered"
)

const (
	// MaxGuidanceLength bounds one piece of guidance, in characters.
	MaxGuidanceLength = 4000
	maxGuidance       = 20
)

// Request appends a person's request to the run in dir, which takes it in with its next event.
func Request(dir string, e Event) error {
	if utf8.RuneCountInString(e.Message) > MaxGuidanceLength {
		return fmt.Errorf("guidance may have at most %d characters: put longer instructions in a PROMPT.md beside the task list",
			MaxGuidanceLength)
	}
	j, err := Open(dir)
	if err != nil {
		return err
	}
	defer j.Close()
	if e.Message = strings.TrimSpace(e.Message); e.Message != "" && len(j.state.Guidance) >= maxGuidance {
		return errors.New("the run has as much guidance as it can take: withdraw it with `ralph steer --clear`")
	}
	j.Emit(e)
	return j.Sync()
}

// steer applies the events that change the pause or the guidance.
func (s *State) steer(e Event) {
	switch {
	case e.Kind == Paused || e.Kind == Resumed:
		s.Paused = e.Kind == Paused
	case e.Kind == Steered && e.Message != "":
		s.Guidance = append(slices.Clip(s.Guidance), e.Message)
	// Guidance ends with a complete run, since a later list on the same branch is unrelated work.
	case e.Kind == Steered, e.Kind == RunFinished && s.State == Complete:
		s.Guidance = nil
	}
}
