package cli

import (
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
	"github.com/spf13/cobra"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/internal/textfile"
	"ralph/internal/ui"
	"ralph/orchestrator"
	"ralph/policy"
	"ralph/prompts"
)

const (
	maxPRD    = 1 << 20
	planTries = 3
)

type planOptions struct {
	agentFlags
	spend  spendFlags
	output string
}

func newPlanCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan PRD.md",
		Short: "Have an agent turn a requirements document into prd.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one requirements document, as in `ralph plan PRD.md`")
			}
			return o.run(cmd.Context(), args[0])
		},
	}
	o.register(cmd)
	o.spend.register(cmd)
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "`FILE` to write (default: the list that ralph run would read, or .ralph/prd.json)")
	return cmd
}

func (o *planOptions) run(ctx context.Context, prd string) error {
	s, err := findSite(ctx)
	if err != nil {
		return err
	}
	text, err := textfile.Read(prd, maxPRD)
	if err != nil {
		return err
	} else if ui.Line(text) == "" {
		return fmt.Errorf("%s is empty: write the requirements there first", prd)
	}
	cfg, err := o.configure(s.checkout.Root, policy.Moderate)
	if err != nil {
		return err
	}
	o.layOver(cfg, &cfg.Roles.Tasks)
	if err := o.spend.apply(&cfg.Limits); err != nil {
		return err
	}
	templates, err := loadPrompts(s.checkout.Root)
	if err != nil {
		return err
	}
	output := s.planPath(o.output)
	if !strings.EqualFold(filepath.Ext(output), ".json") {
		return fmt.Errorf("a plan is JSON, and %s is not named so: give --output a name that ends in .json", o.output)
	}
	if err := s.checkReplaceable(ctx, output, cfg.Git.BaseBranch); err != nil {
		return err
	}
	var answer string
	var list *tasks.List
	err = s.withSpare(ctx, cfg, true, &ui.Console{Out: os.Stdout, Err: os.Stderr}, func(spare *spare) error {
		spare.crew.Prompts = templates
		answer, err = spare.consult(ctx, orchestrator.Question{
			Role: "tasks", Tries: planTries,
			Prompt: func(answer prompts.Answer) prompts.Prompt {
				return prompts.Plan{PRD: prompts.Document{Name: filepath.Base(prd), Text: text}, Answer: answer}
			},
			Check: func(answer string) (err error) {
				list, err = tasks.CheckPlan("prd.json", []byte(answer))
				return err
			},
		})
		notice(spare.crew.Journal, "Cost: %s", ui.Cost(spare.gateway.Spent()))
		return err
	})
	if err != nil {
		return err
	}
	// A run may have started on the old list meanwhile.
	if err := s.checkReplaceable(ctx, output, cfg.Git.BaseBranch); err != nil {
		return err
	}
	return writePlan(s.dir, output, answer, list)
}

// planPath is where a new plan goes: over the list that a bare `ralph run` reads, so that it is not hidden by it.
func (s *site) planPath(chosen string) string {
	if chosen != "" {
		path, _ := filepath.Abs(chosen) // The working directory is known to exist.
		return path
	}
	for _, dir := range []string{s.dir, s.checkout.Root} {
		for _, name := range []string{".ralph/prd.json", "prd.json"} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name)
			}
		}
	}
	return filepath.Join(s.checkout.Root, ".ralph", "prd.json")
}

// checkReplaceable refuses to lose a plan that has progress, or a file that may not be a plan at all.
func (s *site) checkReplaceable(ctx context.Context, path, base string) error {
	const remedy = "move it away, or name another file with --output"
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	plan, err := s.plan(ctx, tasks.Request{Path: path}, "", base)
	if err != nil {
		return fmt.Errorf("%s is in the way: %s. %w", path, remedy, err)
	}
	progress := slices.ContainsFunc(plan.Listed(), func(task journal.Listed) bool { return task.Done })
	// The last run may have been on another branch than the list names.
	for _, branch := range []string{plan.Branch.Name, ""} {
		last, err := s.runs.Last(branch)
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

// writePlan keeps a copy of the plan that it replaces.
func writePlan(dir, path, content string, list *tasks.List) error {
	shown, _ := filepath.Rel(dir, path) // Both are absolute.
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if suffix, err := backUp(path); err == nil {
		ui.Say(os.Stdout, "The earlier plan is now "+shown+suffix)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := renameio.WriteFile(path, []byte(content), 0o666); err != nil {
		return err
	}
	ui.Say(os.Stdout, fmt.Sprintf("Wrote %s to %s", english.Count(len(list.Tasks), "task"), shown))
	for _, task := range list.Tasks {
		ui.Say(os.Stdout, fmt.Sprintf("  %s  %s", task.ID, ui.Line(task.Title)))
	}
	ui.Say(os.Stdout, "Read them, and then start: "+ui.Ralph("run", shown))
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
