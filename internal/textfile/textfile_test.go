package textfile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"ralph/internal/textfile"
)

func TestEveryWayOfSavingReadsAndEditsAlike(t *testing.T) {
	const before, after = "café 🙂\n\n[ ] one\n[ ] two\n", "café 🙂\n\n[x] one\n[ ] two\nthree\n"
	edits := []textfile.Edit{
		{Start: len(before) - 1, End: len(before) - 1, Text: "\nthree"},
		{Start: strings.Index(before, "[") + 1, End: strings.Index(before, "]"), Text: "x"},
	}
	for _, enc := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			save := func(text string) []byte {
				data, err := enc.NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", lineEnd)))
				require.NoError(t, err)
				return data
			}
			text, err := textfile.Decode(save(before))
			require.NoError(t, err)
			assert.Equal(t, before, text)

			edited, err := textfile.Apply(save(before), edits)
			require.NoError(t, err)
			assert.Equal(t, save(after), edited, "%v %q", enc, lineEnd)
		}
	}
}

func TestApplyKeepsMixedLineEnds(t *testing.T) {
	edited, err := textfile.Apply([]byte("a\r\nb\nc\r\n"), []textfile.Edit{{Start: 4, End: 5, Text: "C"}})
	require.NoError(t, err)
	assert.Equal(t, "a\r\nb\nC\r\n", string(edited))
}

func TestApplyRefusesToLoseBytes(t *testing.T) {
	_, err := textfile.Apply([]byte("\xff\xfea\x00\x00\xd8b\x00"), nil)
	assert.ErrorContains(t, err, "save it as UTF-8")
}

func TestDecodeNamesTheLineThatIsNotText(t *testing.T) {
	for _, data := range []string{"ok\r\ncaf\xe9\r\n", "\xef\xbb\xbfok\ncaf\xe9", "ok\na\x00b\x00"} {
		_, err := textfile.Decode([]byte(data))
		assert.EqualError(t, err, "line 2 is not UTF-8 text; save the file as UTF-8")
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	file, fifo := filepath.Join(dir, "file"), filepath.Join(dir, "fifo")
	require.NoError(t, os.WriteFile(file, []byte("abc\r\n"), 0o600))
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))

	text, err := textfile.Read(file, 5)
	require.NoError(t, err)
	assert.Equal(t, "abc\n", text)

	_, err = textfile.Read(file, 4)
	assert.ErrorContains(t, err, "larger than the limit of 4 bytes")
	_, err = textfile.Read(fifo, 5)
	assert.ErrorContains(t, err, "not a regular file")
	_, err = textfile.Read(dir, 5)
	assert.ErrorContains(t, err, "not a regular file")
	_, err = textfile.Read(filepath.Join(dir, "absent"), 5)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
