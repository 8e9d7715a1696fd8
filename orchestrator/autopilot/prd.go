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
func (rr *reportRun) writePRD(ctx context.Context) error {
	if rr.record.PRDPath != "" {
		return nil
	} else if err := rr.enter(Planning); err != nil {
		return err
	}
	settings := rr.opts.Config.Autopilot
	name := path.Join(settings.PRD.OutputDir, "prd-"+feature(rr.opts.Config.Autopilot.BranchPrefix, rr.record.BranchName)+".md")
	text, err := rr.once(prdFile, func() (text string, err error) {
		prompt := prompts.PRD{Item: rr.analysis.String(), Research: rr.researchResults()}
		prompt.MinTasks, prompt.MaxTasks = settings.Tasks.MinCount, settings.Tasks.MaxCount
		if settings.PRD.Interactive() {
			if prompt.Interview, err = rr.once(interviewFile, func() (string, error) { return rr.interview(ctx) }); err != nil {
				return "", err
			}
		}
		withAnswer := func(answer prompts.Answer) prompts.Prompt { prompt.Answer = answer; return prompt }
		_, err = rr.opts.Agents.Ask(ctx, ReadRepository, ask("prd", withAnswer, func(answer string) (err error) {
			if text, err = parsePRD(rr.opts.Journal.Redact(answer)); err == nil && settings.PRD.AutoCommit {
				err = rr.checkFile(name, text)
			}
			return err
		}))
		return text, err
	})
	if err != nil {
		return err
	}
	if !settings.PRD.AutoCommit {
		name = rr.record.file(prdFile)
	} else if err := rr.commit(ctx, name, text, "docs: add PRD for "+forge.Plain(rr.analysis.PriorityItem, maxItem)); err != nil {
		return err
	}
	rr.record.PRDPath = name
	return rr.step("Wrote the PRD: %s", name)
}

// once returns one of the run's files, and makes it first if it is not there.
func (rr *reportRun) once(name string, produce func() (string, error)) (string, error) {
	if text, err := rr.opts.Files.read(rr.record.file(name)); err == nil {
		return text, nil
	}
	text, err := produce()
	if err != nil {
		return "", err
	}
	return text, rr.opts.Files.write(rr.record.file(name), text)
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
func (rr *reportRun) interview(ctx context.Context) (string, error) {
	var questions []string
	_, err := rr.opts.Agents.Ask(ctx, ReadRepository, ask("prd", func(answer prompts.Answer) prompts.Prompt {
		return prompts.Questions{Item: rr.analysis.String(), Most: maxQuestions, Answer: answer}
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
		answer, err := rr.opts.AskUser(ctx, fmt.Sprintf("The agent asks (%d of %d): %s", i+1, len(questions), question))
		if err != nil {
			return "", err
		} else if answer != "" {
			fmt.Fprintf(&text, "Question: %s\nAnswer: %s\n\n", question, answer)
		}
	}
	return rr.opts.Journal.Redact(text.String()), nil
}
