package autopilot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"ralph/internal/forge"
	"ralph/internal/textfile"
	"ralph/internal/ui"
	"ralph/prompts"
)

const (
	maxPRD        = 200_000
	maxQuestions  = 5
	interviewFile = "interview.md"
)

var (
	prdTitle = regexp.MustCompile(`(?m)^# +\S`)
	prdTask  = regexp.MustCompile(`(?m)^#{2,4} +\**T-\d+`)
)

// writePRD has an agent write the requirements, and commits them.
func (f *flight) writePRD(ctx context.Context) error {
	if f.PRDPath != "" {
		return nil
	} else if err := f.enter(Planning); err != nil {
		return err
	}
	settings := f.Config.Autopilot
	name := path.Join(settings.PRD.OutputDir, "prd-"+f.feature(f.BranchName)+".md")
	text, err := f.once(prdFile, func() (text string, err error) {
		prompt := prompts.PRD{Item: f.analysis.String(), Research: f.findings(), MinTasks: settings.Tasks.MinCount, MaxTasks: settings.Tasks.MaxCount}
		if settings.PRD.Interactive() {
			if prompt.Interview, err = f.once(interviewFile, func() (string, error) { return f.interview(ctx) }); err != nil {
				return "", err
			}
		}
		_, err = f.Workshop.Consult(ctx, Repository, ask("prd", func(answer prompts.Answer) prompts.Prompt { prompt.Answer = answer; return prompt }, func(answer string) (err error) {
			if text, err = parsePRD(f.Journal.Redact(answer)); err == nil && settings.PRD.AutoCommit {
				err = f.checkFile(name, text)
			}
			return err
		}))
		return text, err
	})
	if err != nil {
		return err
	}
	if !settings.PRD.AutoCommit {
		name = f.file(prdFile)
	} else if err := f.commit(ctx, name, text, "docs: add PRD for "+forge.Plain(f.analysis.PriorityItem, maxItem)); err != nil {
		return err
	}
	f.PRDPath = name
	return f.step("Wrote the PRD: %s", name)
}

// once returns one of the run's files, and makes it first if it is not there.
func (f *flight) once(name string, produce func() (string, error)) (string, error) {
	if text, err := f.Shelf.read(f.file(name)); err == nil {
		return text, nil
	}
	text, err := produce()
	if err != nil {
		return "", err
	}
	return text, f.Shelf.write(f.file(name), text)
}

// parsePRD returns the document as it is committed. The error is worded for the agent.
func parsePRD(answer string) (string, error) {
	text, err := textfile.Decode([]byte(answer))
	switch {
	case err != nil:
		return "", err
	case len(text) > maxPRD:
		return "", fmt.Errorf("the PRD is larger than %d bytes", maxPRD)
	case !prdTitle.MatchString(text):
		return "", errors.New("the PRD has no title: start it with a line like `# PRD: Fix the form`")
	case !prdTask.MatchString(text):
		return "", errors.New("the PRD has no task: give each a heading like `### T-001: Add the check`")
	}
	return ui.Clean(strings.TrimSpace(text)) + "\n", nil
}

// interview has the agent ask, and the user answer.
func (f *flight) interview(ctx context.Context) (string, error) {
	var questions []string
	_, err := f.Workshop.Consult(ctx, Repository, ask("prd", func(answer prompts.Answer) prompts.Prompt {
		return prompts.Questions{Item: f.analysis.String(), Most: maxQuestions, Answer: answer}
	}, func(answer string) error {
		if json.Unmarshal([]byte(answer), &questions) != nil || len(questions) > maxQuestions {
			return fmt.Errorf("the answer is not a JSON list of at most %d strings", maxQuestions)
		}
		return nil
	}))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for i, question := range questions {
		question = fmt.Sprintf("%.500s", ui.Line(question))
		answer, err := f.Ask(ctx, fmt.Sprintf("The agent asks (%d of %d): %s", i+1, len(questions), question))
		if err != nil {
			return "", err
		} else if answer != "" {
			fmt.Fprintf(&text, "Question: %s\nAnswer: %s\n\n", question, answer)
		}
	}
	return f.Journal.Redact(text.String()), nil
}
