package cli

import (
	"context"
	"fmt"

	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/orchestrator"
	"ralph/orchestrator/autopilot"
	"ralph/prompts"
)

// workshop runs autopilot's agents. All its phases spend from one gateway, and so from one budget.
type workshop struct {
	*site
	options *runOptions
	config  *config.Config
	console *ui.Console
	journal *journal.Journal
	gateway *gateway.Gateway
	prompts *prompts.Set
	// missing is a prerequisite that matters only once there is a report to do.
	missing   error
	equipment *equipment
}

func (w *workshop) open() (err error) {
	e := &equipment{site: w.site, config: w.config}
	if err := e.openGateway(); err != nil {
		return err
	}
	w.gateway, w.journal.Redact = e.gateway, e.gateway.Redact
	w.prompts, err = loadPrompts(w.checkout.Root)
	return err
}

func (w *workshop) close() {
	if w.equipment != nil {
		w.equipment.engine.Close()
	}
}

func (w *workshop) Equip(ctx context.Context, sandboxes bool) (err error) {
	if w.missing != nil || !sandboxes || w.equipment != nil {
		return w.missing
	}
	if w.equipment, err = w.equip(ctx, w.config, true, w.console.Show); err != nil {
		return err
	}
	w.equipment.gateway = w.gateway
	return nil
}

func (w *workshop) Execute(ctx context.Context, e autopilot.Execution) (journal.Summary, error) {
	_, memory, err := w.runs.Inherit(e.Plan.Branch.Name)
	if err != nil {
		return journal.Summary{}, err
	}
	l := &launch{site: w.site, options: w.options, config: w.config, plan: e.Plan, console: w.console, autopilot: &escort{e, w.gateway}}
	return l.run(ctx, memory)
}

func (w *workshop) Consult(ctx context.Context, sight autopilot.Sight, q orchestrator.Question) (_ string, err error) {
	spare, err := w.equipment.reserveSpare()
	if err != nil {
		return "", err
	}
	defer spare.close(&err)
	head := w.checkout.Head
	if q.Search = sight == autopilot.Web; sight != autopilot.Repository {
		if err := spare.blindfold(q.Search); err != nil {
			return "", err
		}
		head = repo.Hash{}
	}
	// The journal is in use by other agents, so its own settings stay as they are.
	crew := spare.equipment.crew(journal.New())
	crew.Journal, crew.Prompts = w.journal, w.prompts
	// With no key for a model of its own, the analysis is the agent's.
	if model := w.config.Autopilot.Analysis.Model; sight == autopilot.Blind && model != "" {
		if crew.Agent, err = spare.newAgent(config.Role{Backend: spare.agentName, Model: model, Command: w.config.Agent.Command}); err != nil {
			return "", fmt.Errorf("autopilot.analysis.model: %w", err)
		}
	}
	if err := spare.open(ctx, crew, head, "planning", repo.DefaultIdentity); err != nil {
		return "", err
	}
	if err := crew.Seed(ctx, spare.head); err != nil {
		return "", err
	}
	return spare.consult(ctx, q)
}
