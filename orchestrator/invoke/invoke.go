// Package invoke makes one call to an agent. It owns which agent plays a role, the limits on calls,
// the fallback at a usage limit, and the retries after a provider's fault or a crash.
package invoke

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"ralph/internal/agent"
	"ralph/internal/bounded"
	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/ui/agentlog"
	"ralph/internal/worktree"
	"ralph/orchestrator/retry"
	"ralph/orchestrator/stop"
	"ralph/policy"
	"ralph/prompts"
	"ralph/sandbox/guest"
)

// The roles that agents have in a run, as RALPH_ROLE and the configuration name them.
const (
	RolePlan      = "plan"
	RoleImplement = "implement"
	RoleTest      = "test"
	RoleReview    = "review"
)

// ConversationDir is where an agent keeps the conversation of hook mode.
const ConversationDir = guest.Cache + "/conversation"

// Options is what an Invoker needs.
type Options struct {
	Config  *config.Config
	Policy  policy.Policy
	Journal *journal.Journal
	Gateway *gateway.Gateway
	Prompts *prompts.Set
	Retrier *retry.Retrier
	Agents  Agents
	// Guest is ralph's program in the sandbox, which is also the builtin agent.
	Guest guest.Program
}

// Invoker calls agents. All the workers of a run share one, and so share its limits.
type Invoker struct {
	opts Options
	// waiting is held by the one worker that waits for its turn to start an agent.
	waiting sync.Mutex

	mu sync.Mutex
	// limitedUntil has the end of the usage limit of each agent that the fallback has taken over from, by its name.
	limitedUntil map[string]time.Time
}

// New returns an Invoker.
func New(opts Options) *Invoker { return &Invoker{opts: opts, limitedUntil: map[string]time.Time{}} }

// Request is one call to an agent.
type Request struct {
	Tag     journal.Tag
	Role    string
	Attempt int
	// Prompt comes from Render.
	Prompt string
	// Converse keeps the conversation for the next call, and Resume goes on with that of the last one.
	Converse, Resume bool
	// Started, if set, is called once the agent is running.
	Started func()

	// output is the file that the agent must write, if any.
	output string
	// search lets the provider search the web, at any safety level.
	search bool
}

// Render fills in a prompt's template. A failure is permanent.
func (v *Invoker) Render(prompt prompts.Prompt) (string, error) {
	text, err := v.opts.Prompts.Render(prompt)
	return text, stop.Permanent(err)
}

// Call runs an agent once in a container. Call Wait first. An agent that fails is a Reply, and no error.
func (v *Invoker) Call(ctx context.Context, container *worktree.Container, request Request) (Reply, error) {
	j, redact, tag := v.opts.Journal, v.opts.Gateway.Redact, request.Tag
	chosen, err := v.pick(tag.Key, request.Role)
	if err != nil {
		return Reply{}, err
	}
	backend := chosen.backend
	prompt := redact(request.Prompt)
	promptLog, agentLog := j.Log(tag.Iteration, journal.PromptLog), j.Log(tag.Iteration, journal.AgentLog)
	_, _ = io.WriteString(promptLog, prompt)
	promptLog.Close()
	defer agentLog.Close()

	reader := backend.NewReader(func(action agent.Action) {
		_, _ = io.WriteString(agentLog, agentlog.Entry(time.Now(), action, redact))
		if !action.IsResult() {
			summary := agent.Summary(redact(action.Text))
			j.Emit(journal.Event{Kind: journal.AgentAction, Tag: tag, Name: action.Kind, Message: summary})
		}
	})
	var errorOutput bounded.Excerpt
	stderr := v.opts.Gateway.Redactor(io.MultiWriter(agentLog, &errorOutput))
	job, stdin := v.jobFor(backend, request, prompt)
	job.IO = guest.IO{Stdin: strings.NewReader(stdin), Stdout: reader, Stderr: stderr, Started: request.Started}
	began := time.Now()
	result, err := container.Run(ctx, job)
	_ = stderr.Close() // Neither writer fails.
	said := reader.Result()
	reply := newReply(result, said, request.Prompt, errorOutput.String())
	reply.agent, reply.isFallback = backend.Name(), chosen.isFallback
	fmt.Fprintf(agentLog, "\nFinal message:\n%s\n", redact(said.Final))

	finished := journal.Event{Kind: journal.AgentFinished, Tag: tag, Name: backend.Name(), Role: request.Role, Usage: result.Usage}
	finished.Seconds, finished.Models = time.Since(began).Seconds(), result.Models
	if err == nil {
		finished.Exit, finished.Message = &result.Code, result.Killed
	}
	j.Emit(finished)
	if err == nil && result.NotStarted != "" && result.Killed == "" {
		err = stop.Errorf(journal.Errored, "%s %s. Install it on PATH or in the image, or show its folder with sandbox.mounts",
			job.Args[0], result.Failure())
	}
	return reply, err
}

func (v *Invoker) jobFor(backend agent.Backend, request Request, prompt string) (job worktree.Job, stdin string) {
	job = worktree.Job{
		Step: policy.StepAgent, Tag: request.Tag, Model: new(backend.Needs()), Search: request.search,
		Timeout: v.opts.Config.Agent.Timeout, Idle: v.opts.Config.Agent.IdleTimeout,
		Env: []string{"RALPH_ROLE=" + request.Role, "RALPH_TASK_ID=" + request.Tag.Task, "RALPH_ATTEMPT=" + strconv.Itoa(request.Attempt)},
	}
	if request.output != "" {
		job.Env = append(job.Env, "RALPH_OUTPUT="+request.output)
	}
	asked := agent.Request{Prompt: prompt, ProviderTools: v.opts.Policy.ProviderTools || request.search, Self: v.opts.Guest.Self}
	if request.Converse {
		asked.Conversation, asked.Resume = ConversationDir, request.Resume
	}
	if request.Converse && !request.Resume {
		job.Empty = ConversationDir
	}
	invocation := backend.Invocation(asked)
	job.Args, job.Env = invocation.Args, append(job.Env, invocation.Env...)
	for _, file := range invocation.Files {
		job.Files = append(job.Files, guest.File{Path: file.Path, Data: []byte(file.Content)})
	}
	return job, invocation.Stdin
}
