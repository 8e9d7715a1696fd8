package autopilot

import (
	"context"
	"slices"
	"strings"
	"time"
)

const maxRecent = 100

// recentFixes lists what other runs chose, and the PRDs on the base and on ralph's branches, newest first.
func (f *flight) recentFixes(ctx context.Context) (fixes []fix, err error) {
	settings := f.Config.Autopilot
	if settings.Analysis.RecentDays == 0 {
		return nil, nil
	}
	since := time.Unix(max(0, time.Now().AddDate(0, 0, -settings.Analysis.RecentDays).Unix()), 0)
	add := func(date time.Time, title string) {
		if title = strings.TrimSpace(strings.TrimPrefix(title, "PRD:")); title != "" && !slices.ContainsFunc(fixes, func(f fix) bool { return f.is(title) }) {
			fixes = append(fixes, fix{date, title})
		}
	}
	for _, run := range f.past {
		var a Analysis
		if run.StartedAt.After(since) && (run.processed() || run.TasksCompleted > 0) && f.Shelf.readJSON(run.AnalysisPath, &a) == nil {
			add(run.StartedAt, a.PriorityItem)
		}
	}
	files, err := f.Checkout.RecentFiles(ctx, f.base, settings.BranchPrefix, settings.PRD.OutputDir, "prd-*.md", since)
	for _, file := range files[:min(len(files), maxRecent)] {
		fate, err := f.Checkout.FateOf(ctx, f.base, file.Commit)
		if err != nil {
			return nil, err
		}
		// A run that only planned has fixed nothing.
		if fate.Built || slices.ContainsFunc(fate.Branches, func(name string) bool { return slices.Contains(f.pulled, name) }) {
			add(file.Time, f.Checkout.Heading(ctx, file))
		}
	}
	slices.SortStableFunc(fixes, func(a, b fix) int { return b.date.Compare(a.date) })
	return fixes[:min(len(fixes), maxRecent)], err
}
