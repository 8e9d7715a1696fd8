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

	"ralph/internal/journal"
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
func (p *Pilot) discover(ctx context.Context, past []*Record) (iter.Seq[*Record], error) {
	shown, found, err := p.candidates(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		p.say("There is no folder %s. Put reports there, or name another with --reports", shown)
		return noRuns, nil
	} else if err != nil || len(found) == 0 {
		return noRuns, err
	}
	processed, err := p.processed(ctx, past, found[len(found)-1].date)
	ignored := func(target string) bool { return !p.OwnReports && p.Checkout.Ignores(ctx, target) }
	return func(yield func(*Record) bool) {
		for _, file := range found {
			name := path.Join(shown, file.name)
			report, err := readReport(p.Reports, file.name, processed, ignored)
			run := find(past, func(r *Record) bool { return r.ReportID == report.id })
			switch {
			case err != nil:
				p.emit(journal.Warning, "Skipping %s: %s", name, err)
			case processed[report.id]:
			case run != nil && run.Rejected:
				p.emit(journal.Warning, "Skipping %s: %s", name, run.FailureReason)
			default:
				if run == nil || p.DryRun {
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
func (p *Pilot) candidates(ctx context.Context) (shown string, found []candidate, err error) {
	var dates map[string]time.Time
	if shown, _ = filepath.Rel(p.Checkout.Root, p.Reports); !filepath.IsLocal(shown) {
		shown = p.Reports
	} else if dates, err = p.Checkout.CommitDates(ctx, shown); err != nil {
		return "", nil, err
	}
	found, err = findReports(p.Reports, p.Config.Autopilot.ReportPatterns, func(name string) time.Time { return dates[path.Join(shown, name)] })
	return shown, found, err
}

// processed gathers the ids of the reports that have been dealt with. A fresh
// clone has no records, so the base's history and the forge are asked too.
func (p *Pilot) processed(ctx context.Context, past []*Record, oldest time.Time) (map[string]bool, error) {
	ids := map[string]bool{}
	for _, run := range past {
		ids[run.ReportID] = ids[run.ReportID] || run.processed()
	}
	merged, err := p.Checkout.Trailers(ctx, p.base, trailerReport)
	for _, id := range merged {
		ids[id] = true
	}
	if err != nil || p.Forge == nil {
		return ids, err
	}
	for pull, err := range p.Forge.Pulls(ctx) {
		if err != nil {
			return nil, err
		}
		if p.pulled = append(p.pulled, pull.Branch); len(p.pulled) > leastPulls && pull.Created.Before(oldest) {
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
