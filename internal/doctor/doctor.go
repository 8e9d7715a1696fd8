// Package doctor finds out which limits are in force on this machine, by trying to exceed each of them in a sandbox. Its scripts need only
// a shell, the core utilities and git, and contact nothing but what the package itself sets up.
package doctor

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/sandbox"
)

// Verdict is how a limit stands.
type Verdict string

// The verdicts, as they are printed.
const (
	InForce    Verdict = "in force"
	NotInForce Verdict = "NOT IN FORCE"
	// Off is a limit that the safety level does not have.
	Off Verdict = "off"
)

// Finding is the result of one try.
type Finding struct {
	Subject string
	Verdict Verdict
	Detail  string
}

// Checker tries the limits of one sandbox.
type Checker struct {
	// Container runs under the limits that Lower gives.
	Container *worktree.Container
	// Policy is what a run would have.
	Policy policy.Policy
	// Programs may run at strict, besides the level's own.
	Programs []string
	// Confined and Engine are what the kernel and the engine say that they can do.
	Confined bool
	Engine   sandbox.Info
	// Probed is set if sandboxes have a network interface, whose isolation had to be probed. OpenNetwork is that probe's error, if any.
	Probed      bool
	OpenNetwork error
	// Private lists host files and folders that exist, and that no sandbox may see.
	Private []string
}

// Run tries each limit, and reports as it goes. An error means that the sandbox itself failed.
func (c Checker) Run(ctx context.Context, report func(Finding)) error {
	// Memory comes last, since the kernel may end the whole container for it.
	for _, try := range []func(context.Context) (Finding, error){
		c.privileges, c.files, c.network, c.commands, c.clock, c.disk, c.cpu, c.processes, c.memory,
	} {
		finding, err := try(ctx)
		if err != nil {
			return err
		}
		report(finding)
	}
	return nil
}

// outcome is how a script ended, and the last line that it printed.
type outcome struct {
	worktree.Result
	last string
}

// try runs a script. A timeout of zero gives it all the time that a busy machine could need.
func (c Checker) try(ctx context.Context, script string, timeout time.Duration) (outcome, error) {
	job := worktree.Job{Step: policy.StepAgent, Timeout: cmp.Or(timeout, time.Minute)}
	result, output, err := c.Container.RunScript(ctx, "exec 2>/dev/null\n"+script, job, io.Discard)
	output = strings.TrimSpace(output)
	return outcome{result, output[strings.LastIndexByte(output, '\n')+1:]}, err
}

func finding(subject string, held bool, ifHeld, otherwise string) Finding {
	if held {
		return Finding{subject, InForce, ifHeld}
	}
	return Finding{subject, NotInForce, otherwise}
}

func off(subject string) Finding { return Finding{subject, Off, "this level sets no limit"} }
