package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// PR shapes pull requests.
type PR struct {
	// Forge is empty if it is to be detected.
	Forge         string `yaml:"forge" oneof:"github gitlab gitea"`
	Draft         bool   `yaml:"draft"`
	TitleTemplate string `yaml:"title_template" check:"title"`
}

// Autopilot takes reports to pull requests. Its paths are from the repository's root.
type Autopilot struct {
	Enabled        bool     `yaml:"enabled" trust:"override"`
	ReportsDir     string   `yaml:"reports_dir" trust:"outside"`
	ReportPatterns []string `yaml:"report_patterns" check:"pattern"`
	BranchPrefix   string   `yaml:"branch_prefix" check:"prefix"`
	CreatePR       bool     `yaml:"create_pr" trust:"override"`
	Analysis       Analysis `yaml:"analysis"`
	PRD            PRD      `yaml:"prd"`
	Tasks          Tasks    `yaml:"tasks"`
	Memory         Memory   `yaml:"memory"`
}

// Analysis chooses the model that reads a report. Provider and Model are empty if ralph is to choose.
type Analysis struct {
	Provider   string `yaml:"provider" oneof:"anthropic openai openrouter gateway"`
	Model      string `yaml:"model"`
	RecentDays int    `yaml:"recent_days" check:"zero"`
}

// PRD says how the requirements are written, and where they go.
type PRD struct {
	Mode       string `yaml:"mode" oneof:"autonomous interactive"`
	OutputDir  string `yaml:"output_dir" check:"folder"`
	AutoCommit bool   `yaml:"auto_commit"`
}

// Interactive reports whether the user is asked questions first.
func (p PRD) Interactive() bool { return p.Mode == "interactive" }

// Tasks bounds the task list, and says where it goes.
type Tasks struct {
	Output     string `yaml:"output" check:"path" endings:".json"`
	MinCount   int    `yaml:"min_count"`
	MaxCount   int    `yaml:"max_count"`
	AutoCommit bool   `yaml:"auto_commit"`
}

// Memory says where the records of past work go. A report's words reach the
// log, so its name is one that no program runs.
type Memory struct {
	Progress string `yaml:"progress" check:"path" endings:".txt .log"`
	Archive  string `yaml:"archive" check:"path"`
}

var defaultAutopilot = Autopilot{
	Enabled: true, ReportsDir: "reports", BranchPrefix: "ralph/", CreatePR: true,
	Analysis: Analysis{RecentDays: 7},
	PRD:      PRD{Mode: "autonomous", OutputDir: "tasks", AutoCommit: true},
	Tasks:    Tasks{Output: ".ralph/prd.json", MinCount: 1, MaxCount: 15, AutoCommit: true},
	Memory:   Memory{Progress: ".ralph/progress.txt", Archive: ".ralph/autopilot/archive"},
}

// Check finds what is wrong with the keys together.
func (a Autopilot) Check() error {
	if a.Tasks.MinCount > a.Tasks.MaxCount {
		return fmt.Errorf("autopilot.tasks.min_count (%d) is above max_count (%d): set both", a.Tasks.MinCount, a.Tasks.MaxCount)
	}
	return nil
}

// checkChoice holds a value to the key's oneof and endings tags.
func checkChoice(text string, k key) error {
	if choices := strings.Fields(k.tag.Get("oneof")); len(choices) > 0 && !slices.Contains(choices, text) {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
	}
	if endings := strings.Fields(k.tag.Get("endings")); len(endings) > 0 && !slices.Contains(endings, path.Ext(text)) {
		return fmt.Errorf("%q does not end in %s: rename it", text, strings.Join(endings, " or "))
	}
	return nil
}

func checkRef(text, name string) error {
	if text == "" || strings.HasPrefix(text, "-") || plumbing.NewBranchReferenceName(name).Validate() != nil {
		return fmt.Errorf("%q cannot be the name of a branch, or its start: write one like main or ralph/", text)
	}
	return nil
}

func checkTitle(text string) error {
	if rest := strings.NewReplacer("{priority_item}", "", "{branch}", "").Replace(text); strings.ContainsAny(rest, "{}") {
		return fmt.Errorf("%q has an unknown field: use {priority_item} or {branch}", text)
	}
	return nil
}
