// Package plan joins a task list with the branch on which it is worked through, and says how each task stands.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/schedule"
)

// Plan is a task list and its branch. Making one writes nothing. The workers of a run may call its methods at once.
type Plan struct {
	Checkout *repo.Checkout
	Store    *repo.Store
	// Source is nil for a plan from WithoutList.
	Source tasks.Source
	// File is the task file. It is zero for a source that has none in the checkout.
	File   repo.File
	Branch repo.Branch
	// Notices tell the user of choices that ralph made.
	Notices []string

	mu    sync.Mutex
	list  *tasks.List
	graph schedule.Graph
	// marks is what the branch says of the tasks, by their keys.
	marks map[string]repo.Mark
	// memory is what earlier runs knew of the tasks.
	memory journal.Memory
}

// Options says where a plan's tasks and branch are.
type Options struct {
	Checkout *repo.Checkout
	Store    *repo.Store
	Source   tasks.Source
	// Branch and Base are the user's choices, if any.
	Branch, Base string
	// CommitAs is where the list is committed on the branch, if Source is a copy that lies elsewhere.
	CommitAs string
}

// New reads the tasks, and finds their branch.
func New(ctx context.Context, o Options) (*Plan, error) {
	list, err := o.Source.Load(ctx)
	if err != nil {
		return nil, err
	}
	p := &Plan{Checkout: o.Checkout, Store: o.Store, Source: o.Source, Notices: slices.Clone(list.Warnings), list: list, graph: graphOf(list)}
	if o.Source.Path() != "" {
		if p.File, err = o.Checkout.Locate(ctx, o.Source.Path()); err != nil {
			return nil, err
		}
	}
	if o.CommitAs != "" && o.CommitAs != p.File.Path {
		p.File = repo.File{Path: o.CommitAs, Tracked: true}
	}
	if p.Branch.Name = o.Branch; o.Branch == "" {
		p.Branch.Name = p.chooseBranch(ctx, o.Base)
	}
	if err := o.Checkout.CheckBranchName(ctx, p.Branch.Name); err != nil {
		return nil, err
	}
	return p, p.ReadBranch(ctx, journal.Memory{})
}

// WithoutList returns a plan with no task, for verifying a branch whose list is gone.
func WithoutList(checkout *repo.Checkout, store *repo.Store, branch, testCommand string) *Plan {
	list := &tasks.List{TestCommand: testCommand}
	return &Plan{Checkout: checkout, Store: store, Branch: repo.Branch{Name: branch}, list: list, marks: map[string]repo.Mark{}}
}

func (p *Plan) chooseBranch(ctx context.Context, base string) string {
	own := "ralph/" + cmp.Or(Slug(p.list.Name), Slug(p.sourceName()), "tasks")
	named := p.list.Branch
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

// List is the task list as last read.
func (p *Plan) List() *tasks.List {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.list
}

// Graph has the dependencies of List's tasks.
func (p *Plan) Graph() schedule.Graph {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.graph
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
		states[i] = Scheduled(task.State)
	}
	return p.Graph().Rounds(states, workers)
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

// Scheduled puts a task's state in the terms of package schedule.
func Scheduled(state journal.TaskState) schedule.State {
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
