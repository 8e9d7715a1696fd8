package cli

import (
	"context"
	"os"

	"ralph/internal/app"
	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/internal/ui/live"
)

// terminal shows a command's events. It keeps the live view of a run below them, where the output is a terminal.
type terminal struct {
	console ui.Console
	// leave, if set, lets the user close the live view with a key.
	leave func()
	live  *live.View
}

func newTerminal(asJSON bool) *terminal {
	return &terminal{console: ui.Console{Out: os.Stdout, Err: os.Stderr, JSON: asJSON}}
}

func (t *terminal) Show(e journal.Event) {
	if e.Kind == journal.RunFinished && t.live != nil {
		t.live.Close()
	}
	t.console.Show(e)
}

func (t *terminal) Attach(ctx context.Context, dir string) (detach func()) {
	if t.console.JSON || dir == "" || !live.Wanted() {
		return func() {}
	}
	t.live = live.Open(ctx, live.Options{Dir: dir, Leave: t.leave, Request: func(e journal.Event) error { return request(dir, e) }})
	t.console.Redirect(t.live)
	return t.live.Close
}

// request appends the user's request to the run in dir.
func request(dir string, e journal.Event) error {
	e.Message = app.RedactKeys()(e.Message)
	return journal.Request(dir, e)
}
