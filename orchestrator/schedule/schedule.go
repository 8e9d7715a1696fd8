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
	return Graph{tasks, order}
}

// Next returns up to free tasks to start, best first, in a run with that many workers.
//
// Priority decides, until the chain of tasks that wait on one is long enough to
// leave workers idle at the end. Then the longest chain goes first. One worker
// is never idle, so it always follows priority.
func (g Graph) Next(states []State, workers, free int) []int {
	chain, remaining := g.chains(states)
	if workers == 1 {
		clear(chain)
	}
	urgency := func(i int) int {
		if chain[i] > 1 && 2*workers*chain[i] >= remaining {
			return chain[i]
		}
		return 0
	}
	better := func(a, b int) int {
		return cmp.Or(urgency(b)-urgency(a), cmp.Compare(g.tasks[a].Rank, g.tasks[b].Rank), chain[b]-chain[a], a-b)
	}
	var best []int
	for i, task := range g.tasks {
		if states[i] != Open || slices.ContainsFunc(task.Needs, func(need int) bool { return states[need] != Done }) {
			continue
		}
		if at, _ := slices.BinarySearchFunc(best, i, better); at < free {
			best = slices.Insert(best, at, i)[:min(free, len(best)+1)]
		}
	}
	return best
}

// chains gives each task's longest line of tasks that wait on it, itself included, and counts the work that is left.
func (g Graph) chains(states []State) (chain []int, remaining int) {
	chain = make([]int, len(g.tasks))
	for _, i := range slices.Backward(g.order) {
		if states[i] == Done || states[i] == Held {
			continue
		}
		remaining++
		chain[i]++
		for _, need := range g.tasks[i].Needs {
			chain[need] = max(chain[need], chain[i])
		}
	}
	return chain, remaining
}

// Rounds plays a run in which every task lands and all take equally long. It
// returns the tasks of each round, by worker.
func (g Graph) Rounds(states []State, workers int) (rounds [][]int) {
	states = slices.Clone(states)
	for {
		round := g.Next(states, workers, workers)
		if len(round) == 0 {
			return rounds
		}
		for _, i := range round {
			states[i] = Done
		}
		rounds = append(rounds, round)
	}
}
