package autopilot

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/pretty"
	"golang.org/x/net/html"

	"ralph/internal/textfile"
)

const (
	// maxReport is in bytes, and minReport in characters.
	maxReport, minReport = 1_000_000, 50
)

var reportTypes = []string{".md", ".txt", ".json", ".html"}

func namesReport(name string) bool {
	return slices.Contains(reportTypes, strings.ToLower(path.Ext(name))) && !strings.HasPrefix(path.Base(name), ".")
}

// candidate is a file that may be a report.
type candidate struct {
	// name is from the reports' folder, with slashes.
	name string
	date time.Time
}

// findReports lists the files of dir that match, newest first, and then last name first.
// committed gives a file's commit date, which a clone keeps and its modification time does not.
func findReports(dir string, patterns []string, committed func(name string) time.Time) (found []candidate, err error) {
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		err := doublestar.GlobWalk(os.DirFS(dir), path.Clean(pattern), func(name string, entry fs.DirEntry) error {
			if info, err := entry.Info(); err == nil && namesReport(name) {
				found = append(found, candidate{name, cmp.Or(committed(name), info.ModTime())})
			}
			return nil
		}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		if err != nil {
			return nil, fmt.Errorf("the pattern %q: %w", pattern, err)
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Or(b.date.Compare(a.date), strings.Compare(b.name, a.name)) })
	return slices.Compact(found), nil
}

// report is a valid report.
type report struct {
	// id depends on the text alone: not on the name, nor on how an editor saved it.
	id, text string
}

// readReport returns an error that says why a file is no report. The text leaves the machine, and a
// clone chooses names and links, so it is the file that a name leads to that is judged, also by ignored.
// That is slow, and is not asked of a report whose id is in done, since that goes nowhere.
func readReport(dir, name string, done map[string]bool, ignored func(target string) bool) (report, error) {
	target, err := filepath.EvalSymlinks(filepath.Join(dir, name))
	switch {
	case err != nil:
		return report{}, err
	case strings.Contains(strings.ToLower(target), "/.git/"):
		return report{}, errors.New("it is one of git's own files")
	case !namesReport(target):
		return report{}, fmt.Errorf("it is a link to %s, which is not a report", target)
	}
	var r report
	text, err := textfile.ReadInside(dir, target, maxReport)
	if err == nil {
		r, err = parseReport(name, text)
	}
	if (err != nil || !done[r.id]) && ignored(target) {
		return report{}, errors.New("git ignores it, so it may be private: to read such files, name the folder's real path with --reports")
	}
	return r, err
}

func parseReport(name, text string) (report, error) {
	if text = strings.TrimSpace(text); text == "" {
		return report{}, errors.New("it is empty")
	}
	r := report{id: fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))), text: text}
	switch strings.ToLower(path.Ext(name)) {
	case ".json":
		// A model can read comments, trailing commas, and the numbers that Python writes but JSON lacks.
		lenient := strings.NewReplacer("NaN", "0", "Infinity", "0").Replace(text)
		if err := json.Unmarshal(pretty.Spec([]byte(lenient)), new(json.RawMessage)); err != nil {
			return report{}, fmt.Errorf("it is not valid JSON: %w", err)
		}
	case ".html":
		r.text = textOfHTML(text)
	}
	if utf8.RuneCountInString(r.text) < minReport {
		return report{}, fmt.Errorf("it has fewer than %d characters of text", minReport)
	}
	return r, nil
}

var inlineTags = []string{"a", "b", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u"}

// textOfHTML drops the markup, scripts, styles and comments. It builds no tree, so nesting costs nothing.
func textOfHTML(page string) string {
	var text strings.Builder
	hidden := false
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken && !hidden:
			text.WriteString(token.Data)
		case token.Type == html.TextToken, token.Type == html.CommentToken, slices.Contains(inlineTags, token.Data):
		case token.Data == "script", token.Data == "style":
			hidden = token.Type != html.EndTagToken
		case token.Data != "td" && token.Data != "th":
			text.WriteByte('\n')
		case token.Type == html.StartTagToken:
			text.WriteString(" | ")
		}
	}
	var lines []string
	for line := range strings.Lines(text.String()) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n")
}
