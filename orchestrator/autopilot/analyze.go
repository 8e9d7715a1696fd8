package autopilot

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/orchestrator"
	"ralph/prompts"
)

const (
	// tries bounds the answers, the first and its repairs, that one question gets.
	tries     = 3
	maxRecent = 100
	// roleAnalysis is the agent's role where it reads the report.
	roleAnalysis = "analysis"
)

// analyze has a model choose the report's first item.
func (f *flight) analyze(ctx context.Context) error {
	if f.AnalysisPath != "" {
		return f.Shelf.readJSON(f.AnalysisPath, &f.analysis)
	}
	if err := f.enter(Analyzing); err != nil {
		return err
	}
	recent, err := f.recentFixes(ctx)
	if err != nil {
		return err
	}
	if f.analysis, err = f.choose(ctx, recent); err != nil {
		return err
	}
	f.analysis.Timestamp, f.analysis.SourceReport = time.Now(), f.ReportPath
	if f.analysis.NothingToDo == "" {
		f.analysis.BranchName = f.Config.Autopilot.BranchPrefix + f.feature(f.analysis.BranchName, f.analysis.PriorityItem)
	}
	if err := f.Shelf.write(path.Join(homeDir, analysisFile), encode(f.analysis)); errors.Is(err, errNotOurs) {
		f.emit(journal.Warning, "%s", err)
	} else if err != nil {
		return err
	}
	if f.DryRun {
		return nil
	} else if err := f.Shelf.write(f.file(analysisFile), encode(f.analysis)); err != nil {
		return err
	}
	f.AnalysisPath = f.file(analysisFile)
	if f.analysis.NothingToDo != "" {
		return f.step("The report has nothing to work on: %s", f.analysis.NothingToDo)
	}
	return f.step("Priority item: %s", f.analysis.PriorityItem)
}

func (f *flight) choose(ctx context.Context, recent []fix) (a Analysis, err error) {
	prompt := prompts.Analysis{Report: prompts.Document{Name: path.Base(f.ReportPath), Text: f.report}}
	for _, fix := range recent {
		prompt.Recent += fmt.Sprintf("%s: %.200s\n", fix.date.Format(time.DateOnly), ui.Line(fix.title))
	}
	question := ask(roleAnalysis, func(answer prompts.Answer) prompts.Prompt { prompt.Answer = answer; return prompt }, func(reply string) (err error) {
		a.Choice, err = parseChoice(f.Journal.Redact(reply), recent)
		return err
	})
	if f.Model == nil {
		f.say("Analyzing %s with the agent, in a sandbox", f.ReportPath)
		a.Provider, a.Model = "agent", f.Config.Agent.Model
		_, err = f.Workshop.Consult(ctx, Blind, question)
		return a, err
	}
	f.say("Analyzing %s with %s at %s", f.ReportPath, f.Model.Name, f.Model.base.Host)
	a.Provider, a.Model = f.Model.provider.name, f.Model.Name
	err = f.askModel(ctx, question)
	return a, err
}

// ask makes a question that gets a bounded number of repairs.
func ask(role string, prompt func(prompts.Answer) prompts.Prompt, check func(string) error) orchestrator.Question {
	return orchestrator.Question{Role: role, Tries: tries, Check: check, Prompt: func(output, previous string, failure prompts.Failure) prompts.Prompt {
		return prompt(prompts.Answer{Output: output, Previous: previous, Failure: failure})
	}}
}

// askModel puts a question to the model itself, which has no tools.
func (f *flight) askModel(ctx context.Context, q orchestrator.Question) error {
	var previous string
	var failure prompts.Failure
	for range q.Tries {
		if f.Gateway.OverBudget() {
			return &orchestrator.Stop{State: journal.AtLimit, Reason: fmt.Sprintf("Reached the budget of $%.2f", f.Config.Limits.BudgetUSD)}
		}
		prompt, err := f.Prompts.Render(q.Prompt("", previous, failure))
		if err != nil {
			return err
		}
		reply, err := f.Model.complete(ctx, f.Journal.Redact(prompt))
		if err != nil {
			return err
		}
		f.Journal.Emit(journal.Event{Kind: journal.AgentFinished, Name: f.Model.Name, Role: q.Role, Usage: f.Gateway.Charge(f.Model.Name, reply.inputTokens, reply.outputTokens)})
		fault := q.Check(reply.text)
		if fault == nil {
			return nil
		}
		previous, failure.Reason = reply.text, fault.Error()
		f.say("The analysis was not accepted: %s", fault)
	}
	return &orchestrator.UnansweredError{Role: q.Role, Tries: q.Tries, Reason: failure.Reason}
}

// recentFixes lists what other runs chose, and the PRDs on the base and on ralph's branches, newest first.
func (f *flight) recentFixes(ctx context.Context) (fixes []fix, err error) {
	settings := f.Config.Autopilot
	if settings.Analysis.RecentDays == 0 {
		return nil, nil
	}
	since := time.Unix(max(0, time.Now().AddDate(0, 0, -settings.Analysis.RecentDays).Unix()), 0)
	add := func(date time.Time, title string) {
		if title = strings.TrimSpace(strings.TrimPrefix(title, "PRD:")); title != "" && !slices.ContainsFunc(fixes, func(f fix) bool { return f.is(title) }) {
			fixes = append(fixes, fix{date, title})
		}
	}
	for _, run := range f.past {
		var a Analysis
		if run.StartedAt.After(since) && (run.processed() || run.TasksCompleted > 0) && f.Shelf.readJSON(run.AnalysisPath, &a) == nil {
			add(run.StartedAt, a.PriorityItem)
		}
	}
	files, err := f.Checkout.RecentFiles(ctx, f.base, settings.BranchPrefix, settings.PRD.OutputDir, "prd-*.md", since)
	for _, file := range files[:min(len(files), maxRecent)] {
		fate, err := f.Checkout.FateOf(ctx, f.base, file.Commit)
		if err != nil {
			return nil, err
		}
		// A run that only planned has fixed nothing.
		if fate.Built || slices.ContainsFunc(fate.Branches, func(name string) bool { return slices.Contains(f.pulled, name) }) {
			add(file.Time, f.Checkout.Heading(ctx, file))
		}
	}
	slices.SortStableFunc(fixes, func(a, b fix) int { return b.date.Compare(a.date) })
	return fixes[:min(len(fixes), maxRecent)], err
}
