package tasks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// ParseJSON reads a prd.json in any of the shapes that docs/tasks.md describes. Name is the file's name, for messages.
func ParseJSON(name string, data []byte) (*List, error) {
	r, err := newJSONReader(name, data)
	if err != nil {
		return nil, err
	}
	r.read()
	return r.finish()
}

type jsonReader struct {
	*draft
	root gjson.Result
	// flags holds, for each entry, where its state is written.
	flags []flag
	// inherited counts the links that tasks got from their groups.
	inherited int
}

func newJSONReader(name string, data []byte) (*jsonReader, error) {
	d, err := newDraft(name, data)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(strings.TrimSpace(d.text), "```") {
		return nil, fmt.Errorf("%s: not valid JSON: it is inside a Markdown code fence; remove the ``` lines",
			d.place(strings.Index(d.text, "`")))
	}
	// Spec blanks out comments and trailing commas, and keeps every offset.
	plain := pretty.Spec([]byte(d.text))
	var syntax *json.SyntaxError
	if err := json.Unmarshal(plain, new(json.RawMessage)); errors.As(err, &syntax) {
		return nil, fmt.Errorf("%s: not valid JSON: %w; correct the syntax there", d.place(max(0, int(syntax.Offset)-1)), err)
	}
	return &jsonReader{draft: d, root: gjson.Parse(string(plain))}, nil
}

func (r *jsonReader) read() {
	r.groups = map[string][]int{}
	switch {
	case r.root.IsArray():
		r.readList(r.root, scope{})
	case r.root.IsObject():
		r.readHeader(newObject(r.root), 0)
	}
	if len(r.entries) == 0 {
		r.failf(r.root.Index, `found no tasks; put a list of objects, each with a "title", under "tasks" or "userStories", `+
			"or make one with `ralph plan PRD.md`")
	}
	r.checkUnknownFlags()
	r.prepareMarks()
}

// readHeader reads the object around the tasks, and through any object that only wraps them.
func (r *jsonReader) readHeader(o object, depth int) {
	holders := r.findTasks(o, depth)
	for _, m := range holders {
		m.taken = true
	}
	r.Name = cmp.Or(oneLine(o.text(projectNames)), r.Name)
	r.Description = cmp.Or(o.text(overviewNames), r.Description)
	r.Branch = cmp.Or(o.text(branchNames), r.Branch)
	r.readTestCommand(o)
	for _, m := range o.all(settingsNames) {
		r.readTestCommand(newObject(m.value))
	}
	for _, field := range o.rest() {
		if !strings.HasPrefix(field.Name, "$") {
			r.Extra = append(r.Extra, field)
		}
	}
	if len(holders) == 1 && isWrapper(holders[0]) {
		r.readHeader(newObject(holders[0].value), depth+1)
		return
	}
	r.readHolders(holders, scope{depth: depth})
}

// readTestCommand leaves the field in place, so that it reaches the prompt as well.
func (r *jsonReader) readTestCommand(o object) {
	for _, m := range o.all(testCommandNames) {
		switch command := textOf(m.value); {
		case isEmpty(m.value), meansNone(command):
		case m.value.Type != gjson.String || strings.ContainsRune(command, 0):
			r.failf(m.key.Index, `cannot run %s; write the command as one string, such as "npm test"`, m)
		case r.TestCommand != "" && r.TestCommand != command:
			r.failf(m.key.Index, "the list names two test commands, %.40q and %.40q; join them with &&", r.TestCommand, command)
		default:
			r.TestCommand = command
		}
	}
}
