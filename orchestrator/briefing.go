package orchestrator

import (
	"errors"
	"slices"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/prompts"
)

const (
	shownNotes = 24 << 10
	// shownTasks is how many tasks on each side of its own a prompt lists.
	shownTasks = 40
)

func (w *worker) implementPrompt(a assignment, start startingPoint) (prompt prompts.Implement, err error) {
	prompt = prompts.Implement{
		Project: w.project(), Task: a.task, Attempt: a.attempt(), Approach: a.record.Approach, SafetyLevel: w.Policy.Level.String(),
		Gates: w.gatesFor(start.base.Tree, start.tree), Failing: w.stillFailing(), Services: w.services(),
		Resumed: start.tree != start.base.Tree, Landed: start.landed, Conflicts: start.conflicts,
		Failure: prompts.Failure{Reason: a.record.Reason, Output: a.record.Output}, Limits: w.limits(start.base.Tree),
		Undone: a.undone, Missing: start.kept.Missing, Restored: start.kept.Restored,
	}
	w.Journal.View(func(s *journal.State) {
		prompt.Notes, prompt.Guidance = recentNotes(s.Notes), slices.Clone(s.Guidance)
		prompt.Plan, prompt.Done, prompt.Total = neighbours(s.Tasks(), a.tag.Key)
	})
	if a.why != "" {
		prompt.Guidance = append(prompt.Guidance, "Why task "+a.task.ID+" was reopened: "+a.why)
	}
	prompt.Instructions, prompt.Documents, err = w.brief(a.task, start.base.Tree, roleImplement)
	return prompt, err
}

// limits says what an implementer who works on a tree may not change or reach.
func (c *Crew) limits(tree repo.Hash) prompts.Limits {
	limits := prompts.Limits{
		Level: c.Policy.Level.String(), Filtered: c.Pool.Store.NamesFilter(tree),
		AnyHost: c.Policy.Level == policy.Minimal, Registries: c.Policy.Registries(policy.StepAgent), Hosts: c.Config.Safety.AllowHosts,
	}
	limits.Protected, limits.Allowed = c.Policy.ProtectedPaths()
	for _, module := range c.Pool.Checkout.Modules {
		limits.Submodules = append(limits.Submodules, module.Path)
	}
	return limits
}

func (r *Run) project() prompts.Project {
	list := r.list()
	return prompts.Project{Name: list.Name, Description: list.Description, Extra: list.Extra}
}

func (r *Run) services() (services []prompts.Service) {
	for _, service := range r.Config.Services {
		services = append(services, prompts.Service{Service: service, Log: worktree.ServiceLog(service.Name)})
	}
	return services
}

// brief gathers the instructions and the background for a role's work on a task, as of a tree.
func (r *Run) brief(task tasks.Task, tree repo.Hash, role string) (instructions, background []prompts.Document, err error) {
	skills := slices.DeleteFunc(slices.Clone(r.Config.Skills), func(skill config.Skill) bool { return !matches(skill.Match, task) })
	instructions, background, err = r.Plan.documents(task, tree, r.agentFor(role).Reads(), skills)
	if problem, ok := errors.AsType[*missingSpec](err); ok {
		r.warn(problem.Error())
		return instructions, background, nil
	}
	return instructions, background, giveUp(err)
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
