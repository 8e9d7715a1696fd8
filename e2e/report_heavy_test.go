//go:build heavy

package e2e

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

const hostileMarkup = `"'></title></pre></style></details><hostile-tag></hostile-tag><img src=x onerror="document.body.id='ran'"><script>document.body.id='ran'</script>`

// asChromiumSees returns the elements, the text and the markup of a page once it has loaded.
func asChromiumSees(t *testing.T, page string) (elements map[string]int, text, markup string) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/page.html", []byte(page), 0o600))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + dir + "/profile", "--dump-dom", "file://" + dir + "/page.html",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dump, err := exec.CommandContext(t.Context(), "chromium", args...).Output()
	require.NoError(t, err)
	document, err := html.Parse(bytes.NewReader(dump))
	require.NoError(t, err)
	elements = map[string]int{}
	var all strings.Builder
	for node := range document.Descendants() {
		if node.Type == html.ElementNode {
			elements[node.Data]++
		} else {
			all.WriteString(node.Data)
		}
	}
	return elements, all.String(), string(dump)
}

func TestHeavyHostileTextInTheReportStaysText(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "chromium")
	p := newProject(t, `echo "diff $(cat hostile)" > "$RALPH_TASK_ID.txt"; echo "note $(cat hostile)"; [ "$RALPH_TASK_ID" = a ] || touch bad`)
	title, err := json.Marshal("title " + hostileMarkup)
	require.NoError(t, err)
	p.Write("hostile", hostileMarkup)
	p.Write("prd.json", strings.ReplaceAll(`{"tasks": [{"id": "a", "title": T, "passes": false}, {"id": "b", "title": T, "passes": false}]}`, "T", string(title)))
	p.Config("limits: {attempts_per_task: 1}\n" + `gates: [{name: check, cmd: 'echo "output $(cat hostile)"; test ! -e bad'}]`)
	p.Commit()
	result := p.Run(3, "run", "--json")

	// A refusal and a visit are added as a run would record them.
	j, err := journal.Open(p.Events(result, journal.RunFinished)[0].Summary.Logs)
	require.NoError(t, err)
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	path, err := j.SaveScreenshot("a", picture.Bytes())
	require.NoError(t, err)
	j.Emit(journal.Event{Kind: journal.BrowserChecked, Key: p.Task("a").Key, Name: "visit " + hostileMarkup, Screenshot: path})
	j.Emit(journal.Event{Kind: journal.Refused, Name: "refused " + hostileMarkup})
	require.NoError(t, j.Close())

	p.Run(0, "report", "--html", filepath.Join(p.Base, "report.html"))
	// The page's policy would stop a script too. Here the escaping must do so alone.
	page := strings.Replace(p.Read("../report.html"), "Content-Security-Policy", "none", 1)
	elements, text, markup := asChromiumSees(t, page)
	assert.Equal(t, []int{0, 0, 1}, []int{elements["script"], elements["hostile-tag"], elements["img"]})
	assert.Contains(t, markup, "<body>")
	assert.Contains(t, markup, `src="data:image/png;base64,`)
	for _, place := range []string{"title ", "output ", "+diff ", "visit ", "refused "} {
		assert.Contains(t, text, place+hostileMarkup)
	}

	_, _, markup = asChromiumSees(t, strings.Replace(page, "<h1>", hostileMarkup, 1))
	assert.Contains(t, markup, `<body id="ran">`, "unescaped, the same text does run")
}
