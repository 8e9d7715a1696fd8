package autopilot

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/repo"
	"ralph/policy"
)

var (
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
	// issueInName matches what a forge would take for an issue that the branch closes.
	issueInName = regexp.MustCompile(`^[0-9-]+|\b(gh|gl)-[0-9]+`)
)

// feature makes the last part of a branch's name, safe in a ref and a path, from the first text that gives one.
func feature(prefix string, texts ...string) string {
	for _, text := range texts {
		text = path.Base(strings.TrimPrefix(text, prefix))
		text = issueInName.ReplaceAllString(notInName.ReplaceAllString(strings.ToLower(text), "-"), "")
		if text = strings.Trim(fmt.Sprintf("%.56s", strings.TrimLeft(text, "-0123456789")), "-"); text != "" {
			return text
		}
	}
	return "report"
}

// unusedName numbers a name that is taken, so that no report can put commits on somebody's branch.
func unusedName(name string, taken []string) string {
	free := name
	for number := 2; slices.ContainsFunc(taken, func(other string) bool {
		return strings.HasPrefix(strings.ToLower(other)+"/", strings.ToLower(free)+"/")
	}); number++ {
		free = fmt.Sprintf("%s-%d", name, number)
	}
	return free
}

// branch chooses the run's branch. It comes into being with its first commit.
func (rr *reportRun) branch(ctx context.Context) error {
	if rr.record.BranchName != "" {
		return nil
	} else if err := rr.enter(Branching); err != nil {
		return err
	}
	taken, err := rr.opts.Checkout.BranchNames(ctx)
	if err != nil {
		return err
	}
	for _, run := range rr.past {
		taken = append(taken, run.BranchName)
	}
	name := unusedName(rr.analysis.BranchName, slices.Concat(taken, rr.runner.pulled, []string{rr.opts.Base}))
	if rr.opts.Checkout.CheckBranchName(ctx, name) != nil {
		return fmt.Errorf("git cannot have a branch %s beside those that it has: change autopilot.branch_prefix", name)
	}
	if err := rr.archive(); err != nil {
		rr.opts.Journal.Warn("The last run is not archived: %s", err)
	}
	rr.record.BranchName, rr.record.BaseCommit = name, rr.runner.base.String()
	return rr.step("Branch %s, from %s at %.10s", name, cmp.Or(rr.opts.Base, "HEAD"), rr.runner.base)
}

// checkFile holds a file that the host is to commit to the rules for an agent's changes.
func (rr *reportRun) checkFile(name, content string) error {
	rules, err := rr.opts.Config.Policy()
	if err != nil {
		return err
	}
	change := policy.Change{Path: name, Kind: policy.Added, New: func() ([]byte, error) { return []byte(content), nil }}
	refusals, err := rules.CheckChanges([]policy.Change{change}, func(string) (string, bool) { return "", false })
	if len(refusals) > 0 {
		return fmt.Errorf("%s cannot be committed: %s (%s)", name, refusals[0].Reason, refusals[0].Remedy)
	}
	return err
}

// commit puts one of the run's files on the branch. It is safe to repeat.
func (rr *reportRun) commit(ctx context.Context, name, content, subject string) error {
	branch, err := rr.opts.Store.Resolve(ctx, rr.record.BranchName)
	if err != nil {
		return err
	} else if err := rr.opts.Store.Create(); err != nil {
		return err
	} else if err := rr.opts.Store.Import(ctx, "tip", branch.Tip); err != nil {
		return err
	}
	message := fmt.Sprintf("%s\n\n%s: %s\n%s: %s\n", subject, repo.TrailerRun, rr.record.RunID, trailerReport, rr.record.ReportID)
	return rr.opts.Store.LandFile(ctx, branch, name, []byte(content), rr.opts.Author, message)
}
