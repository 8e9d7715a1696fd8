package autopilot

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"ralph/internal/journal"
	"ralph/orchestrator"
	"ralph/prompts"
)

// maxFindings bounds what one researcher adds to the PRD's prompt, in characters.
const maxFindings = 20_000

var researchers = []struct {
	field string
	sight Sight
}{{"backend", Repository}, {"frontend", Repository}, {"web", Web}}

func findingsFile(field string) string { return "research-" + field + ".md" }

// research runs the researchers at the same time. The PRD can do without one that fails.
func (f *flight) research(ctx context.Context) error {
	if !f.Record.WithResearch || f.BranchName != "" {
		return nil
	}
	var group errgroup.Group
	for _, researcher := range researchers {
		file := f.file(findingsFile(researcher.field))
		if f.Shelf.has(file) {
			continue
		}
		group.Go(func() error {
			findings, err := f.Workshop.Consult(ctx, researcher.sight, ask("research", func(answer prompts.Answer) prompts.Prompt {
				return prompts.Research{Field: researcher.field, Item: f.analysis.String(), Answer: answer}
			}, func(string) error { return nil }))
			if err == nil {
				err = f.Shelf.write(file, f.Journal.Redact(fmt.Sprintf("%.*s", maxFindings, findings)))
				return cmp.Or(err, f.step("The %s research is done", researcher.field))
			} else if ctx.Err() != nil || orchestrator.StateOf(err) == journal.AtLimit {
				return err
			}
			f.emit(journal.Warning, "Going on without the %s research: %s", researcher.field, err)
			return nil
		})
	}
	return group.Wait()
}

func (f *flight) findings() (found []prompts.Document) {
	for _, researcher := range researchers {
		if text, err := f.Shelf.read(f.file(findingsFile(researcher.field))); err == nil {
			found = append(found, prompts.Document{Name: researcher.field, Text: text})
		}
	}
	return found
}
