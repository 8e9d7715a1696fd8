package autopilot

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"ralph/internal/ui"
)

// The limits on an analysis, in characters and items.
const (
	maxItem, maxText = 100, 4000
	maxCriteria      = 10
)

// Choice is a model's answer to a report. All of it is as untrusted as the report.
type Choice struct {
	PriorityItem       string     `json:"priority_item"`
	Description        string     `json:"description"`
	Rationale          string     `json:"rationale"`
	AcceptanceCriteria []string   `json:"acceptance_criteria"`
	EstimatedTasks     int        `json:"estimated_tasks,omitempty"`
	BranchName         string     `json:"branch_name"`
	ExcludedItems      []Excluded `json:"excluded_items"`
	// NothingToDo says why no item was chosen. The other fields are then empty.
	NothingToDo string `json:"nothing_to_do,omitempty"`
}

// Excluded is an item that was passed over.
type Excluded struct {
	Item   string `json:"item"`
	Reason string `json:"reason"`
}

// Analysis is a Choice, and where it came from.
type Analysis struct {
	Choice
	Timestamp    time.Time `json:"analysis_timestamp"`
	SourceReport string    `json:"source_report"`
	Model        string    `json:"model_used"`
	Provider     string    `json:"provider"`
}

// String words the choice for a prompt, and for the user.
func (c Choice) String() string {
	return fmt.Sprintf("%s\n\n%s\n\nWhy: %s\n\nAcceptance criteria:\n- %s",
		c.PriorityItem, c.Description, c.Rationale, strings.Join(c.AcceptanceCriteria, "\n- "))
}

// fix is an item that has been worked on.
type fix struct {
	date  time.Time
	title string
}

func (f fix) is(title string) bool {
	return strings.EqualFold(ui.Line(f.title), ui.Line(title))
}

// parseChoice reads a reply, with or without words or a fence around its JSON. The error is worded for the model.
func parseChoice(reply string, recent []fix) (Choice, error) {
	c, err := findChoice(reply)
	if err != nil {
		return Choice{}, err
	} else if strings.TrimSpace(c.PriorityItem) == "" && strings.TrimSpace(c.NothingToDo) != "" {
		return Choice{NothingToDo: fmt.Sprintf("%.*s", maxText, ui.Line(c.NothingToDo))}, nil
	}
	c.PriorityItem, c.NothingToDo = ui.Line(c.PriorityItem), ""
	faults := []error{
		checkText("priority_item", c.PriorityItem, maxItem), checkText("description", c.Description, maxText),
		checkText("rationale", c.Rationale, maxText), checkText("branch_name", c.BranchName, maxText),
	}
	if count := len(c.AcceptanceCriteria); count == 0 || count > maxCriteria {
		faults = append(faults, fmt.Errorf("acceptance_criteria has %d entries, and needs 1 to %d", count, maxCriteria))
	} else {
		for _, criterion := range c.AcceptanceCriteria {
			faults = append(faults, checkText("an entry of acceptance_criteria", criterion, maxText))
		}
	}
	if slices.ContainsFunc(recent, func(f fix) bool { return f.is(c.PriorityItem) }) {
		faults = append(faults, errors.New("that item was recently fixed: choose another, or answer with nothing_to_do"))
	}
	return c, errors.Join(faults...)
}

// findChoice tries each opening brace in turn.
func findChoice(reply string) (Choice, error) {
	const maxStarts = 20
	fault := errors.New("the answer holds no complete JSON object with priority_item")
	for range maxStarts {
		start := strings.IndexByte(reply, '{')
		if start < 0 {
			break
		}
		var c Choice
		err := json.NewDecoder(strings.NewReader(reply[start:])).Decode(&c)
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			fault = fmt.Errorf("%s cannot be a JSON %s: follow the shape that was given", mistyped.Field, mistyped.Value)
		} else if err == nil && c.PriorityItem+c.Description+c.NothingToDo != "" {
			return c, nil
		}
		reply = reply[start+1:]
	}
	return Choice{}, fault
}

func checkText(field, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s is missing or empty", field)
	} else if utf8.RuneCountInString(text) > limit {
		return fmt.Errorf("%s is longer than %d characters", field, limit)
	}
	return nil
}
