package cli

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/notify"
	"ralph/internal/ui"
)

// newNotifier speaks of some work in the checkout at root.
func newNotifier(cfg *config.Config, root, work string, console *ui.Console) *notify.Notifier {
	return &notify.Notifier{
		Webhook: cfg.Notify.Webhook, Subject: filepath.Base(root) + ", " + work, Redact: redactKeys(),
		Warn: func(text string) { console.Show(journal.Event{Time: time.Now(), Kind: journal.Warning, Message: text}) },
	}
}

// notifyFailure sends word of a command's error, unless a summary has reported it or the user has caused it.
func notifyFailure(ctx context.Context, n *notify.Notifier, err error) {
	if _, shown := errors.AsType[exitCode](err); err != nil && !shown && ctx.Err() == nil {
		n.Failed(err)
		n.Close()
	}
}
