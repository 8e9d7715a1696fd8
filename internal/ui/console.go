package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"ralph/internal/journal"
)

// Console prints events as lines of text, or of JSON. It is safe for concurrent use.
type Console struct {
	Out, Err io.Writer
	JSON     bool

	mu       sync.Mutex
	parallel bool
}

// Show prints an event.
func (c *Console) Show(e journal.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.Run != nil {
		c.parallel = e.Run.Workers > 1
	}
	if c.JSON {
		e.Memory = nil
		WriteJSON(c.Out, e)
	} else if text := Describe(e); text != "" {
		if c.parallel && e.Task != "" {
			label := "[" + e.Task + "] "
			text = label + strings.ReplaceAll(text, "\n", "\n"+label)
		}
		Say(c.Out, text)
	}
	if e.Summary != nil && e.Summary.State == journal.Errored {
		SayError(c.Err, e.Summary.Reason)
	}
}

// Redirect sets Out while the console is in use.
func (c *Console) Redirect(out io.Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Out = out
}

// WriteJSON prints a value on one line.
func WriteJSON[T any](to io.Writer, value T) {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A closed output is no reason to stop a run.
}

// Describe returns an event as text for people. It is empty for one that they need not see.
func Describe(e journal.Event) string {
	switch e.Kind {
	case journal.RunStarted:
		return describeStart(e.Run)
	case journal.Notice:
		return e.Message
	case journal.Warning:
		return "WARNING: " + e.Message
	case journal.SetupStarted:
		return "Setup: " + Line(e.Name)
	case journal.IterationStarted:
		if e.Attempt > 1 {
			return fmt.Sprintf("Iteration %d: Processing %s\nAttempt %d at task %s", e.Iteration, Line(e.Title), e.Attempt, e.Task)
		}
		return fmt.Sprintf("Iteration %d: Processing %s", e.Iteration, Line(e.Title))
	case journal.AgentStarted:
		if e.Role != "implement" {
			return "Starting the " + e.Role + " agent"
		}
	case journal.AgentFinished:
		if e.Exit != nil {
			return fmt.Sprintf("%s invocation complete (exit %d)", e.Name, *e.Exit)
		}
	case journal.Retrying:
		return fmt.Sprintf("That failed: %s\nRetry %d/10 in %s...", e.Message, e.Attempt, Duration(e.Seconds))
	case journal.UsageLimited:
		return "Usage limit: " + e.Message
	case journal.Waiting:
		return fmt.Sprintf("Waiting for %s: %s left, until %s", e.Message,
			Duration(e.Until.Sub(e.Time).Seconds()), e.Until.Local().Format("15:04:05"))
	case journal.Refused:
		return strings.TrimSuffix(fmt.Sprintf("Refused %s: %s (%s)", Line(e.Name), e.Message, e.Remedy), " ()")
	case journal.GateFinished:
		if e.Message != "" {
			return fmt.Sprintf("Gate %s failed in %s: it %s", Line(e.Name), Duration(e.Seconds), e.Message)
		}
		return fmt.Sprintf("Gate %s passed in %s", Line(e.Name), Duration(e.Seconds))
	case journal.IterationFinished:
		return describeOutcome(e)
	case journal.TaskDone:
		return fmt.Sprintf("Task %s is done: commit %s (%s)", e.Task, short(e.Commit), describeEvidence(e.Evidence, e.Unchecked)) +
			proofLine("", e.Proof)
	case journal.Reviewed:
		if *e.Passed {
			return fmt.Sprintf("The reviewer approves: %.300s", Line(e.Message))
		}
	case journal.BrowserChecked:
		if e.Passed == nil {
			return fmt.Sprintf("Browser: the steps worked, but only a reviewer can judge the page: %s", Line(e.Name))
		} else if *e.Passed {
			return "Browser: passed: " + Line(e.Name)
		}
	case journal.BranchChecked:
		if !*e.Passed {
			return "The final verification failed: " + e.Message + lastLines(e.Output, 20)
		} else if e.Commit != "" {
			return "The final verification passed"
		}
	case journal.TaskFailed:
		return fmt.Sprintf("Task %s failed: %s", e.Task, e.Message)
	case journal.TaskBlocked:
		return fmt.Sprintf("Task %s is blocked: %s", e.Task, Line(e.Message))
	case journal.TaskRetried:
		return fmt.Sprintf("Task %s will be tried again", e.Task)
	case journal.TaskReopened:
		return fmt.Sprintf("Task %s is open again: commit %s", e.Task, short(e.Commit))
	case journal.TaskDropped:
		return fmt.Sprintf("Task %s is dropped: commit %s", e.Task, short(e.Commit))
	case journal.Paused:
		return "Paused: iterations in hand finish, and no new one starts until `ralph resume`"
	case journal.Resumed:
		return "Resumed"
	case journal.Steered:
		if e.Message == "" {
			return "All guidance is withdrawn"
		}
		return fmt.Sprintf("Guidance for the coming iterations: %.300s", Line(e.Message))
	case journal.BreakerChanged:
		if e.Message != "" {
			return fmt.Sprintf("Circuit breaker %s: %s", e.Breaker.State, e.Message)
		}
	case journal.RunFinished:
		return DescribeSummary(*e.Summary)
	}
	return ""
}

func describeEvidence(evidence, unchecked []string) string {
	text := "evidence: " + strings.Join(evidence, ", ")
	if len(unchecked) > 0 {
		text += fmt.Sprintf("; criteria not checked: %d", len(unchecked))
	}
	return text
}

// proofLine is empty for a task that an older ralph, or a person, has marked as done.
func proofLine(indent, proof string) string {
	if proof == "" {
		return ""
	}
	return "\n" + indent + "Proof: " + Line(proof)
}

func describeStart(run *journal.Run) string {
	text := fmt.Sprintf("Starting automation for %s\nBranch: %s\nMax iterations: %d", Line(run.Source), run.Branch, run.MaxIterations)
	if run.Engine == "" {
		return text
	}
	text += fmt.Sprintf("\nSandbox: %s, image %s, safety level %s\nAgent: %s", run.Engine, run.Image, run.SafetyLevel, run.Agent)
	if len(run.Providers) > 0 {
		text += ", with the model at " + strings.Join(run.Providers, " and ")
	}
	if run.Workers > 1 {
		text += fmt.Sprintf("\nWorkers: %d", run.Workers)
	}
	return text
}

func describeOutcome(e journal.Event) string {
	switch {
	case e.Outcome == journal.Rejected:
		return "Not accepted: " + e.Message + lastLines(e.Output, 20)
	case e.Outcome == journal.Raced:
		return "Going back to the agent: " + e.Message + lastLines(e.Output, 10)
	case e.Outcome == journal.Continued && e.Commit != "":
		return "Committed " + short(e.Commit) + ", and going on"
	case e.Outcome == journal.Continued:
		return "The task is in progress, and its work is kept"
	case e.Outcome == journal.Stopped && e.Ref != "":
		return "The unfinished work is kept in " + e.Ref
	}
	return ""
}
