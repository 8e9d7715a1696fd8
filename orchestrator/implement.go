package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"ralph/internal/agent"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/prompts"
)

// turn is what an agent made of an assignment.
type turn struct {
	reply reply
	claim agent.Claim
	// base is the tip that it worked on, and work a commit of its files on that.
	base, work repo.Commit
	// progressed is set if its files make a tree that was not seen before.
	progressed bool
	// idle is set if the agent changed nothing, and what it was given is no work that an earlier one offered as finished.
	idle bool
	// submodules lists those in which it edited files.
	submodules []string
	// unusable says why the store would not take its files.
	unusable string
}

// startingPoint is the branch's tip, with any earlier work on the task put on top.
type startingPoint struct {
	base repo.Commit
	tree repo.Hash
	// kept is the earlier work.
	kept              repo.Work
	landed, conflicts []string
}

// implement has the agent work on the task.
func (w *worker) implement(ctx context.Context, a assignment) (t turn, err error) {
	if a.record.Approach, err = w.approach(ctx, a); err != nil {
		return t, err
	}
	return w.takeTurns(ctx, a, roleImplement, func() (startingPoint, prompts.Prompt, error) {
		start, err := w.startingPoint(ctx, a)
		if err != nil {
			return start, nil, err
		}
		prompt, err := w.implementPrompt(a, start)
		return start, prompt, err
	})
}

// briefer says where an agent starts, and what it is told.
type briefer func() (startingPoint, prompts.Prompt, error)

// takeTurns has an agent change the task's files, through any faults of the provider or the engine.
func (w *worker) takeTurns(ctx context.Context, a assignment, role string, brief briefer) (t turn, err error) {
	progressed := false
	err = w.persistUpTo(ctx, a.tag, w.agentFor(role).Name()+" invocation", a.crashRetries, func() (err error) {
		t, err = w.takeTurn(ctx, a, role, brief)
		progressed = progressed || t.progressed
		return err
	})
	t.progressed = progressed
	return t, err
}

func (w *worker) takeTurn(ctx context.Context, a assignment, role string, brief briefer) (t turn, err error) {
	// An engine that failed may have left the last try's work in the worktree.
	if err := w.rescue(ctx, w.agents); err != nil {
		return t, err
	}
	if err := w.pace(ctx, a.tag, role); err != nil {
		return t, err
	}
	start, prompt, err := brief()
	if err != nil {
		return t, err
	}
	request := call{tag: a.tag, role: role, attempt: a.attempt()}
	if request.prompt, err = w.Prompts.Render(prompt); err != nil {
		return t, giveUp(err)
	}
	box, err := w.enter(ctx, a, role, start)
	if err != nil {
		return t, err
	}
	if w.HookMode && role == roleImplement {
		request.converse, request.resume, w.conversing = true, w.conversing, true
	}
	// What comes next is prepared while the agent works.
	request.started = func() {
		w.agents.WarmFor(ctx, worktree.ViewOf(start.base), a.tag)
		w.prepareTrial(ctx, a.tag)
	}
	t.base = start.base
	t.reply, err = w.ask(ctx, box, request)
	t.claim = agent.ReadClaim(t.reply.said.Final, request.prompt)
	// Agents make side requests to a small model, which the key may not cover. An agent with no model says nothing of completion.
	if t.reply.ok() && t.claim.Status == agent.Complete && t.reply.fault != nil && t.reply.fault.Kind == gateway.FaultKey {
		t.reply.fault = nil
	}
	ending := turnEnding{tag: a.tag, disowned: t.claim.Unfinished() && role != roleTest}
	ending.finished = err == nil && t.reply.ok() && t.reply.fault == nil && !ending.disowned
	var saveErr error
	t.work, t.submodules, saveErr = w.save(ctx, w.agents, box, ending)
	if refused, ok := errors.AsType[*repo.RejectedError](saveErr); ok {
		t.unusable = refused.Reason
		return t, err
	} else if errors.Is(saveErr, worktree.ErrVanished) && t.reply.Killed != "" {
		// Trying again for nothing would only meet the same limit.
		t.unusable = "the agent " + t.reply.Killed
		return t, err
	} else if saveErr != nil {
		return t, cmp.Or(err, saveErr)
	}
	t.progressed = w.firstSight(t.work.Tree)
	worked := t.work.Tree != start.tree || len(t.submodules) > 0
	t.idle = !worked && start.kept.Offered != a.tag.Key
	return t, cmp.Or(err, t.reply.providerFault(), t.reply.crash(worked))
}

func (w *worker) startingPoint(ctx context.Context, a assignment) (start startingPoint, err error) {
	start.base = w.queue.head()
	start.tree = start.base.Tree
	work, err := w.Plan.Store.Work(w.Plan.Branch.Name, a.workName())
	if start.kept = work; err == nil && !work.Hash.IsZero() {
		start.tree, start.conflicts, err = w.Plan.Store.Rebase(ctx, work.Commit, start.base)
		if err == nil && work.Parent != start.base.Hash {
			start.landed, err = w.Plan.Store.Subjects(ctx, work.Parent, start.base.Hash)
		}
	}
	w.firstSight(start.base.Tree)
	w.firstSight(start.tree)
	return start, err
}

// enter returns a container whose workspace is at the starting point.
func (w *worker) enter(ctx context.Context, a assignment, role string, start startingPoint) (*worktree.Container, error) {
	if err := w.seedApproved(ctx, start.base); err != nil {
		return nil, err
	}
	w.agents.FollowOnce(ctx, start.base.Hash)
	box, err := w.agents.Open(ctx)
	if err != nil {
		return nil, err
	}
	err = box.Provision(ctx, worktree.View{Head: start.base.Hash, Tree: start.tree}, a.tag)
	// Mending a setup that fails is part of the agent's job. The gates will tell it so.
	if _, failed := errors.AsType[*worktree.SetupError](err); failed {
		err = nil
	}
	if err == nil && w.HookMode {
		err = box.Carry(ctx, conversationDir)
	}
	if err == nil {
		err = w.startServices(ctx, box, a.tag)
	}
	if err == nil {
		err = w.agents.SetUnsaved(&worktree.Unsaved{
			Branch: w.Plan.Branch.Name, Work: a.workName(), Head: start.base.Hash.String(), Tree: start.tree.String(),
			Kept: start.kept.Hash.String(), TestsOnly: role == roleTest,
		})
	}
	if err != nil {
		box.Close()
		return nil, err
	}
	return box, nil
}

// startServices gives an agent its services. One that fails is the agent's to find in its log.
func (w *worker) startServices(ctx context.Context, box *worktree.Container, tag journal.Tag) error {
	log := w.Journal.Log(tag.Iteration, journal.AgentLog)
	defer log.Close()
	down, err := box.StartServices(ctx, w.Config.Services, tag, log)
	if first, _, _ := strings.Cut(down, "\n"); first != "" {
		w.Journal.Emit(journal.Event{Kind: journal.Notice, Tag: tag, Message: first, Output: down})
	}
	return err
}
