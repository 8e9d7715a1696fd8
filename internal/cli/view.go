package cli

import (
	"context"

	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/internal/ui/live"
)

// withView returns a sink that prints events on console. On a terminal it keeps the live
// view of the run in dir below them, until the summary or a call of done. leave may be nil.
func withView(ctx context.Context, console *ui.Console, dir string, leave func()) (show func(journal.Event), done func()) {
	if console.JSON || dir == "" || !live.Wanted() {
		return console.Show, func() {}
	}
	redact := redactKeys()
	view := live.Open(ctx, live.Options{Dir: dir, Leave: leave, Request: func(e journal.Event) error {
		e.Message = redact(e.Message)
		return journal.Request(dir, e)
	}})
	console.Redirect(view)
	return func(e journal.Event) {
		if e.Kind == journal.RunFinished {
			view.Close()
		}
		console.Show(e)
	}, view.Close
}
