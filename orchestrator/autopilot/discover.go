package autopilot

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"time"
)

const (
	// trailerReport names a report in the commits that plan its fix.
	trailerReport = "Ralph-Report"
	// leastPulls is how many pull requests are searched however old they are.
	leastPulls = 1000
	// maxReports is how many reports one start tries, while they yield no work.
	maxReports = 5
)

// discover yields a run for each report that is still to do, newest first.
func (rn *runner) discover(ctx context.Context, past []*Record) (iter.Seq[*Record], error) {
	shown, found, err := rn.candidates(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		rn.say("There is no folder %s. Put reports there, or name another with --reports", shown)
		return noRuns, nil
	} else if err != nil || len(found) == 0 {
		return noRuns, err
	}
	processed, err := rn.processed(ctx, past, found[len(found)-1].date)
	ignored := func(target string) bool { return !rn.opts.OwnReports && rn.opts.Checkout.Ignores(ctx, target) }
	return func(yield func(*Record) bool) {
		for _, file := range found {
			name := path.Join(shown, file.name)
			report, err := readReport(rn.opts.Reports, file.name, processed, ignored)
			run := find(past, func(r *Record) bool { return r.ReportID == report.id })
			switch {
			case err != nil:
				rn.opts.Journal.Warn("Skipping %s: %s", name, err)
			case processed[report.id]:
			case run != nil && run.Rejected:
				rn.opts.Journal.Warn("Skipping %s: %s", name, run.FailureReason)
			default:
				if run == nil || rn.opts.DryRun {
					run = newRecord(name, report.id)
					run.report = report.text
				}
				if processed[report.id] = true; !yield(run) {
					return
				}
			}
		}
	}, err
}

func noRuns(func(*Record) bool) {}

// candidates lists the reports, and names their folder as the user would.
func (rn *runner) candidates(ctx context.Context) (shown string, found []candidate, err error) {
	var dates map[string]time.Time
	if shown, _ = filepath.Rel(rn.opts.Checkout.Root, rn.opts.Reports); !filepath.IsLocal(shown) {
		shown = rn.opts.Reports
	} else if dates, err = rn.opts.Checkout.CommitDates(ctx, shown); err != nil {
		return "", nil, err
	}
	committed := func(name string) time.Time { return dates[path.Join(shown, name)] }
	found, err = findReports(rn.opts.Reports, rn.opts.Config.Autopilot.ReportPatterns, committed)
	return shown, found, err
}

// processed gathers the ids of the reports that have been dealt with. A fresh
// clone has no records, so the base's history and the forge are asked too.
func (rn *runner) processed(ctx context.Context, past []*Record, oldest time.Time) (map[string]bool, error) {
	ids := map[string]bool{}
	for _, run := range past {
		ids[run.ReportID] = ids[run.ReportID] || run.processed()
	}
	merged, err := rn.opts.Checkout.Trailers(ctx, rn.base, trailerReport)
	for _, id := range merged {
		ids[id] = true
	}
	if err != nil || rn.opts.Forge == nil {
		return ids, err
	}
	for pull, err := range rn.opts.Forge.Pulls(ctx) {
		if err != nil {
			return nil, err
		}
		if rn.pulled = append(rn.pulled, pull.Branch); len(rn.pulled) > leastPulls && pull.Created.Before(oldest) {
			break
		}
		ids[pull.Report()] = true
	}
	return ids, nil
}

// find returns the first record that fits, or nil.
func find(records []*Record, fits func(*Record) bool) *Record {
	if i := slices.IndexFunc(records, fits); i >= 0 {
		return records[i]
	}
	return nil
}
