// Package schedule decides which tasks start next. It has no waves: a task can
// start the moment that its dependencies are done and a worker is free.
package schedule

import (
	"cmp"
	"slices"
)

// State is how a task stands.
type State int

// The states. A Held task is one that failed or is blocked.
const (
	Open State = iota
	Running
	Done
	Held
)

// Task is a node of the graph. Tasks are named by their index.
type Task struct {
	// Rank is the priority, lowest first.
	Rank int
	// Needs lists the tasks that must be done first. They form no cycle.
	Needs []int
}

// Graph is a task list's dependencies.
type Graph struct {
	tasks []Task
	// order has every task after those that it needs.
	order []int
	// users lists for each task those that need it.
	users [][]int
}

// New sorts the tasks once, so that each decision is one pass over them.
func New(tasks []Task) Graph {
	waiting := make([]int, len(tasks))
	users := make([][]int, len(tasks))
	var order []int
	for i, task := range tasks {
		for _, need := range task.Needs {
			users[need] = append(users[need], i)
		}
		if waiting[i] = len(task.Needs); waiting[i] == 0 {
			order = append(order, i)
		}
	}
	for at := 0; at < len(order); at++ {
		for _, user := range users[order[at]] {
			if waiting[user]--; waiting[user] == 0 {
				order = append(order, user)
			}
		}
	}
	return Graph{tasks, order, users}
}

// Dependents returns the tasks that need one, directly or through others, in the order of the list.
func (g Graph) Dependents(task int) (dependents []int) {
	affected := map[int]bool{task: true}
	for _, i := range g.order {
		if slices.ContainsFunc(g.tasks[i].Needs, func(need int) bool { return affected[need] }) {
			affected[i], dependents = true, append(dependents, i)
		}
	}
	slices.Sort(dependents)
	return dependents
}

// Next returns up to free tasks to start, best first, in a run with that many workers.
//
// Priority decides, until the chain of tasks that wait on one is long enough to
// leave workers idle at the end. Then the longest chain goes first. One worker
// is never idle, so it always follows priority.
func (g Graph) Next(states []State, workers, free int) []int {
	return g.play(states, workers).start(free)
}

// Rounds plays a run in which every task lands and all take equally long. It
// returns the tasks of each round, by worker.
func (g Graph) Rounds(states []State, workers int) (rounds [][]int) {
	run := g.play(states, workers)
	for round := run.start(workers); len(round) > 0; round = run.start(workers) {
		for _, task := range round {
			run.land(task)
		}
		rounds = append(rounds, round)
	}
	return rounds
}

// play is a run from some point on.
type play struct {
	Graph
	states  []State
	workers int
	// chain is each task's longest line of tasks that wait on it, itself included. It holds until the task starts.
	chain []int
	// unmet counts the tasks that each still needs, and remaining all that are left.
	unmet               []int
	remaining           int
	byPriority, byChain ready
}

func (g Graph) play(states []State, workers int) *play {
	p := &play{Graph: g, states: slices.Clone(states), workers: workers, chain: make([]int, len(states)), unmet: make([]int, len(states))}
	for _, i := range slices.Backward(g.order) {
		if states[i] == Done || states[i] == Held {
			continue
		}
		p.remaining++
		p.chain[i]++
		for _, need := range g.tasks[i].Needs {
			if p.chain[need] = max(p.chain[need], p.chain[i]); states[need] != Done {
				p.unmet[i]++
			}
		}
	}
	if workers == 1 {
		clear(p.chain)
	}
	rank := func(a, b int) int { return cmp.Compare(g.tasks[a].Rank, g.tasks[b].Rank) }
	p.byPriority.compare = func(a, b int) int { return cmp.Or(rank(a, b), p.chain[b]-p.chain[a], a-b) }
	p.byChain.compare = func(a, b int) int { return cmp.Or(p.chain[b]-p.chain[a], rank(a, b), a-b) }
	for task := range states {
		p.offer(task)
	}
	return p
}

// offer lets a task be chosen, if it can start.
func (p *play) offer(task int) {
	if p.states[task] != Open || p.unmet[task] > 0 {
		return
	}
	if p.byPriority.add(task); p.chain[task] > 1 {
		p.byChain.add(task)
	}
}

func (p *play) start(free int) (started []int) {
	for len(started) < free {
		task, found := p.byChain.best(p.states)
		if !found || 2*p.workers*p.chain[task] < p.remaining {
			task, found = p.byPriority.best(p.states)
		}
		if !found {
			break
		}
		p.states[task], started = Running, append(started, task)
	}
	return started
}

func (p *play) land(task int) {
	p.states[task] = Done
	p.remaining--
	for _, user := range p.users[task] {
		p.unmet[user]--
		p.offer(user)
	}
}
