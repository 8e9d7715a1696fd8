package breaker

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
)

// play shows attempts to a breaker. Each is a task's letter and then + (it landed), 0 (no
// progress), ~ (no progress, and begun before all others) or x (progress, and the one same error).
// It returns the initial of each state, with a ! where the task is failed.
func play(thresholds Thresholds, attempts string) string {
	b, stalls := journal.Breaker{State: journal.BreakerClosed}, map[string]int{}
	var states []string
	for i, text := range strings.Fields(attempts) {
		a := Attempt{Key: text[:1], Started: time.Unix(int64(i), 0), Ended: time.Unix(int64(i+1), 0)}
		switch text[1] {
		case '~':
			a.Started = time.Unix(0, 0)
			fallthrough
		case '0':
			a.Stalls, a.Error = stalls[a.Key]+1, "error "+strconv.Itoa(i)
		case 'x':
			a.Error = "the same error"
		}
		stalls[a.Key] = a.Stalls
		var failed bool
		b, failed = thresholds.Step(b, a)
		states = append(states, string(b.State[:1])+map[bool]string{true: "!"}[failed])
	}
	return strings.Join(states, " ")
}

func TestStep(t *testing.T) {
	usual := Thresholds{NoProgress: 3, SameError: 5, PerTask: 4}
	for name, tc := range map[string]struct {
		thresholds     Thresholds
		attempts, want string
	}{
		"progress":                       {usual, "a+ b+ c+", "C C C"},
		"one stuck task":                 {usual, "a0 a0 b+ c0 c+", "C H! C C C"},
		"two stuck tasks":                {usual, "a0 a0 b0", "C H! O"},
		"progress between":               {usual, "a0 ax a0 ax", "C C C C"},
		"others land between":            {usual, "a0 b+ a0 c0", "C C H! O"},
		"workers that were under way":    {usual, "a0 a0 b~ c~ d0", "C H! H H O"},
		"the stuck task, retried":        {usual, "a0 a0 a0", "C H! H!"},
		"the same error":                 {usual, "ax ax ax ax bx", "C C C C O"},
		"the same error, interrupted":    {usual, "ax ax ax ax b+ cx", "C C C C C C"},
		"open stays open":                {usual, "a0 a0 b0 c+", "C H! O O"},
		"no patience":                    {Thresholds{1, 5, 4}, "a+ b0", "C O!"},
		"little patience":                {Thresholds{2, 5, 4}, "a0 b0", "H! O!"},
		"more patience than a task gets": {Thresholds{6, 9, 4}, "a0 a0 a0 a0 b0 b0", "C C C H H O"},
		"one attempt for each task":      {Thresholds{3, 5, 1}, "a0 b0 c0", "H H O"},
	} {
		assert.Equal(t, tc.want, play(tc.thresholds, tc.attempts), name)
	}
}

func TestErrorsAreTheSameDespiteNoise(t *testing.T) {
	const failure = "12:00:01 FAIL TestSum (0.25s) at 0xc0001 in /tmp/go123/a: got 3"
	assert.Equal(t, digestOf(failure), digestOf("23:59:59 FAIL TestSum (12ms) at 0xdead in /tmp/go9/b: got 3"))
	assert.NotEqual(t, digestOf(failure), digestOf(strings.Replace(failure, "got 3", "got 4", 1)))
}
