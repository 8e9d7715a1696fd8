package guest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// answerOf is the stream of a call that printed text and succeeded.
func answerOf(t testing.TB, text string) []byte {
	t.Helper()
	var stream bytes.Buffer
	answer := NewAnswer(&stream)
	_, err := io.WriteString(answer.Output(Stdout), text)
	require.NoError(t, errors.Join(err, answer.Finish(Reply{Snapshot: Snapshot{Tree: "tree"}})))
	return stream.Bytes()
}

func TestOutputArrivesWholeOnItsChannel(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var stream, stdout, stderr bytes.Buffer
	answer, sent := NewAnswer(&stream), map[Channel][]byte{}
	for _, size := range []int{0, 1, maxFrame - 1, maxFrame, maxFrame + 1} {
		for _, channel := range []Channel{Stdout, Stderr} {
			data := make([]byte, size)
			_, _ = random.Read(data)
			_, err := answer.Output(channel).Write(data)
			require.NoError(t, err)
			sent[channel] = append(sent[channel], data...)
		}
	}
	want := Reply{Err: "failed", Paths: []string{"a"}}
	require.NoError(t, answer.Finish(want))

	reply, err := readAnswer(iotest.HalfReader(&stream), IO{Stdout: &stdout, Stderr: &stderr})
	require.NoError(t, err)
	assert.Equal(t, want, reply)
	assert.True(t, bytes.Equal(sent[Stdout], stdout.Bytes()))
	assert.True(t, bytes.Equal(sent[Stderr], stderr.Bytes()))
}

func TestStreamThatIsCutOrGarbledIsLost(t *testing.T) {
	whole := answerOf(t, "text")
	streams := [][]byte{
		append([]byte("\x01\xff\xff\xff\xff"), whole...),
		append([]byte("\x09\x00\x00\x00\x00"), whole...),
		[]byte("\x03\x00\x00\x00\x00"),
		[]byte("\x03\x00\x00\x00\x04junk"),
	}
	for end := range whole {
		streams = append(streams, whole[:end])
	}
	for _, stream := range streams {
		_, err := readAnswer(bytes.NewReader(stream), IO{Stdout: io.Discard, Stderr: io.Discard})
		require.ErrorIs(t, err, ErrLost, "%q", stream)
	}
}

func TestWritersErrorEndsTheCall(t *testing.T) {
	reader, writer := io.Pipe()
	full := errors.New("full")
	require.NoError(t, reader.CloseWithError(full))
	_, err := readAnswer(bytes.NewReader(answerOf(t, "text")), IO{Stdout: writer, Stderr: io.Discard})
	assert.Equal(t, full, err)
}

func FuzzReadAnswer(f *testing.F) {
	f.Add(answerOf(f, "text"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var output bytes.Buffer
		if _, err := readAnswer(bytes.NewReader(stream), IO{Stdout: &output, Stderr: &output}); err != nil {
			require.ErrorIs(t, err, ErrLost)
		}
		require.LessOrEqual(t, output.Len(), len(stream))
	})
}
