package schedule

import "container/heap"

// ready holds tasks that can start, with the best by some order first.
type ready struct {
	tasks   []int
	compare func(a, b int) int
}

func (r *ready) add(task int) { heap.Push(r, task) }

// best drops the tasks that are no longer open, and returns the first of the rest.
func (r *ready) best(states []State) (task int, found bool) {
	for len(r.tasks) > 0 {
		if states[r.tasks[0]] == Open {
			return r.tasks[0], true
		}
		heap.Pop(r)
	}
	return 0, false
}

func (r *ready) Len() int           { return len(r.tasks) }
func (r *ready) Less(i, j int) bool { return r.compare(r.tasks[i], r.tasks[j]) < 0 }
func (r *ready) Swap(i, j int)      { r.tasks[i], r.tasks[j] = r.tasks[j], r.tasks[i] }
func (r *ready) Push(task any)      { r.tasks = append(r.tasks, task.(int)) }

func (r *ready) Pop() any {
	last := r.tasks[len(r.tasks)-1]
	r.tasks = r.tasks[:len(r.tasks)-1]
	return last
}
