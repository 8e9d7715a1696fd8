package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"ralph/internal/tasks/bd"
)

// A beadTree is a Beads database at one moment, arranged by parent.
type beadTree struct {
	issues   []*bd.Issue
	byID     map[string]*bd.Issue
	parent   map[string]*bd.Issue
	children map[string][]*bd.Issue
}

func newBeadTree(issues []*bd.Issue) *beadTree {
	// Times have one-second steps. Among ids of one second, the length puts bd-1.9 before bd-1.10.
	slices.SortFunc(issues, func(a, b *bd.Issue) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	t := &beadTree{issues: issues, byID: map[string]*bd.Issue{}, parent: map[string]*bd.Issue{}, children: map[string][]*bd.Issue{}}
	for _, issue := range issues {
		t.byID[issue.ID] = issue
	}
	for _, issue := range issues {
		if parent := t.byID[parentID(issue)]; parent != nil {
			t.parent[issue.ID] = parent
			t.children[parent.ID] = append(t.children[parent.ID], issue)
		}
	}
	return t
}

// parentID follows bd, for which bd-1.2 is a child of bd-1 unless it is linked to another parent.
func parentID(issue *bd.Issue) string {
	for _, dependency := range issue.Dependencies {
		if dependency.Type == "parent-child" {
			return dependency.On
		}
	}
	return issue.ID[:max(0, strings.LastIndexByte(issue.ID, '.'))]
}

func (t *beadTree) isOpen(id string) bool { return t.byID[id] != nil && !t.byID[id].Closed() }

// lineage returns the issue and its ancestors, nearest first.
func (t *beadTree) lineage(id string) []*bd.Issue {
	var line []*bd.Issue
	for issue := t.byID[id]; issue != nil && len(line) <= maxNesting; issue = t.parent[issue.ID] {
		line = append(line, issue)
	}
	return line
}

// within reports whether the issue is the ancestor or lies below it.
func (t *beadTree) within(id, ancestor string) bool {
	return slices.ContainsFunc(t.lineage(id), func(issue *bd.Issue) bool { return issue.ID == ancestor })
}

// descendants returns what lies below an issue, each parent after its children.
func (t *beadTree) descendants(id string) []*bd.Issue {
	var found []*bd.Issue
	var visit func(parent string)
	visit = func(parent string) {
		for _, child := range t.children[parent] {
			// With one parent each, a loop can only come back through the start.
			if child.ID != id {
				visit(child.ID)
				found = append(found, child)
			}
		}
	}
	visit(id)
	return found
}

// toClose returns the tasks, followed by the parents up to the epic that then have no open child.
func (t *beadTree) toClose(epic string, tasks []string) []string {
	ids := slices.Clone(tasks)
	closing := map[string]bool{}
	for _, id := range tasks {
		closing[id] = true
	}
	staysOpen := func(issue *bd.Issue) bool { return !issue.Closed() && !closing[issue.ID] }
	for _, issue := range append(t.descendants(epic), t.byID[epic]) {
		children := t.children[issue.ID]
		if (issue.Status == "open" || issue.Status == "in_progress") && len(children) > 0 && !slices.ContainsFunc(children, staysOpen) {
			closing[issue.ID] = true
			ids = append(ids, issue.ID)
		}
	}
	return ids
}

// toReopen returns the tasks and their closed parents up to the epic. Parents come first, so that a call that is cut
// short leaves the task itself closed, and repeating it finishes the work.
func (t *beadTree) toReopen(epic string, tasks []string) []string {
	var ids []string
	listed := map[string]bool{}
	for _, id := range tasks {
		for _, issue := range slices.Backward(t.lineage(id)) {
			if issue.Closed() && !listed[issue.ID] && t.within(issue.ID, epic) {
				listed[issue.ID] = true
				ids = append(ids, issue.ID)
			}
		}
	}
	return ids
}

// epicOf returns the epic whose title holds the branch's name, less its folders and leading number. A closed epic
// serves when no open one fits, so that a finished run can be started again.
func (t *beadTree) epicOf(branch string) (string, error) {
	name := spaced(strings.TrimLeft(branch[strings.LastIndexByte(branch, '/')+1:], "0123456789"))
	for _, closed := range []bool{false, true} {
		// Whole words come first, so that the branch "auth" finds "Auth" beside "Authors".
		for _, wanted := range []string{" " + name + " ", " " + name} {
			var ids []string
			for _, issue := range t.issues {
				if name != "" && issue.Type == "epic" && issue.Closed() == closed && strings.Contains(" "+spaced(issue.Title)+" ", wanted) {
					ids = append(ids, issue.ID)
				}
			}
			outermost := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
				return slices.ContainsFunc(t.lineage(id)[1:], func(above *bd.Issue) bool { return slices.Contains(ids, above.ID) })
			})
			if len(outermost) == 1 {
				return outermost[0], nil
			}
			if len(outermost) > 1 {
				return "", fmt.Errorf("the epics %s all fit branch %s; name one with --beads=EPIC", strings.Join(outermost, ", "), branch)
			}
		}
	}
	//nolint:staticcheck // Scripts match this wording.
	return "", fmt.Errorf("Epic not found for branch %s; name one with --beads=EPIC, or write a task file with `ralph plan PRD.md`",
		cmp.Or(branch, "(detached HEAD)"))
}

// spaced returns the words of a text in lower case, with one space between them.
func spaced(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), " ")
}

// checkClarified refuses an epic whose clarify phase, a talk with a person, is still to come.
func (t *beadTree) checkClarified(epic string) error {
	for _, issue := range t.descendants(epic) {
		if strings.Contains(issue.Title, "[sp:02-clarify]") && !issue.Closed() {
			return errors.New("sp:02-clarify not complete. Run /sp:02-clarify first.") //nolint:revive,staticcheck // Scripts match this wording.
		}
	}
	return nil
}
