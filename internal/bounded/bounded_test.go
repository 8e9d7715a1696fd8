package bounded

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatIsKeptDoesNotDependOnHowItWasWritten(t *testing.T) {
	const limit = 16
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		text := make([]byte, random.IntN(8*limit))
		for i := range text {
			text[i] = byte('a' + random.IntN(26))
		}
		head, tail, excerpt := &Head{Limit: limit}, &Tail{Limit: limit}, &Excerpt{Start: limit, End: limit}
		for rest := text; len(rest) > 0; {
			n, err := io.MultiWriter(head, tail, excerpt).Write(rest[:random.IntN(min(len(rest), 2*limit)+1)])
			require.NoError(t, err)
			require.LessOrEqual(t, len(tail.data), 3*limit)
			rest = rest[n:]
		}

		start, end, both := string(text[:min(len(text), limit)]), string(text[max(0, len(text)-limit):]), string(text)
		if gap := len(text) - 2*limit; gap > 0 {
			both = fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", start, gap, end)
		}
		require.Equal(t, []string{start, end, both}, []string{head.String(), tail.String(), excerpt.String()})
		require.Equal(t, len(text) > limit, head.Cut())
	}
}

func TestAStrictHeadFailsOnlyBeyondItsLimit(t *testing.T) {
	head := &Head{Limit: 4, Strict: true}
	_, err := io.WriteString(head, "full")
	require.NoError(t, err)
	_, err = io.WriteString(head, "er")
	require.ErrorIs(t, err, ErrFull)
	assert.Equal(t, "full", head.String())
}
