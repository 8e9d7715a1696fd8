package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/browser"
	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/tasks"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
	"ralph/orchestrator/plan"
)

// shownOutline is how much of a page goes into a prompt, in characters.
const shownOutline = 8000

// Visit is a criterion for the browser, and what came of it.
type Visit struct {
	Tag  journal.Tag
	Plan evidence.Visit
	// Failure is empty if every step worked.
	Failure string
	// Screenshot is a picture's path from the run's folder, if there is one.
	Screenshot string

	page browser.Page
}

// Describe gives the failure, if there was one, and the outline of the page.
func (v Visit) Describe() string {
	return strings.TrimSpace(fmt.Sprintf("%s\nThe page at %s:\n%.*s", v.Failure, v.page.URL, shownOutline, v.page.Outline))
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

// visitsOf lists some tasks' criteria for the browser, if that is turned on. Each task starts at the app's first page.
func (v *Verifier) visitsOf(wanted []tasks.Task) (visits []Visit) {
	if !v.opts.Config.UI.AgentBrowser.Enabled {
		return nil
	}
	app := origin(v.opts.Config.Services)
	for _, task := range wanted {
		first := true
		for _, criterion := range task.Criteria {
			parsed, ok := evidence.ParseVisit(criterion, app)
			if !ok {
				continue
			}
			if first && parsed.Steps[0][0] != "open" {
				parsed.Steps = slices.Insert(parsed.Steps, 0, []string{"open", app})
			}
			visits, first = append(visits, Visit{Plan: parsed, Tag: journal.Tag{Task: task.ID, Key: task.Key()}}), false
		}
	}
	return visits
}

// CheckBrowser finds out at the start of a run whether its final verification will have the browser and the app that it needs.
func (v *Verifier) CheckBrowser(ctx context.Context, wanted []tasks.Task) error {
	if len(v.visitsOf(wanted)) == 0 {
		return nil
	} else if origin(v.opts.Config.Services) == "" {
		return errors.New("ui.agent_browser.enabled needs an app to open: add it under `services`, with its port")
	}
	return v.opts.Retrier.Do(ctx, journal.Tag{}, "Looking for the browser", func() error {
		container, err := v.opts.Worktree.Open(ctx)
		if err != nil {
			return err
		}
		defer container.Close()
		return browser.Check(ctx, container)
	})
}

// browse carries out visits in a container whose services are up, and keeps a screenshot of each.
func (v *Verifier) browse(ctx context.Context, container *worktree.Container, visits []Visit) (_ []Visit, err error) {
	session := browser.Session{Container: container, Online: len(v.opts.Config.Safety.AllowHosts) > 0}
	for i := range visits {
		visit := &visits[i]
		if visit.Failure, err = session.Do(ctx, visit.Plan.Steps); err != nil {
			return nil, err
		} else if visit.page, err = session.Look(ctx); err != nil {
			return nil, err
		}
		visit.Failure = strings.TrimSpace(strings.Join(append(visit.page.Faults, visit.Failure), "\n"))
	}
	// A repair is followed by another final verification, whose pictures must not replace these.
	var iterations int
	v.opts.Journal.View(func(s *journal.State) { iterations = s.Iterations })
	for i, visit := range visits {
		png, err := session.Screenshot(ctx, visit.page)
		if png != nil {
			visits[i].Screenshot, err = v.opts.Journal.SaveScreenshot(fmt.Sprintf("%d-%s-%d", iterations, plan.Slug(visit.Tag.Task), i+1), png)
		}
		if err != nil {
			return nil, err
		}
	}
	return visits, nil
}

func failureOf(visits []Visit) *Failure {
	const shown = 5
	var failures []string
	for _, visit := range visits {
		if visit.Failure != "" {
			failures = append(failures, fmt.Sprintf("Task %s, %s\n%s", visit.Tag.Task, visit.Plan.Criterion, visit.Describe()))
		}
	}
	if len(failures) == 0 {
		return nil
	}
	reason := fmt.Sprintf("the browser fails %d of its %s", len(failures), english.Count(len(visits), "criterion"))
	return &Failure{reason, strings.Join(failures[:min(len(failures), shown)], "\n\n")}
}
