package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sashabaranov/go-openai"
)

// arguments are those of all tools together.
type arguments struct {
	Path    string  `json:"path"`
	Line    int     `json:"line"`
	Old     string  `json:"old"`
	New     *string `json:"new"`
	Pattern string  `json:"pattern"`
	Command string  `json:"command"`
	Seconds int     `json:"seconds"`
}

type tool struct {
	name, description string
	// properties and required are those of its JSON schema.
	properties, required string
	run                  func(context.Context, arguments) (string, error)
}

var tools = []tool{
	{
		"read", "Read a text file, from a line on (default 1). A long file comes in parts.",
		`"path":{"type":"string"},"line":{"type":"integer"}`, `"path"`, read,
	},
	{
		"edit", "Replace the text old, which must occur exactly once in the file, with new. Without old, write new as the whole file.",
		`"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"}`, `"path","new"`, edit,
	},
	{
		"search", "Find the lines that match an extended regular expression, in the files below path (default: all) that git does not ignore.",
		`"pattern":{"type":"string"},"path":{"type":"string"}`, `"pattern"`, search,
	},
	{
		"shell", "Run a command in a new shell, and end it after seconds (default 600).",
		`"command":{"type":"string"},"seconds":{"type":"integer"}`, `"command"`, shell,
	},
}

func definitions() (all []openai.FunctionDefinition) {
	for _, t := range tools {
		schema := json.RawMessage(`{"type":"object","properties":{` + t.properties + `},"required":[` + t.required + `]}`)
		all = append(all, openai.FunctionDefinition{Name: t.name, Description: t.description, Parameters: schema})
	}
	return all
}

// run returns the result of a call, or its error in words for the model.
func (a *agent) run(ctx context.Context, call *openai.FunctionCall) string {
	var args arguments
	err := json.Unmarshal([]byte(call.Arguments), &args)
	if !json.Valid([]byte(call.Arguments)) {
		// Servers refuse a conversation that holds broken arguments.
		call.Arguments = "{}"
	}
	a.emit(Called, call.Name+" "+cmp.Or(args.Command, args.Pattern, args.Path))
	at := slices.IndexFunc(tools, func(t tool) bool { return t.name == call.Name })
	if at < 0 {
		return fmt.Sprintf("Error: there is no tool %q.", call.Name)
	} else if err != nil {
		return "Error: the arguments do not fit the tool: " + err.Error()
	}
	result, err := tools[at].run(ctx, args)
	if err != nil {
		return "Error: " + err.Error()
	}
	return cmp.Or(result, "[no output]")
}
