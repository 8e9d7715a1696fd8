package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/work"
	"ralph/prompts"
)

// implementer runs the agents that change a task's files, in a worktree of its own.
type implementer struct {
	journal  *journal.Journal
	pool     *worktree.Pool
	invoker  *invoke.Invoker
	keeper   *work.Keeper
	worktree *worktree.Worktree
	services []project.Service
	// seen has every tree that any worker's agent has been given or has made.
	seen *sync.Map
	// In hookMode the agent keeps one conversation. conversing is set once it has begun that.
	hookMode, conversing bool
}

// step is a role's work on a task. Its functions are called for each try, since the branch and the saved work move on meanwhile.
type step struct {
	role   string
	start  func() (work.Start, error)
	prompt func(work.Start) (prompts.Prompt, error)
	// started is called once the agent is running.
	started func()
}

// turn is what an agent made of an assignment.
type turn struct {
	reply invoke.Reply
	// base is the tip that it worked on, and saved has its files.
	base  repo.Commit
	saved work.Saved
	// progressed is set if its files make a tree that was not seen before.
	progressed bool
	// idle is set if the agent changed nothing, and what it was given is no work that an earlier one offered as finished.
	idle bool
	// unusable says why the store would not take its files.
	unusable string
}

// changed reports whether the task's work, of this and of earlier turns, differs from the branch.
func (t turn) changed() bool { return t.saved.Commit.Tree != t.base.Tree }

// work has an agent take a turn, and tries again after a fault of the provider or the engine.
func (im *implementer) work(ctx context.Context, a assignment, s step) (t turn, err error) {
	progressed := false
	err = im.invoker.Retry(ctx, a.tag, s.role, a.crashRetries, func() (err error) {
		t, err = im.try(ctx, a, s)
		progressed = progressed || t.progressed
		return err
	})
	t.progressed = progressed
	return t, err
}

func (im *implementer) try(ctx context.Context, a assignment, s step) (t turn, err error) {
	// An engine that failed may have left the last try's work in the worktree.
	if err := im.keeper.Rescue(ctx, im.worktree); err != nil {
		return t, err
	} else if err := im.invoker.Wait(ctx, a.tag, s.role); err != nil {
		return t, err
	}
	start, err := s.start()
	if err != nil {
		return t, err
	}
	im.seen.Store(start.Base.Tree, true)
	im.seen.Store(start.Tree, true)
	request := invoke.Request{Tag: a.tag, Role: s.role, Attempt: a.history.Attempt, Started: func() {
		im.worktree.WarmFor(ctx, worktree.ViewOf(start.Base), a.tag) // The next container starts while the agent works.
		s.started()
	}}
	if prompt, err := s.prompt(start); err != nil {
		return t, err
	} else if request.Prompt, err = im.invoker.Render(prompt); err != nil {
		return t, err
	}
	container, err := im.enter(ctx, a, s.role, start)
	if err != nil {
		return t, err
	}
	if im.hookMode && s.role == invoke.RoleImplement {
		request.Converse, request.Resume, im.conversing = true, im.conversing, true
	}
	t.base = start.Base
	t.reply, err = im.invoker.Call(ctx, container, request)

	ending := work.Ending{Tag: a.tag, Unfinished: t.reply.Claim.Unfinished() && s.role != invoke.RoleTest}
	ending.Finished = err == nil && t.reply.Finished() && !ending.Unfinished
	var saveErr error
	t.saved, saveErr = im.keeper.Save(ctx, im.worktree, container, ending)
	if refused, ok := errors.AsType[*repo.RejectedError](saveErr); ok {
		t.unusable = refused.Reason
		return t, err
	} else if errors.Is(saveErr, worktree.ErrVanished) && t.reply.Killed != "" {
		t.unusable = "the agent " + t.reply.Killed // A retry would only meet the same limit.
		return t, err
	} else if saveErr != nil {
		return t, cmp.Or(err, saveErr)
	}
	_, seen := im.seen.LoadOrStore(t.saved.Commit.Tree, true)
	worked := t.saved.Commit.Tree != start.Tree || len(t.saved.Submodules) > 0
	t.progressed, t.idle = !seen, !worked && start.Earlier.Offered != a.tag.Key
	return t, cmp.Or(err, t.reply.Err(worked))
}

// enter returns a container whose workspace is at start.
func (im *implementer) enter(ctx context.Context, a assignment, role string, start work.Start) (*worktree.Container, error) {
	if err := seedApproved(ctx, im.pool, start.Base); err != nil {
		return nil, err
	}
	im.worktree.FollowOnce(ctx, start.Base.Hash)
	container, err := im.worktree.Open(ctx)
	if err != nil {
		return nil, err
	}
	err = container.Provision(ctx, worktree.View{Head: start.Base.Hash, Tree: start.Tree}, a.tag)
	// Mending a setup that fails is part of the agent's job. The gates will tell it so.
	if _, failed := errors.AsType[*worktree.SetupError](err); failed {
		err = nil
	}
	if err == nil && im.hookMode {
		err = container.Carry(ctx, invoke.ConversationDir)
	}
	if err == nil {
		err = im.startServices(ctx, container, a.tag)
	}
	if err == nil {
		err = im.keeper.Begin(im.worktree, a.task, start, role == invoke.RoleTest)
	}
	if err != nil {
		container.Close()
		return nil, err
	}
	return container, nil
}

// startServices gives an agent its services. One that fails is the agent's to find in its log.
func (im *implementer) startServices(ctx context.Context, container *worktree.Container, tag journal.Tag) error {
	log := im.journal.Log(tag.Iteration, journal.AgentLog)
	defer log.Close()
	down, err := container.StartServices(ctx, im.services, tag, log)
	if first, _, _ := strings.Cut(down, "\n"); first != "" {
		im.journal.Emit(journal.Event{Kind: journal.Notice, Tag: tag, Message: first, Output: down})
	}
	return err
}
