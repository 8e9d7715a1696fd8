package autopilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/stop"
	"ralph/prompts"
)

const (
	// tries bounds the answers, the first and its repairs, that one question gets.
	tries = 3
	// roleAnalysis is the agent's role where it reads the report.
	roleAnalysis = "analysis"
)

// analyze has a model choose the report's first item.
func (rr *reportRun) analyze(ctx context.Context) error {
	if rr.record.AnalysisPath != "" {
		return rr.opts.Files.readJSON(rr.record.AnalysisPath, &rr.analysis)
	}
	if err := rr.enter(Analyzing); err != nil {
		return err
	}
	recent, err := rr.recentFixes(ctx)
	if err != nil {
		return err
	}
	if rr.analysis, err = rr.choose(ctx, recent); err != nil {
		return err
	}
	rr.analysis.Timestamp, rr.analysis.SourceReport = time.Now(), rr.record.ReportPath
	if rr.analysis.NothingToDo == "" {
		prefix := rr.opts.Config.Autopilot.BranchPrefix
		rr.analysis.BranchName = prefix + feature(prefix, rr.analysis.BranchName, rr.analysis.PriorityItem)
	}
	if err := rr.opts.Files.write(path.Join(homeDir, analysisFile), encode(rr.analysis)); errors.Is(err, errNotOurs) {
		rr.opts.Journal.Warn("%s", err)
	} else if err != nil {
		return err
	}
	if rr.opts.DryRun {
		return nil
	} else if err := rr.opts.Files.write(rr.record.file(analysisFile), encode(rr.analysis)); err != nil {
		return err
	}
	rr.record.AnalysisPath = rr.record.file(analysisFile)
	if rr.analysis.NothingToDo != "" {
		return rr.step("The report has nothing to work on: %s", rr.analysis.NothingToDo)
	}
	return rr.step("Priority item: %s", rr.analysis.PriorityItem)
}

func (rr *reportRun) choose(ctx context.Context, recent []fix) (a Analysis, err error) {
	prompt := prompts.Analysis{Report: prompts.Document{Name: path.Base(rr.record.ReportPath), Text: rr.record.report}}
	for _, fix := range recent {
		prompt.Recent += fmt.Sprintf("%s: %.200s\n", fix.date.Format(time.DateOnly), ui.Line(fix.title))
	}
	withAnswer := func(answer prompts.Answer) prompts.Prompt { prompt.Answer = answer; return prompt }
	question := ask(roleAnalysis, withAnswer, func(reply string) (err error) {
		a.Choice, err = parseChoice(rr.opts.Journal.Redact(reply), recent)
		return err
	})
	if rr.opts.Model == nil {
		rr.runner.say("Analyzing %s with the agent, in a sandbox", rr.record.ReportPath)
		a.Provider, a.Model = "agent", cmp.Or(rr.opts.Config.Autopilot.Analysis.Model, rr.opts.Config.Agent.Model)
		_, err = rr.opts.Agents.Ask(ctx, NoAccess, question)
		return a, err
	}
	rr.runner.say("Analyzing %s with %s at %s", rr.record.ReportPath, rr.opts.Model.Name, rr.opts.Model.base.Host)
	a.Provider, a.Model = rr.opts.Model.provider.name, rr.opts.Model.Name
	err = rr.askModel(ctx, question)
	return a, err
}

// ask makes a question that gets a bounded number of repairs.
func ask(role string, prompt func(prompts.Answer) prompts.Prompt, check func(string) error) invoke.Question {
	return invoke.Question{Role: role, Tries: tries, Prompt: prompt, Check: check}
}

// askModel puts a question to the model itself, which has no tools.
func (rr *reportRun) askModel(ctx context.Context, q invoke.Question) error {
	_, err := q.Repeat(func(_ int, last prompts.Answer) (answer string, fault, err error) {
		if rr.opts.Gateway.OverBudget() {
			return "", nil, stop.OverBudget(rr.opts.Config.Limits.BudgetUSD)
		}
		prompt, err := rr.opts.Prompts.Render(q.Prompt(last))
		if err != nil {
			return "", nil, err
		}
		reply, err := rr.opts.Model.complete(ctx, rr.opts.Journal.Redact(prompt))
		if err == nil {
			usage := rr.opts.Gateway.Charge(rr.opts.Model.Name, reply.inputTokens, reply.outputTokens)
			rr.opts.Journal.Emit(journal.Event{
				Kind: journal.AgentFinished, Name: rr.opts.Model.Name, Role: q.Role,
				Usage: usage, Models: gateway.UsageByModel{rr.opts.Model.Name: usage},
			})
		}
		return reply.text, nil, err
	}, func(fault error) { rr.runner.say("The analysis was not accepted: %s", fault) })
	return err
}
