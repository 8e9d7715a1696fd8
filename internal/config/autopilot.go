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
	// github, gitlab or gitea.
	Forge string `yaml:"forge" oneof:"github gitlab gitea"` // Empty to detect it.
	// Open a finished run as a draft too.
	Draft bool `yaml:"draft"`
	// The title. It may also hold {branch}.
	TitleTemplate string `yaml:"title_template" check:"title"`
}

// Autopilot takes reports to pull requests. Its paths are from the repository's root.
type Autopilot struct {
	// With false, ralph autopilot does nothing, and exits 0.
	Enabled bool `yaml:"enabled" trust:"override"`
	// The folder of reports, from the repository's root.
	ReportsDir string `yaml:"reports_dir" trust:"outside"`
	// Globs that narrow which files in it are reports. ** reaches subfolders.
	ReportPatterns []string `yaml:"report_patterns" check:"pattern"`
	// The start of each branch's name.
	BranchPrefix string `yaml:"branch_prefix" check:"prefix"`
	// Push the branch and open a pull request.
	CreatePR bool `yaml:"create_pr" trust:"override"`
	// The model call that reads a report.
	Analysis Analysis `yaml:"analysis"`
	// The requirements document.
	PRD PRD `yaml:"prd"`
	// The task list.
	Tasks Tasks `yaml:"tasks"`
	// Records of past work.
	Memory Memory `yaml:"memory"`
}

// Analysis chooses the model that reads a report. Provider and Model are empty if ralph is to choose.
type Analysis struct {
	// anthropic, openai, openrouter or gateway.
	Provider string `yaml:"provider" oneof:"anthropic openai openrouter gateway"`
	// The model that reads the report.
	Model string `yaml:"model"`
	// Fixes of this many days are not chosen again. 0 excludes none.
	RecentDays int `yaml:"recent_days" check:"zero"`
}

// PRD says how the requirements are written, and where they go.
type PRD struct {
	// With interactive, the agent first asks you questions.
	Mode string `yaml:"mode" oneof:"autonomous interactive"`
	// The folder for the PRD, on the branch.
	OutputDir string `yaml:"output_dir" check:"folder"`
	// Commit the PRD. Otherwise it stays under .ralph/autopilot/.
	AutoCommit bool `yaml:"auto_commit"`
}

// Interactive reports whether the user is asked questions first.
func (p PRD) Interactive() bool { return p.Mode == "interactive" }

// Tasks bounds the task list, and says where it goes.
type Tasks struct {
	// The task list's path on the branch.
	Output string `yaml:"output" check:"path" endings:".json"`
	// The fewest tasks that a list may have.
	MinCount int `yaml:"min_count"`
	// The most tasks that a list may have.
	MaxCount int `yaml:"max_count"`
	// Commit the task list. Otherwise it stays under .ralph/autopilot/.
	AutoCommit bool `yaml:"auto_commit"`
}

// Memory says where the records of past work go. Untrusted text from reports ends up in the progress log, so the log must have an extension
// that no program executes.
type Memory struct {
	// The progress log: a .txt or .log file that git does not track.
	Progress string `yaml:"progress" check:"path" endings:".txt .log"`
	// The folder for the files of earlier runs.
	Archive string `yaml:"archive" check:"path"`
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
