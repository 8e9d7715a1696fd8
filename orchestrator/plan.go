package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/schedule"
)

// Plan is a task list and the branch on which it is worked through. Making one writes nothing.
type Plan struct {
	Checkout *repo.Checkout
	Store    *repo.Store
	Source   tasks.Source
	List     *tasks.List
	// File is the task file. It is zero for a source that has none in the checkout.
	File   repo.File
	Branch repo.Branch
	// Marks is what the branch says of the tasks, by their keys.
	Marks map[string]repo.Mark
	// Notices tell the user of choices that ralph made.
	Notices []string

	// memory is what earlier runs knew of the tasks.
	memory journal.Memory
}

// NewPlan reads the tasks and finds their branch. branch and base are the user's choices, if any.
func NewPlan(ctx context.Context, checkout *repo.Checkout, store *repo.Store, source tasks.Source, branch, base string) (*Plan, error) {
	list, err := source.Load(ctx)
	if err != nil {
		return nil, err
	}
	p := &Plan{Checkout: checkout, Store: store, Source: source, List: list, Notices: slices.Clone(list.Warnings)}
	if source.Path() != "" {
		if p.File, err = checkout.Locate(ctx, source.Path()); err != nil {
			return nil, err
		}
	}
	if branch == "" {
		branch = p.chooseBranch(ctx, base)
	}
	if err := checkout.CheckBranchName(ctx, branch); err != nil {
		return nil, err
	}
	p.Branch.Name = branch
	return p, p.ReadBranch(ctx, journal.Memory{})
}

func (p *Plan) chooseBranch(ctx context.Context, base string) string {
	own := "ralph/" + cmp.Or(Slug(p.List.Name), Slug(p.sourceName()), "tasks")
	named := p.List.Branch
	if named == "" {
		return own
	}
	if named == base || slices.Contains(p.Checkout.DefaultBranches(ctx), named) {
		p.Notices = append(p.Notices, fmt.Sprintf("%s names the base branch %s, so the work goes on %s", p.Source.Name(), named, own))
		return own
	}
	return named
}

// sourceName tells a list without a name from others: by its file, and by its folder too if that is not the top.
func (p *Plan) sourceName() string {
	name := cmp.Or(p.File.Path, p.Source.Name())
	return strings.TrimPrefix(strings.TrimSuffix(name, filepath.Ext(name)), ".ralph/")
}

var notSlug = regexp.MustCompile(`[^\pL\pN]+`)

// Slug makes a short name, safe in a ref and a path, out of any text.
func Slug(text string) string {
	return strings.Trim(fmt.Sprintf("%.48s", strings.Trim(notSlug.ReplaceAllString(strings.ToLower(text), "-"), "-")), "-")
}

// Standing is how the tasks stand before a run that inherits memory.
func (p *Plan) Standing(memory journal.Memory) []journal.Task {
	state := journal.NewState()
	state.Apply(journal.Event{Kind: journal.RunStarted, Memory: &memory})
	state.Apply(journal.Event{Kind: journal.Planned, Tasks: p.Listed()})
	return state.Tasks()
}

// Rounds gives the order in which tasks that stand so would run, as indexes into the list.
func (p *Plan) Rounds(standing []journal.Task, workers int) [][]int {
	states := make([]schedule.State, len(standing))
	for i, task := range standing {
		states[i] = scheduled(task.State)
	}
	return graphOf(p.List).Rounds(states, workers)
}

func graphOf(list *tasks.List) schedule.Graph {
	index := make(map[string]int, len(list.Tasks))
	for i, task := range list.Tasks {
		index[task.ID] = i
	}
	nodes := make([]schedule.Task, len(list.Tasks))
	for i, task := range list.Tasks {
		nodes[i].Rank = task.Rank
		for _, id := range task.DependsOn {
			nodes[i].Needs = append(nodes[i].Needs, index[id])
		}
	}
	return schedule.New(nodes)
}

func scheduled(state journal.TaskState) schedule.State {
	switch state {
	case journal.Pending:
		return schedule.Open
	case journal.Working:
		return schedule.Running
	case journal.Done:
		return schedule.Done
	default:
		return schedule.Held
	}
}

// workName names a task's unfinished work. The name leaves out the description, so that work outlasts a clearer one.
func workName(task tasks.Task) string {
	return strings.TrimPrefix(fmt.Sprintf("%.16s-%.8s", Slug(task.ID), task.FormerKey()), "-")
}

// These are added to a work's name for what is kept beside it, and never handed to the task's next attempt.
const (
	testsSuffix      = "-tests"
	submodulesSuffix = "-submodules"
)
