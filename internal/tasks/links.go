package tasks

import (
	"slices"
	"strings"
)

// resolveLinks fills in DependsOn. A link names a task by its id, or else a group by its id, or else a task by its
// id or title in any letter case.
func (d *draft) resolveLinks() {
	byID := make(map[string][]int, len(d.entries))
	byName := make(map[string][]int, 2*len(d.entries))
	for i, e := range d.entries {
		byID[e.ID] = []int{i}
		for _, name := range slices.Compact([]string{strings.ToLower(e.ID), strings.ToLower(e.Title)}) {
			byName[name] = append(byName[name], i)
		}
	}
	find := func(e entry, l link) []int {
		if found := byID[l.target]; found != nil {
			return found
		}
		if found := d.groups[l.target]; found != nil {
			return found
		}
		found := byName[strings.ToLower(oneLine(l.target))]
		switch {
		case len(found) == 1:
			return found
		case l.loose:
		case len(found) == 0:
			d.failf(e.at, "task %s %s %.80q, which is no task in this list; correct or remove that dependency",
				e.ID, l.verb(), l.target)
		default:
			d.failf(e.at, "task %s %s %.80q, which fits %d tasks; name one by its id", e.ID, l.verb(), l.target, len(found))
		}
		return nil
	}

	type edge struct{ from, to int }
	seen := make(map[edge]bool, len(d.entries))
	budget := maxDependencies
	for i, e := range d.entries {
		for _, l := range e.links {
			targets := find(e, l)
			if budget -= max(1, len(targets)); budget < 0 {
				d.failf(e.at, "there are more than %d dependencies; split the list", maxDependencies)
				return
			}
			for _, target := range targets {
				next := edge{i, target}
				if l.reverse {
					next = edge{target, i}
				}
				if seen[next] || (l.loose && target == i) {
					continue
				}
				seen[next] = true
				d.entries[next.from].DependsOn = append(d.entries[next.from].DependsOn, d.entries[next.to].ID)
			}
		}
	}
}

// checkCycles records a fault for each dependency that closes a cycle.
func (d *draft) checkCycles() {
	index := make(map[string]int, len(d.entries))
	for i, e := range d.entries {
		index[e.ID] = i
	}
	const unseen, finished = 0, -1
	depth := make([]int, len(d.entries))
	var path []string
	var visit func(i int)
	visit = func(i int) {
		path = append(path, d.entries[i].ID)
		depth[i] = len(path)
		for _, id := range d.entries[i].DependsOn {
			switch next := index[id]; depth[next] {
			case finished:
			case unseen:
				visit(next)
			default:
				d.failf(d.entries[i].at, "dependency cycle: %s; remove one of these dependencies",
					showCycle(path[depth[next]-1:]))
			}
		}
		path, depth[i] = path[:len(path)-1], finished
	}
	for i := range d.entries {
		if depth[i] == unseen {
			visit(i)
		}
	}
}

func showCycle(ids []string) string {
	const ends = 10
	if len(ids) > 2*ends {
		ids = slices.Concat(ids[:ends], []string{"..."}, ids[len(ids)-ends:])
	}
	return strings.Join(ids, " -> ") + " -> " + ids[0]
}
