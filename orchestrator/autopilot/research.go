package autopilot

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"ralph/internal/journal"
	"ralph/orchestrator/stop"
	"ralph/prompts"
)

// maxResearch bounds what one researcher adds to the PRD's prompt, in characters.
const maxResearch = 20_000

var researchers = []struct {
	field  string
	access Access
}{{"backend", ReadRepository}, {"frontend", ReadRepository}, {"web", SearchWeb}}

func researchFile(field string) string { return "research-" + field + ".md" }

// research runs the researchers at the same time. The PRD can do without one that fails.
func (rr *reportRun) research(ctx context.Context) error {
	if !rr.record.WithResearch || rr.record.BranchName != "" {
		return nil
	}
	var group errgroup.Group
	for _, researcher := range researchers {
		file := rr.record.file(researchFile(researcher.field))
		if rr.opts.Files.has(file) {
			continue
		}
		group.Go(func() error {
			text, err := rr.opts.Agents.Ask(ctx, researcher.access, ask("research", func(answer prompts.Answer) prompts.Prompt {
				return prompts.Research{Field: researcher.field, Item: rr.analysis.String(), Answer: answer}
			}, nil))
			if err == nil {
				err = rr.opts.Files.write(file, rr.opts.Journal.Redact(fmt.Sprintf("%.*s", maxResearch, text)))
				return cmp.Or(err, rr.step("The %s research is done", researcher.field))
			} else if ctx.Err() != nil || stop.StateOf(err) == journal.AtLimit {
				return err
			}
			rr.opts.Journal.Warn("Going on without the %s research: %s", researcher.field, err)
			return nil
		})
	}
	return group.Wait()
}

func (rr *reportRun) researchResults() (found []prompts.Document) {
	for _, researcher := range researchers {
		if text, err := rr.opts.Files.read(rr.record.file(researchFile(researcher.field))); err == nil {
			found = append(found, prompts.Document{Name: researcher.field, Text: text})
		}
	}
	return found
}
