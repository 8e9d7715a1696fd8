package autopilot

import (
	"context"
	"fmt"
	"path"

	"ralph/internal/config"
	"ralph/internal/english"
	"ralph/internal/forge"
	"ralph/internal/tasks"
	"ralph/prompts"
)

// writeTasks has an agent turn the PRD into a task list, and commits that.
func (rr *reportRun) writeTasks(ctx context.Context) error {
	if rr.record.TasksPath != "" {
		return nil
	} else if err := rr.enter(Planning); err != nil {
		return err
	}
	settings := rr.opts.Config.Autopilot.Tasks
	text, err := rr.once(tasksFile, func() (text string, err error) {
		prd, err := rr.opts.Files.read(rr.record.file(prdFile))
		if err != nil {
			return "", err
		}
		_, err = rr.opts.Agents.Ask(ctx, ReadRepository, ask("tasks", func(answer prompts.Answer) prompts.Prompt {
			prompt := prompts.Plan{PRD: prompts.Document{Name: path.Base(rr.record.PRDPath), Text: prd}, Answer: answer}
			return prompts.Tasks{Plan: prompt, MinTasks: settings.MinCount, MaxTasks: settings.MaxCount}
		}, func(answer string) (err error) {
			if text, err = parseTasks(rr.opts.Journal.Redact(answer), rr.record.BranchName, settings); err == nil && settings.AutoCommit {
				err = rr.checkFile(settings.Output, text)
			}
			return err
		}))
		return text, err
	})
	if err != nil {
		return err
	}
	list, err := tasks.ParseJSON(tasksFile, []byte(text))
	if err != nil {
		return err
	}
	name, count := settings.Output, english.Count(len(list.Tasks), "task")
	if !settings.AutoCommit {
		name = rr.record.file(tasksFile)
	} else if err := rr.commit(ctx, name, text, fmt.Sprintf("chore: add %s for %s", count, rr.record.BranchName)); err != nil {
		return err
	}
	rr.record.TasksPath, rr.record.TasksTotal = name, len(list.Tasks)
	return rr.step("Wrote %s: %s", count, name)
}

// taskList is a prd.json with only the fields that a report may have a say in.
// Others could, for one, name a file of the checkout for the prompt.
type taskList struct {
	Project     string `json:"project"`
	BranchName  string `json:"branchName"`
	Description string `json:"description"`
	Tasks       []task `json:"tasks"`
}

type task struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Criteria    []string `json:"acceptanceCriteria"`
	Priority    int      `json:"priority"`
	DependsOn   []string `json:"dependsOn"`
	Passes      bool     `json:"passes"`
	Notes       string   `json:"notes"`
}

// parseTasks checks an agent's list, and writes it afresh. Ids and titles become
// commit messages, so the first are ralph's own and the second are made inert.
func parseTasks(answer, branch string, settings config.Tasks) (string, error) {
	list, err := tasks.CheckPlan(tasksFile, []byte(answer))
	if err != nil {
		return "", err
	} else if count := len(list.Tasks); count < settings.MinCount || count > settings.MaxCount {
		return "", fmt.Errorf("the list has %s, and must have %d to %d (autopilot.tasks.min_count and max_count)",
			english.Count(count, "task"), settings.MinCount, settings.MaxCount)
	}
	ids := map[string]string{}
	for i, t := range list.Tasks {
		ids[t.ID] = fmt.Sprintf("T-%03d", i+1)
	}
	clean := taskList{Project: forge.Plain(list.Name, maxItem), BranchName: branch, Description: list.Description}
	for _, t := range list.Tasks {
		needs := []string{}
		for _, id := range t.DependsOn {
			needs = append(needs, ids[id])
		}
		clean.Tasks = append(clean.Tasks, task{ID: ids[t.ID], Title: forge.Plain(t.Title, maxItem), Description: t.Description,
			Criteria: t.Criteria, Priority: t.Rank + 1, DependsOn: needs})
	}
	text := encode(clean)
	_, err = tasks.CheckPlan(tasksFile, []byte(text))
	return text, err
}
