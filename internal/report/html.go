package report

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/ui"
)

//go:embed page.html
var pageSource string

// Size limits of the page, in bytes. Tasks that need a person come first, so they are the last to be cut.
const (
	maxPatch, maxPatches = 100 << 10, 8 << 20
	maxScreenshots       = 24 << 20
)

// page is a report with what only the web page shows.
type page struct {
	*Report
	commits map[*Task][]repo.Hash
	patches map[repo.Hash]*repo.CommitPatch
	// room is what is left for screenshots.
	room int64
}

// WriteHTML writes one page that has no script and loads nothing. The diffs come from store.
func (r *Report) WriteHTML(ctx context.Context, to io.Writer, store *repo.Store) error {
	p := &page{Report: r, commits: map[*Task][]repo.Hash{}, room: maxScreenshots}
	var all []repo.Hash
	for _, task := range r.Tasks {
		p.commits[task] = r.commitsOf(task, store)
		all = append(all, p.commits[task]...)
	}
	var err error
	// Leave the task file out of diffs: ralph changes it in every commit, agents cannot, and diffing a long one is slow.
	if p.patches, err = store.Patches(ctx, all, r.TaskFile, maxPatch, maxPatches); err != nil {
		return fmt.Errorf("reading the diffs: %w", err)
	}
	parsed, err := template.New("").Funcs(template.FuncMap{
		"plain": ui.Plain, "duration": ui.Duration, "join": strings.Join, "diffs": p.diffs, "screenshot": p.screenshot,
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	return parsed.Execute(to, p)
}

// commitsOf returns what landed for a task, and then its unfinished work.
func (r *Report) commitsOf(task *Task, store *repo.Store) (commits []repo.Hash) {
	add := func(commit repo.Hash) {
		if !commit.IsZero() && !slices.Contains(commits, commit) {
			commits = append(commits, commit)
		}
	}
	for _, a := range task.History {
		add(repo.ParseHash(a.Commit))
	}
	add(repo.ParseHash(task.Commit))
	if task.Ref != "" {
		work, _ := store.Work(r.Run.Branch, path.Base(task.Ref)) // `ralph clean` may have removed it.
		add(work.Hash)
	}
	return commits
}

// diff is a commit's change, in blocks of lines of one kind. It has none if the page had no room or the store no such commit.
type diff struct {
	Commit string
	Blocks []block
	Cut    bool
}

type block struct{ Kind, Text string }

func (p *page) diffs(task *Task) (diffs []diff) {
	for _, commit := range p.commits[task] {
		patch := cmp.Or(p.patches[commit], &repo.CommitPatch{})
		diffs = append(diffs, diff{commit.String()[:10], blocksOf(string(patch.Text)), patch.Cut})
	}
	return diffs
}

func blocksOf(patch string) (blocks []block) {
	// Unlike a log's, a diff's control characters are part of the change, and so are spelt out.
	text := ui.Clean(strings.TrimLeft(strings.TrimPrefix(patch, "---"), "\n"))
	start, end, inHunk := 0, 0, false
	for line := range strings.Lines(text) {
		kind := "same"
		switch {
		case strings.HasPrefix(line, "diff "):
			kind, inHunk = "file", false
		case strings.HasPrefix(line, "@@"):
			kind, inHunk = "meta", true
		case !inHunk:
			kind = "meta"
		case line[0] == '+':
			kind = "added"
		case line[0] == '-':
			kind = "removed"
		}
		if len(blocks) == 0 || blocks[len(blocks)-1].Kind != kind {
			blocks, start = append(blocks, block{Kind: kind}), end
		}
		end += len(line)
		blocks[len(blocks)-1].Text = text[start:end]
	}
	return blocks
}

// screenshot returns a visit's picture as a data URL, or "" if it is gone or too large.
func (p *page) screenshot(visit Visit) template.URL {
	file, err := os.OpenInRoot(visit.runDir, visit.Screenshot)
	if err != nil {
		return ""
	}
	defer file.Close()
	png, err := io.ReadAll(io.LimitReader(file, p.room+1))
	if err != nil || int64(len(png)) > p.room {
		return ""
	}
	p.room -= int64(len(png))
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(png))
}

// bar is an attempt on the timeline, or a task's cost. Its place is in percent.
type bar struct {
	Left, Width         float64
	Kind, Label, Anchor string
	Detail              string
}

// Lanes returns each worker's attempts.
func (p *page) Lanes() map[int][]bar {
	whole := max(p.ended.Sub(p.Started).Seconds(), 0.001)
	lanes := map[int][]bar{}
	for _, a := range p.timeline {
		seconds, outcome := a.Seconds, string(a.Outcome)
		if outcome == "" {
			seconds, outcome = p.ended.Sub(a.Started).Seconds(), "unfinished"
		}
		lanes[a.Worker] = append(lanes[a.Worker], bar{
			Left: 100 * a.Started.Sub(p.Started).Seconds() / whole, Width: 100 * seconds / whole,
			Kind: outcome, Label: a.Task, Anchor: cmp.Or(p.byKey[a.Key], &Task{}).Anchor,
			Detail: fmt.Sprintf("%s, attempt %d: %s, %s", a.Task, a.Number, outcome, ui.Duration(seconds)),
		})
	}
	return lanes
}

// Ticks returns the times of day at the quarters of the timeline.
func (p *page) Ticks() (ticks []string) {
	for quarter, length := 0, p.ended.Sub(p.Started)/4; quarter <= 4; quarter++ {
		ticks = append(ticks, p.Started.Add(length*time.Duration(quarter)).Local().Format(time.TimeOnly))
	}
	return ticks
}

// Costs returns the tasks that cost anything, dearest first.
func (p *page) Costs() (bars []bar) {
	tasks := slices.DeleteFunc(slices.Clone(p.Tasks), func(task *Task) bool { return task.Usage.CostUSD <= 0 })
	slices.SortStableFunc(tasks, func(a, b *Task) int { return cmp.Compare(b.Usage.CostUSD, a.Usage.CostUSD) })
	for _, task := range tasks {
		bars = append(bars, bar{
			Width: 100 * task.Usage.CostUSD / tasks[0].Usage.CostUSD, Kind: string(task.State),
			Label: task.ID + " " + task.Title, Anchor: task.Anchor, Detail: fmt.Sprintf("$%.2f", task.Usage.CostUSD),
		})
	}
	return bars
}

// Parked returns the tasks that need a person, and Others the rest.
func (p *page) Parked() []*Task { return p.In(journal.Failed, journal.Blocked) }
func (p *page) Others() []*Task {
	return p.In(journal.Working, journal.Done, journal.Pending, journal.Dropped, journal.Cancelled)
}
