package tasks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// readTask adds o as a task. Key is its key in the list, where the list is an object.
func (r *jsonReader) readTask(o object, key string, in scope) {
	e := entry{at: o.Index,
		ID:          cmp.Or(o.text(idNames), key),
		Title:       oneLine(o.text(titleNames)),
		Description: o.text(descriptionNames)}
	if e.Title == "" {
		if e.Title = titleFrom(e.Description); e.Title == e.Description {
			e.Description = ""
		}
	}
	switch {
	case e.Title != "":
	case e.ID != "":
		e.Title = e.ID
		r.warnf(e.at, `task %q has no title or description, so its id serves as one; add a "title"`, e.ID)
	default:
		r.failf(e.at, `this task has no title or description; add a "title"`)
	}
	e.Criteria = criteriaOf(o.take(criteriaNames, func(value gjson.Result) bool { return !value.IsBool() }))
	e.Priority = o.text(priorityNames)
	e.Model = modelOf(o.take(modelNames, isModel).Str)
	e.Spec = textOf(o.take(specNames, isPath))
	for _, m := range o.all([]string{"context"}) {
		e.Spec = cmp.Or(e.Spec, textOf(newObject(m.value).take(specNames, isPath)))
	}
	e.links = takeLinks(o)
	r.flags = append(r.flags, r.readState(o, &e))
	e.cancel(in.cancelled)
	e.Extra = append(o.rest(), in.partOf...)
	if r.inherited += len(in.links); r.inherited > maxDependencies {
		r.failf(e.at, "there are more than %d dependencies; split the list", maxDependencies)
	} else {
		e.links = append(e.links, in.links...)
	}
	r.entries = append(r.entries, e)
}

func isPath(value gjson.Result) bool { return value.Type == gjson.String && isFileName(textOf(value)) }

// criteriaOf reads a list of strings or objects, or a text with one criterion to a line.
func criteriaOf(value gjson.Result) []string {
	var criteria []string
	if value.Type == gjson.String {
		criteria = lineItems(value.Str)
	} else {
		for _, element := range value.Array() {
			if element.IsObject() {
				criteria = append(criteria, newObject(element).sentence())
			} else {
				criteria = append(criteria, textOf(element))
			}
		}
	}
	return slices.Clip(slices.DeleteFunc(criteria, func(criterion string) bool { return criterion == "" }))
}

// takeLinks reads the dependencies of a task or group. Fields that may hold prose are left for the prompt as well.
func takeLinks(o object) []link {
	var links []link
	for _, m := range o.all(dependencyNames) {
		if inner := newObject(m.value); m.value.IsObject() && len(inner.all(directionNames)) > 0 && len(inner.all(idNames)) == 0 {
			// The field holds both directions, as in {"depends_on": [], "blocks": []}.
			links = slices.Concat(links, takeAsLinks(inner, slices.Concat(dependencyNames, looseDependencyNames), link{}),
				takeAsLinks(inner, dependentNames, link{reverse: true}))
			m.taken = len(inner.rest()) == 0
		} else {
			links = append(links, linksOf(m, link{})...)
			m.taken = true
		}
	}
	for _, m := range o.all(looseDependencyNames) {
		links = append(links, linksOf(m, link{loose: true})...)
	}
	for _, m := range o.all(dependentNames) {
		links = append(links, linksOf(m, link{loose: true, reverse: true})...)
	}
	return links
}

func takeAsLinks(o object, names []string, kind link) []link {
	var links []link
	for _, m := range o.all(names) {
		m.taken = true
		links = append(links, linksOf(m, kind)...)
	}
	return links
}

// linksOf returns a link of the given kind to each task that m names.
func linksOf(m *member, kind link) []link {
	var links []link
	for _, kind.target = range targetsOf(m.value) {
		links = append(links, kind)
	}
	return links
}

// targetsOf reads a list of ids or of objects with an id, or a text of ids with commas between them.
func targetsOf(value gjson.Result) []string {
	var targets []string
	if value.Type == gjson.String {
		for target := range strings.SplitSeq(value.Str, ",") {
			targets = append(targets, strings.TrimSpace(target))
		}
	} else if !isEmpty(value) {
		for _, element := range value.Array() {
			id := ""
			if element.IsObject() {
				id = newObject(element).text(idNames)
			}
			targets = append(targets, cmp.Or(id, textOf(element)))
		}
	}
	return slices.DeleteFunc(targets, meansNone)
}
