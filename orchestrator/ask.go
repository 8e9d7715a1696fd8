package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"ralph/internal/agent"
	"ralph/internal/bounded"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/ui/agentlog"
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/sandbox/guest"
)

// The roles that agents have in a run, as RALPH_ROLE and the configuration name them.
const (
	rolePlan      = "plan"
	roleImplement = "implement"
	roleTest      = "test"
	roleReview    = "review"
)

// call is one request to an agent.
type call struct {
	tag     journal.Tag
	role    string
	attempt int
	prompt  string
	// output is the file that the role must write, if any.
	output string
	// converse keeps the conversation for the next call, and resume goes on with the last one's.
	converse, resume bool
	// search lets the provider search the web, at any level.
	search bool
	// started, if set, is called once the agent is running.
	started func()
}

// reply is how an agent's process ended, and what it said.
type reply struct {
	worktree.Result
	// agent is its name, and standIn is set if it was the fallback.
	agent   string
	standIn bool
	said    agent.Result
	fault   *gateway.Fault
	// tail is the end of its standard error, or else its last message.
	tail string
}

func (r reply) ok() bool { return r.OK() && !r.said.Failed }

func (r reply) failure() string {
	if r.OK() {
		return "reported an error"
	}
	return r.Failure()
}

// ask runs the agent once in box.
func (c *Crew) ask(ctx context.Context, box *worktree.Container, request call) (reply, error) {
	backend, standIn := c.pick(request.role)
	prompt := c.Gateway.Redact(request.prompt)
	promptLog, agentLog := c.Journal.Log(request.tag.Iteration, journal.PromptLog), c.Journal.Log(request.tag.Iteration, journal.AgentLog)
	_, _ = io.WriteString(promptLog, prompt)
	promptLog.Close()
	defer agentLog.Close()

	reader := backend.NewReader(func(action agent.Action) {
		_, _ = io.WriteString(agentLog, agentlog.Entry(time.Now(), action, c.Gateway.Redact))
		if !action.IsResult() {
			summary := agent.Summary(c.Gateway.Redact(action.Text))
			c.Journal.Emit(journal.Event{Kind: journal.AgentAction, Tag: request.tag, Name: action.Kind, Message: summary})
		}
	})
	var complaints bounded.Excerpt
	stderr := c.Gateway.Redactor(io.MultiWriter(agentLog, &complaints))
	job, stdin := c.jobFor(backend, request, prompt)
	job.IO = guest.IO{Stdin: strings.NewReader(stdin), Stdout: reader, Stderr: stderr, Started: request.started}
	began := time.Now()
	result, err := box.Run(ctx, job)
	_ = stderr.Close() // Neither writer fails.
	answer := reply{Result: result, agent: backend.Name(), standIn: standIn, said: reader.Result()}
	answer.fault = agent.Classify(answer.said, result.Fault)
	answer.tail = cmp.Or(complaints.String(), lastPart(answer.said.Final, 4<<10))
	fmt.Fprintf(agentLog, "\nFinal message:\n%s\n", c.Gateway.Redact(answer.said.Final))

	finished := journal.Event{Kind: journal.AgentFinished, Tag: request.tag, Name: backend.Name(), Role: request.role, Usage: result.Usage, Seconds: time.Since(began).Seconds()}
	if err == nil {
		finished.Exit, finished.Message = &result.Code, result.Killed
	}
	c.Journal.Emit(finished)
	if err == nil && result.NotStarted != "" && result.Killed == "" {
		err = stopf(journal.Errored, "%s %s. Install it on PATH or in the image, or show its folder with sandbox.mounts", job.Args[0], result.Failure())
	}
	return answer, err
}

// conversationDir is where an agent keeps the conversation of hook mode.
const conversationDir = guest.Cache + "/conversation"

func (c *Crew) jobFor(backend agent.Backend, request call, prompt string) (job worktree.Job, stdin string) {
	job = worktree.Job{
		Step: policy.StepAgent, Tag: request.tag, Model: new(backend.Needs()), Search: request.search,
		Timeout: c.Config.Agent.Timeout, Idle: c.Config.Agent.IdleTimeout,
		Env: []string{"RALPH_ROLE=" + request.role, "RALPH_TASK_ID=" + request.tag.Task, "RALPH_ATTEMPT=" + strconv.Itoa(request.attempt)},
	}
	if request.output != "" {
		job.Env = append(job.Env, "RALPH_OUTPUT="+request.output)
	}
	asked := agent.Request{Prompt: prompt, ProviderTools: c.Policy.ProviderTools || request.search, Self: c.Pool.Guest.Self}
	if request.converse {
		asked.Conversation, asked.Resume = conversationDir, request.resume
	}
	if request.converse && !request.resume {
		job.Empty = conversationDir
	}
	invocation := backend.Invocation(asked)
	job.Args, job.Env = invocation.Args, append(job.Env, invocation.Env...)
	for _, file := range invocation.Files {
		job.Files = append(job.Files, guest.File{Path: file.Path, Data: []byte(file.Content)})
	}
	return job, invocation.Stdin
}
