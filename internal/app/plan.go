package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/internal/textfile"
	"ralph/internal/ui"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/plan"
	"ralph/prompts"
)

const (
	maxPRD    = 1 << 20
	planTries = 3
)

// WrittenPlan is a task list that an agent has made.
type WrittenPlan struct {
	List *tasks.List
	// Path is absolute. BackupSuffix, if set, was added to the name of the plan that was there.
	Path, BackupSuffix string
}

// WritePlan has an agent turn a requirements document into a task list. output may be empty, for the default.
func (p *Project) WritePlan(ctx context.Context, cfg *config.Config, prd, output string, view View) (w WrittenPlan, err error) {
	text, err := textfile.Read(prd, maxPRD)
	if err != nil {
		return w, err
	} else if ui.Line(text) == "" {
		return w, fmt.Errorf("%s is empty: write the requirements there first", prd)
	}
	if w.Path = p.planPath(output); !strings.EqualFold(filepath.Ext(w.Path), ".json") {
		return w, fmt.Errorf("a plan is JSON, and %s is not named so: give --output a name that ends in .json", output)
	} else if err := p.checkReplaceable(ctx, w.Path, cfg.Git.BaseBranch); err != nil {
		return w, err
	}
	scratch, err := p.OpenScratch(ctx, cfg, true, view)
	if err != nil {
		return w, err
	}
	content, err := scratch.ask(ctx, invoke.Question{
		Role: "tasks", Tries: planTries,
		Prompt: func(answer prompts.Answer) prompts.Prompt {
			return prompts.Plan{PRD: prompts.Document{Name: filepath.Base(prd), Text: text}, Answer: answer}
		},
		Check: func(answer string) (err error) {
			w.List, err = tasks.CheckPlan("prd.json", []byte(answer))
			return err
		},
	})
	scratch.journal.Notice(journal.Tag{}, "Cost: %s", ui.Cost(scratch.runtime.gateway.Spent()))
	if scratch.Close(&err); err != nil {
		return w, err
	}
	// A run may have started on the old list meanwhile.
	if err := cmp.Or(p.checkReplaceable(ctx, w.Path, cfg.Git.BaseBranch), os.MkdirAll(filepath.Dir(w.Path), 0o777)); err != nil {
		return w, err
	}
	if suffix, err := backUp(w.Path); err == nil {
		w.BackupSuffix = suffix
	} else if !errors.Is(err, fs.ErrNotExist) {
		return w, err
	}
	return w, renameio.WriteFile(w.Path, []byte(content), 0o666)
}

// planPath is where a new plan goes: over the list that a bare `ralph run` reads, so that it is not hidden by it.
func (p *Project) planPath(chosen string) string {
	if chosen != "" {
		path, _ := filepath.Abs(chosen) // The working directory is known to exist.
		return path
	}
	for _, dir := range []string{p.Dir, p.Checkout.Root} {
		for _, name := range []string{".ralph/prd.json", "prd.json"} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name)
			}
		}
	}
	return filepath.Join(p.Checkout.Root, ".ralph", "prd.json")
}

// checkReplaceable refuses to lose a plan that has progress, or a file that may not be a plan at all.
func (p *Project) checkReplaceable(ctx context.Context, path, base string) error {
	const remedy = "move it away, or name another file with --output"
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	plan, err := p.openPlan(ctx, tasks.Request{Path: path}, plan.Options{Base: base})
	if err != nil {
		return fmt.Errorf("%s is in the way: %s. %w", path, remedy, err)
	}
	progress := slices.ContainsFunc(plan.Listed(), func(task journal.Listed) bool { return task.Done })
	// The last run may have been on another branch than the list names.
	for _, branch := range []string{plan.Branch.Name, ""} {
		last, err := p.Runs.Last(branch)
		if err != nil {
			return err
		}
		progress = progress || slices.ContainsFunc(plan.Listed(), func(task journal.Listed) bool {
			_, worked := last.Records[task.Key]
			return worked
		})
	}
	if progress {
		return fmt.Errorf("%s has progress, and ralph never overwrites that: %s", path, remedy)
	}
	return nil
}

// backUp renames a file to a name that is free, and returns what it added to the name.
func backUp(path string) (suffix string, err error) {
	suffix = ".bak"
	for number := 2; ; number++ {
		if _, err := os.Lstat(path + suffix); err != nil {
			return suffix, os.Rename(path, path+suffix)
		}
		suffix = ".bak" + strconv.Itoa(number)
	}
}
