package autopilot

import (
	"context"
	"slices"
	"strings"
	"time"
)

const maxRecent = 100

// recentFixes lists what other runs chose, and the PRDs on the base and on ralph's branches, newest first.
func (rr *reportRun) recentFixes(ctx context.Context) (fixes []fix, err error) {
	settings := rr.opts.Config.Autopilot
	if settings.Analysis.RecentDays == 0 {
		return nil, nil
	}
	since := time.Unix(max(0, time.Now().AddDate(0, 0, -settings.Analysis.RecentDays).Unix()), 0)
	add := func(date time.Time, title string) {
		title = strings.TrimSpace(strings.TrimPrefix(title, "PRD:"))
		if title != "" && !slices.ContainsFunc(fixes, func(known fix) bool { return known.is(title) }) {
			fixes = append(fixes, fix{date, title})
		}
	}
	for _, run := range rr.past {
		var a Analysis
		if run.StartedAt.After(since) && (run.processed() || run.TasksCompleted > 0) && rr.opts.Files.readJSON(run.AnalysisPath, &a) == nil {
			add(run.StartedAt, a.PriorityItem)
		}
	}
	files, err := rr.opts.Checkout.RecentFiles(ctx, rr.runner.base, settings.BranchPrefix, settings.PRD.OutputDir, "prd-*.md", since)
	for _, file := range files[:min(len(files), maxRecent)] {
		status, err := rr.opts.Checkout.StatusOf(ctx, rr.runner.base, file.Commit)
		if err != nil {
			return nil, err
		}
		// A run that only planned has fixed nothing.
		if status.Built || slices.ContainsFunc(status.Branches, func(name string) bool { return slices.Contains(rr.runner.pulled, name) }) {
			add(file.Time, rr.opts.Checkout.Heading(ctx, file))
		}
	}
	slices.SortStableFunc(fixes, func(a, b fix) int { return b.date.Compare(a.date) })
	return fixes[:min(len(fixes), maxRecent)], err
}
