package prompts

// Analysis asks which item of a report to work on.
type Analysis struct {
	Report Document
	// Recent lists what has been fixed lately, one item a line.
	Recent string
	Answer
}

func (Analysis) file() string { return "analysis.md" }

// Research asks for what a planner should know about an item.
type Research struct {
	// Field is "backend", "frontend" or "web".
	Field string
	// Item is the analysis, as text.
	Item string
	Answer
}

func (Research) file() string { return "research.md" }

// Questions asks what the user should be asked before a PRD is written.
type Questions struct {
	Item string
	Most int
	Answer
}

func (Questions) file() string { return "questions.md" }

// PRD asks for a requirements document.
type PRD struct {
	Item     string
	Research []Document
	// Interview is the user's answers to Questions.
	Interview          string
	MinTasks, MaxTasks int
	Answer
}

func (PRD) file() string { return "prd.md" }

// Tasks is Plan, for a PRD that comes from a report.
type Tasks struct {
	Plan
	MinTasks, MaxTasks int
}

func (Tasks) file() string { return "tasks.md" }
