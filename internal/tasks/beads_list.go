package tasks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/tasks/bd"
)

// list returns the leaves of an epic as tasks. A parent is no task: its text and its blockers pass to its leaves, and
// whatever it blocks waits for them.
func (t *beadTree) list(epic string, now time.Time) (*List, error) {
	top := t.byID[epic]
	if top == nil {
		return nil, fmt.Errorf("epic %s not found; `bd list --type epic` shows the epics", epic)
	}
	d := &draft{origin: "epic " + epic, groups: map[string][]int{}}
	d.Name, d.Description, d.Extra = oneLine(top.Title), top.Description, beadFields(top)
	if top.Criteria != "" {
		d.Extra = append(d.Extra, Field{Name: "acceptance criteria", Value: top.Criteria})
	}
	about := map[string]string{}
	for _, issue := range t.descendants(epic) {
		if len(t.children[issue.ID]) > 0 {
			continue
		}
		line := t.lineage(issue.ID)
		depth := slices.Index(line, top)
		if depth < 0 {
			return nil, fmt.Errorf("%s is more than %d levels below epic %s; move it up", issue.ID, maxNesting, epic)
		}
		e := entry{Task: beadTask(issue)}
		for _, parent := range line[1:depth] {
			if about[parent.ID] == "" {
				about[parent.ID] = describeBead(parent)
			}
			e.Extra = append(e.Extra, Field{Name: "part of", Value: about[parent.ID]})
			d.groups[parent.ID] = append(d.groups[parent.ID], len(d.entries))
		}
		for _, owner := range line {
			e.cancel(beadCancellation(owner))
			e.hold(beadHold(owner, owner == issue, now))
			t.addBlockers(&e, owner, epic)
		}
		d.entries = append(d.entries, e)
	}
	if len(d.entries) == 0 {
		return nil, fmt.Errorf("epic %s has no tasks; add some with `bd create --parent %[1]s TITLE`", epic)
	}
	return d.finish()
}

// addBlockers gives e the blockers of owner, which is its own bead or an ancestor.
func (t *beadTree) addBlockers(e *entry, owner *bd.Issue, epic string) {
	for _, dependency := range owner.Dependencies {
		on := dependency.On
		isParent := len(t.children[on]) > 0
		if dependency.Type == "conditional-blocks" {
			e.hold(fmt.Sprintf("%s is only to be done if %s fails", owner.ID, on))
		}
		blocks := dependency.Type == "blocks" || (dependency.Type == "waits-for" && isParent)
		switch {
		case !blocks, t.within(on, owner.ID), t.within(e.ID, on):
		case !t.within(on, epic):
			if t.isOpen(on) {
				e.hold(fmt.Sprintf("%s waits for %s, which is outside the epic and not closed", owner.ID, on))
			}
		case !isParent || t.isOpen(on) || beadCancellation(t.byID[on]) != "":
			e.links = append(e.links, link{target: on})
		}
	}
}

// beadCancellation says why a bead is cancelled, or returns "". Beads has no status for that: people close such a bead with a reason, or
// add a status of their own.
func beadCancellation(issue *bd.Issue) string {
	if stateOf(issue.Status) == stateCancelled {
		return fmt.Sprintf("%s has the status %s; `bd update %[1]s --status open` frees it", issue.ID, issue.Status)
	}
	if !issue.Closed() {
		return ""
	}
	// The word must stand alone, since "Dropped the old table" is the reason of a bead that is done.
	if word, _, _ := strings.Cut(issue.CloseReason, ":"); stateOf(statusWord(word)) == stateCancelled {
		return fmt.Sprintf("%s was closed as %.80q; `bd reopen %[1]s` frees it", issue.ID, issue.CloseReason)
	}
	for _, dependency := range issue.Dependencies {
		// Only `bd supersede` and `bd duplicate` close a bead with such a link and no reason.
		if issue.CloseReason == "" && (dependency.Type == "supersedes" || dependency.Type == "duplicates") {
			return fmt.Sprintf("%s was closed in favour of %s; `bd reopen %[1]s` frees it", issue.ID, dependency.On)
		}
	}
	return ""
}

// beadHold says why a bead, and all below it, must not start yet.
func beadHold(issue *bd.Issue, leaf bool, now time.Time) string {
	switch {
	case issue.Closed():
	case issue.DeferUntil.After(now):
		return fmt.Sprintf("%s is deferred until %s", issue.ID, issue.DeferUntil.Format(time.RFC3339))
	case issue.Status == "deferred", leaf && issue.Status != "open" && issue.Status != "in_progress":
		return fmt.Sprintf("%s has the status %s; `bd update %[1]s --status open` frees it", issue.ID, issue.Status)
	case leaf && issue.Status == "in_progress" && issue.Assignee != "":
		return fmt.Sprintf("%s is working on %s; `bd update %[2]s --status open` frees it", issue.Assignee, issue.ID)
	case leaf && issue.Type == "gate":
		return fmt.Sprintf("%s is a gate, which is not for an agent to close", issue.ID)
	}
	return ""
}

func beadTask(issue *bd.Issue) Task {
	task := Task{
		ID:          issue.ID,
		Title:       oneLine(issue.Title),
		Description: issue.Description,
		Criteria:    lineItems(issue.Criteria),
		Priority:    fmt.Sprintf("P%d", issue.Priority),
		Done:        issue.Closed() && beadCancellation(issue) == "",
		Model:       labelledModel(issue.Labels),
		Extra:       beadFields(issue),
	}
	if isFileName(issue.Spec) {
		task.Spec = issue.Spec
	}
	return task
}

func beadFields(issue *bd.Issue) []Field {
	fields := []Field{{"design", issue.Design}, {"notes", issue.Notes}, {"labels", strings.Join(issue.Labels, ", ")}}
	if !isFileName(issue.Spec) {
		fields = append(fields, Field{"spec", issue.Spec})
	}
	for _, comment := range issue.Comments {
		fields = append(fields, Field{"comment", comment.Text})
	}
	return slices.DeleteFunc(fields, func(field Field) bool { return field.Value == "" })
}

func describeBead(issue *bd.Issue) string {
	parts := []string{issue.ID + " " + issue.Title, issue.Description, issue.Criteria, issue.Design, issue.Notes}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}
