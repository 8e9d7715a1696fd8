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
func (f *flight) writeTasks(ctx context.Context) error {
	if f.TasksPath != "" {
		return nil
	} else if err := f.enter(Planning); err != nil {
		return err
	}
	settings := f.Config.Autopilot.Tasks
	text, err := f.once(tasksFile, func() (text string, err error) {
		prd, err := f.Shelf.read(f.file(prdFile))
		if err != nil {
			return "", err
		}
		_, err = f.Workshop.Consult(ctx, Repository, ask("tasks", func(answer prompts.Answer) prompts.Prompt {
			return prompts.Tasks{Plan: prompts.Plan{PRD: prompts.Document{Name: path.Base(f.PRDPath), Text: prd}, Answer: answer}, MinTasks: settings.MinCount, MaxTasks: settings.MaxCount}
		}, func(answer string) (err error) {
			if text, err = parseTasks(f.Journal.Redact(answer), f.BranchName, settings); err == nil && settings.AutoCommit {
				err = f.checkFile(settings.Output, text)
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
		name = f.file(tasksFile)
	} else if err := f.commit(ctx, name, text, fmt.Sprintf("chore: add %s for %s", count, f.BranchName)); err != nil {
		return err
	}
	f.TasksPath, f.TasksTotal = name, len(list.Tasks)
	return f.step("Wrote %s: %s", count, name)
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
		clean.Tasks = append(clean.Tasks, task{ID: ids[t.ID], Title: forge.Plain(t.Title, maxItem), Description: t.Description, Criteria: t.Criteria, Priority: t.Rank + 1, DependsOn: needs})
	}
	text := encode(clean)
	_, err = tasks.CheckPlan(tasksFile, []byte(text))
	return text, err
}
