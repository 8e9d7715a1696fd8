package tasks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/hashicorp/go-multierror"
	"github.com/tidwall/gjson"
)

// CheckPlan reads a prd.json that a model has just written, which must have the canonical shape and no progress. The
// error is a *multierror.Error with every fault, each worded so that the model can repair it.
func CheckPlan(name string, data []byte) (*List, error) {
	r, err := newJSONReader(name, data)
	if err != nil {
		return nil, planFaults(err)
	}
	r.checkShape()
	r.read()
	if r.TestCommand != "" {
		// A gate can stand in for a reviewer, so the model must not choose one.
		r.failf(r.root.Index, "the plan names a test command; remove it, and put the command in a task's criteria")
	}
	for _, e := range r.entries {
		if e.Model != "" {
			// What a task may cost is the user's choice, and a plan may come from a report that anybody wrote.
			r.failf(e.at, `task %q names a model; remove its "model"`, e.ID)
		}
	}
	list, err := r.finish()
	if err != nil {
		return nil, planFaults(r.faults...)
	}
	return list, nil
}

func planFaults(faults ...error) error {
	return &multierror.Error{Errors: faults, ErrorFormat: func(faults []error) string {
		var text strings.Builder
		text.WriteString("the plan is not valid:")
		for _, fault := range faults {
			fmt.Fprintf(&text, "\n- %v", fault)
		}
		return text.String()
	}}
}

// A rule is what one field of a canonical plan must hold.
type rule struct {
	field, wanted string
	required      bool
	fits          func(gjson.Result) bool
}

var (
	planRules = []rule{
		{"project", "the project's name", true, isWords},
		{"branchName", `a git branch name such as "ralph/add-login"`, true, isBranchName},
		{"description", "one line on what the plan builds", true, isWords},
	}
	taskRules = []rule{
		{"id", `a string without spaces, such as "T-001"`, true, isPlainID},
		{"title", "a string that says what to do", true, isWords},
		{"description", "a string", false, func(v gjson.Result) bool { return v.Type == gjson.String }},
		{"acceptanceCriteria", "a list of one or more strings, each a check that passes or fails", true,
			func(v gjson.Result) bool { return isListOf(v, isWords) && !isEmpty(v) }},
		{"priority", "a whole number, lower for earlier tasks", true,
			func(v gjson.Result) bool { return v.Type == gjson.Number && v.Num == float64(v.Int()) }},
		{"dependsOn", "a list of the ids of other tasks", false, func(v gjson.Result) bool { return isListOf(v, isPlainID) }},
		{"passes", "false, since no task of a new plan is done", true, func(v gjson.Result) bool { return v.Type == gjson.False }},
	}
)

func (r *jsonReader) checkShape() {
	if !gjson.Valid(r.text) {
		r.failf(0, "the plan has comments or trailing commas; remove them, so that it is plain JSON")
	}
	if !r.root.IsObject() {
		r.failf(r.root.Index, `the plan must be one object, with "project", "branchName", "description" and "tasks"`)
		return
	}
	r.checkRules(r.root, "the plan", planRules)
	list := r.root.Get("tasks")
	if !list.Exists() {
		list = r.root.Get("userStories")
	}
	if !list.IsArray() {
		r.failf(r.root.Index, `the plan needs "tasks": a list of task objects`)
		return
	}
	for i, task := range list.Array() {
		if !task.IsObject() {
			continue
		}
		owner := fmt.Sprintf("task number %d", i+1)
		if id := task.Get("id"); isPlainID(id) {
			owner = "task " + id.Str
		}
		r.checkRules(task, owner, taskRules)
		for _, m := range newObject(task).all(slices.Concat(statusNames, holdNames, dependencyNames)) {
			if m.key.Str != "dependsOn" {
				r.failf(m.key.Index, `%s has %q; remove it, and use only "passes" for state and "dependsOn" for dependencies`,
					owner, m.key.Str)
			}
		}
	}
}

func (r *jsonReader) checkRules(o gjson.Result, owner string, rules []rule) {
	for _, rule := range rules {
		switch value := o.Get(rule.field); {
		case !value.Exists() && rule.required:
			r.failf(o.Index, "%s needs %q: %s", owner, rule.field, rule.wanted)
		case value.Exists() && !rule.fits(value):
			r.failf(value.Index, "%q of %s must be %s", rule.field, owner, rule.wanted)
		}
	}
}

func isWords(value gjson.Result) bool { return value.Type == gjson.String && !isEmpty(value) }

func isPlainID(value gjson.Result) bool {
	return isWords(value) && !strings.ContainsAny(value.Str, " \t\n")
}

func isBranchName(value gjson.Result) bool {
	return isWords(value) && !strings.HasPrefix(value.Str, "-") && plumbing.NewBranchReferenceName(value.Str).Validate() == nil
}

func isListOf(value gjson.Result, fits func(gjson.Result) bool) bool {
	return value.IsArray() && !anyChild(value, func(_, child gjson.Result) bool { return !fits(child) })
}
