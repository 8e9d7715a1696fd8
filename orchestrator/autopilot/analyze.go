package autopilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/orchestrator"
	"ralph/prompts"
)

const (
	// tries bounds the answers, the first and its repairs, that one question gets.
	tries = 3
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
		a.Provider, a.Model = "agent", cmp.Or(f.Config.Autopilot.Analysis.Model, f.Config.Agent.Model)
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
	return orchestrator.Question{Role: role, Tries: tries, Prompt: prompt, Check: check}
}

// askModel puts a question to the model itself, which has no tools.
func (f *flight) askModel(ctx context.Context, q orchestrator.Question) error {
	_, err := q.Repeat(func(_ int, last prompts.Answer) (answer string, fault, err error) {
		if f.Gateway.OverBudget() {
			return "", nil, &orchestrator.Stop{State: journal.AtLimit, Reason: fmt.Sprintf("Reached the budget of $%.2f", f.Config.Limits.BudgetUSD)}
		}
		prompt, err := f.Prompts.Render(q.Prompt(last))
		if err != nil {
			return "", nil, err
		}
		reply, err := f.Model.complete(ctx, f.Journal.Redact(prompt))
		if err == nil {
			f.Journal.Emit(journal.Event{Kind: journal.AgentFinished, Name: f.Model.Name, Role: q.Role, Usage: f.Gateway.Charge(f.Model.Name, reply.inputTokens, reply.outputTokens)})
		}
		return reply.text, nil, err
	}, func(fault error) { f.say("The analysis was not accepted: %s", fault) })
	return err
}
