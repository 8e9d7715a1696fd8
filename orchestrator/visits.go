package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/browser"
	"ralph/internal/config"
	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
	"ralph/prompts"
)

// shownOutline is how much of a page goes into a prompt.
const shownOutline = 8000

// visit is a criterion for the browser, and what came of it.
type visit struct {
	evidence.Visit
	tag     journal.Tag
	page    browser.Page
	failure string
}

func (v visit) describe() string {
	return strings.TrimSpace(fmt.Sprintf("%s\nThe page at %s:\n%.*s", v.failure, v.page.URL, shownOutline, v.page.Outline))
}

// origin is where the browser finds the app: the last service with a health check, or else with a port.
func origin(services []project.Service) (url string) {
	checked := false
	for _, service := range services {
		if service.Health != "" || service.Port != 0 && !checked {
			url, checked = fmt.Sprintf("http://localhost:%d", service.Port), service.Health != ""
		}
	}
	return url
}

// visits lists the criteria for the browser, if it is turned on. Each task starts at the app's first page.
func (r *Run) visits() (visits []visit) {
	if !r.Config.UI.AgentBrowser.Enabled {
		return nil
	}
	app := origin(r.Config.Services)
	for _, task := range r.wantedTasks() {
		first := true
		for _, criterion := range task.Criteria {
			parsed, ok := evidence.ParseVisit(criterion, app)
			if !ok {
				continue
			}
			if first && parsed.Steps[0][0] != "open" {
				parsed.Steps = slices.Insert(parsed.Steps, 0, []string{"open", app})
			}
			visits, first = append(visits, visit{Visit: parsed, tag: journal.Tag{Task: task.ID, Key: task.Key()}}), false
		}
	}
	return visits
}

// wantedTasks leaves out the tasks that are cancelled or dropped.
func (r *Run) wantedTasks() (wanted []tasks.Task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, listed := range r.Plan.Listed() {
		if listed.Done || !listed.Dropped && !listed.Cancelled {
			wanted = append(wanted, r.Plan.List.Tasks[i])
		}
	}
	return wanted
}

// checkForBrowser finds out at the start whether the end of the run will have a browser and an app.
func (w *worker) checkForBrowser(ctx context.Context) error {
	if len(w.visits()) == 0 {
		return nil
	} else if origin(w.Config.Services) == "" {
		return errors.New("ui.agent_browser.enabled needs an app to open: add it under `services`, with its port")
	}
	return w.persist(ctx, journal.Tag{}, "Looking for the browser", func() error {
		box, err := w.gates.Open(ctx)
		if err != nil {
			return err
		}
		defer box.Close()
		return browser.Check(ctx, box)
	})
}

// browse carries out the criteria for the browser, in a container whose services are up, and keeps a screenshot of each.
func (w *worker) browse(ctx context.Context, box *worktree.Container, tip repo.Commit) (v verdict, err error) {
	visits := w.visits()
	session := browser.Session{Container: box, Online: len(w.Config.Safety.AllowHosts) > 0}
	for i := range visits {
		at := &visits[i]
		if at.failure, err = session.Do(ctx, at.Steps); err != nil {
			return v, err
		}
		if at.page, err = session.Look(ctx); err != nil {
			return v, err
		}
		at.failure = strings.TrimSpace(strings.Join(append(at.page.Faults, at.failure), "\n"))
	}
	var failures []string
	for _, at := range visits {
		if at.failure != "" {
			failures = append(failures, fmt.Sprintf("Task %s, %s\n%s", at.tag.Task, at.Criterion, at.describe()))
		}
	}
	judged := false
	if len(failures) > 0 {
		v = rejected(fmt.Sprintf("the browser fails %d of its %s", len(failures), english.Count(len(visits), "criterion")), strings.Join(failures[:min(len(failures), 5)], "\n\n"))
	} else if judged = config.On(w.Config.Verify.Review); judged {
		if v, err = w.judgePages(ctx, visits, tip); err != nil {
			return v, err
		}
	}
	for i, at := range visits {
		e := journal.Event{Kind: journal.BrowserChecked, Tag: at.tag, Name: at.Criterion, Message: at.failure}
		if at.failure != "" || !at.Prose || judged && !v.decided() {
			e.Passed = new(at.failure == "")
		}
		png, err := session.Screenshot(ctx, at.page)
		if png != nil {
			e.Screenshot, err = w.Journal.SaveScreenshot(fmt.Sprintf("%d-%s-%d", w.started, Slug(at.tag.Task), i+1), png)
		}
		if err != nil {
			return v, err
		}
		w.Journal.Emit(e)
	}
	return v, nil
}

// judgePages has the reviewer read the pages of which a criterion expects something in prose.
func (w *worker) judgePages(ctx context.Context, visits []visit, tip repo.Commit) (verdict, error) {
	var pages []prompts.Document
	for _, at := range visits {
		if at.Prose {
			pages = append(pages, prompts.Document{Name: oneLine(at.Criterion), Text: at.describe()})
		}
	}
	if len(pages) == 0 {
		return verdict{}, nil
	}
	return w.askForVerdict(ctx, journal.Tag{}, tip, tip.Tree, func(answer prompts.Answer) prompts.Prompt {
		return prompts.Browser{Pages: pages, Answer: answer}
	})
}
