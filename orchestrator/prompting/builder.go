// Package prompting gathers what goes into each role's prompt: the task, the user's documents, and the state of the run.
// Package prompts has the words.
package prompting

import (
	"errors"
	"slices"

	"ralph/internal/bounded"
	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/worktree"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/stop"
	"ralph/orchestrator/verify"
	"ralph/orchestrator/work"
	"ralph/policy"
	"ralph/prompts"
)

const (
	// shownNotes is how much of the earlier agents' notes a prompt has, in bytes.
	shownNotes = 24 << 10
	// shownTasks is how many tasks on each side of its own a prompt lists.
	shownTasks = 40
	// shownTests is how many of the tests that fail already a prompt names.
	shownTests = 50
	// The reviewer's prompt has so many bytes of instructions, of background, and of the gates' output. It can read the rest.
	reviewedInstructions, reviewedBackground, reviewedOutput = 64 << 10, 64 << 10, 24 << 10
)

// Builder makes the prompts of one run. It is safe for concurrent use.
type Builder struct {
	Config  *config.Config
	Journal *journal.Journal
	Plan    *plan.Plan
	Pool    *worktree.Pool
	Gates   *verify.Gates
	// Invoker knows which instruction file each role's agent reads by itself.
	Invoker *invoke.Invoker
}

// History is what has happened to a task before this attempt.
type History struct {
	Attempt int
	Record  journal.Record
	// Undone says how the task came to be open again, if it was once done. Why is what the user said with `ralph redo`.
	Undone, Why string
}

// Implement is the prompt of a task's implementer.
func (b Builder) Implement(task tasks.Task, history History, start work.Start) (prompt prompts.Implement, err error) {
	prompt = prompts.Implement{
		Project: b.project(), Task: task, Attempt: history.Attempt, Approach: history.Record.Approach, Undone: history.Undone,
		SafetyLevel: b.Pool.Policy.Level.String(), Limits: b.Limits(start.Base.Tree),
		Gates: b.Gates.For(start.Base.Tree, start.Tree), Failing: b.Gates.Excused(), Services: b.services(),
		Resumed: start.Tree != start.Base.Tree, Landed: start.Landed, Conflicts: start.Conflicts,
		Missing: start.Earlier.Missing, Restored: start.Earlier.Restored,
		Failure: prompts.Failure{Reason: history.Record.Reason, Output: history.Record.Output},
	}
	b.Journal.View(func(s *journal.State) {
		prompt.Notes, prompt.Guidance = recentNotes(s.Notes), slices.Clone(s.Guidance)
		prompt.Plan, prompt.Done, prompt.Total = neighbours(s.Tasks(), task.Key())
	})
	for _, test := range b.Gates.FailingTests(start.Base.Tree) {
		if len(prompt.FailingTests) < shownTests {
			prompt.FailingTests = append(prompt.FailingTests, test.ID())
		}
	}
	if history.Why != "" {
		prompt.Guidance = append(prompt.Guidance, "Why task "+task.ID+" was reopened: "+history.Why)
	}
	prompt.Instructions, prompt.Documents, err = b.documents(task, start.Base.Tree, invoke.RoleImplement)
	return prompt, err
}

// Test is the prompt of the agent that writes tests for the implementer's work.
func (b Builder) Test(task tasks.Task, start work.Start) (prompt prompts.Test, err error) {
	prompt = prompts.Test{
		Project: b.project(), Task: task, Gates: b.Gates.For(start.Base.Tree, start.Tree), Services: b.services(),
		Limits: b.Limits(start.Base.Tree),
	}
	prompt.Instructions, _, err = b.documents(task, start.Base.Tree, invoke.RoleTest)
	return prompt, err
}

// Approach is the prompt of the agent that plans a large task.
func (b Builder) Approach(task tasks.Task, tip repo.Hash) (prompt prompts.Approach, err error) {
	prompt = prompts.Approach{Project: b.project(), Task: task}
	prompt.Instructions, prompt.Documents, err = b.documents(task, tip, invoke.RolePlan)
	return prompt, err
}

// Review is the reviewer's prompt, less the change. trusted is the tree of the user's own commit,
// so that the agent under review has no say in the reviewer's instructions.
func (b Builder) Review(task tasks.Task, history History, trusted repo.Hash, report verify.Report) (prompt prompts.Review, err error) {
	prompt = prompts.Review{Project: b.project(), Task: task, Tests: report.Proof.Tests(), Breaches: report.Breaches}
	if history.Why != "" {
		prompt.Task.Extra = append(slices.Clip(task.Extra), tasks.Field{Name: "the user reopened it, saying", Value: history.Why})
	}
	prompt.Instructions, prompt.Documents, err = b.documents(task, trusted, invoke.RoleReview)
	prompt.Instructions, prompt.Documents = within(prompt.Instructions, reviewedInstructions), within(prompt.Documents, reviewedBackground)
	prompt.Checks = within(report.Outputs, reviewedOutput)
	return prompt, err
}

// within cuts the middle out of the documents that are longer than their share of a size.
func within(documents []prompts.Document, size int) []prompts.Document {
	documents = slices.Clone(documents)
	for i, document := range documents {
		half := max(1, size/len(documents)/2)
		if len(document.Text) > 2*half {
			excerpt := &bounded.Excerpt{Start: half, End: half}
			_, _ = excerpt.Write([]byte(document.Text)) // It never fails.
			documents[i].Text = excerpt.Text()
		}
	}
	return documents
}

// Limits says what an implementer who works on a tree may not change or reach. It needs only Config and Pool.
func (b Builder) Limits(tree repo.Hash) prompts.Limits {
	cfg, pool := b.Config, b.Pool
	limits := prompts.Limits{
		Level: pool.Policy.Level.String(), Filtered: pool.Store.NamesFilter(tree),
		AnyHost: pool.Policy.Level == policy.Minimal, Registries: pool.Policy.Registries(policy.StepAgent), Hosts: cfg.Safety.AllowHosts,
	}
	limits.Protected, limits.Allowed = pool.Policy.ProtectedPaths()
	for _, module := range pool.Checkout.Modules {
		limits.Submodules = append(limits.Submodules, module.Path)
	}
	return limits
}

func (b Builder) project() prompts.Project {
	list := b.Plan.List()
	return prompts.Project{Name: list.Name, Description: list.Description, Extra: list.Extra}
}

func (b Builder) services() (services []prompts.Service) {
	for _, service := range b.Config.Services {
		services = append(services, prompts.Service{Service: service, Log: worktree.ServiceLog(service.Name)})
	}
	return services
}

// documents gathers the instructions and the background for a role's work on a task, as of a tree.
func (b Builder) documents(task tasks.Task, tree repo.Hash, role string) (instructions, background []prompts.Document, err error) {
	skills := slices.DeleteFunc(slices.Clone(b.Config.Skills), func(skill config.Skill) bool { return !matches(skill.Match, task) })
	instructions, background, err = readerOf(b.Plan).documents(task, tree, b.Invoker.Backend(task.Key(), role).Reads(), skills)
	if problem, ok := errors.AsType[*missingSpec](err); ok {
		b.Journal.WarnOnce("%s", problem)
		return instructions, background, nil
	}
	return instructions, background, stop.Permanent(err)
}

func recentNotes(notes []journal.Note) []journal.Note {
	first := len(notes)
	for size := 0; first > 0 && size < shownNotes; first-- {
		size += len(notes[first-1].Text)
	}
	return slices.Clone(notes[first:])
}

// neighbours picks the tasks around one, and any others that are parked, and counts them all.
func neighbours(all []journal.Task, key string) (shown []journal.Task, done, total int) {
	own := slices.IndexFunc(all, func(task journal.Task) bool { return task.Key == key })
	parked := 0
	for i, task := range all {
		if task.State == journal.Done {
			done++
		}
		isParked := task.State == journal.Failed || task.State == journal.Blocked
		if isParked {
			parked++
		}
		if max(i-own, own-i) <= shownTasks || isParked && parked <= shownTasks {
			shown = append(shown, task)
		}
	}
	return shown, done, len(all)
}
