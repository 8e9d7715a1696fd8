package app

import (
	"context"
	"path/filepath"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/notify"
)

// newNotifier speaks of some work in the checkout.
func (p *Project) newNotifier(cfg *config.Config, work string, view View) *notify.Notifier {
	return &notify.Notifier{
		Webhook: cfg.Notify.Webhook, Subject: filepath.Base(p.Checkout.Root) + ", " + work, Redact: RedactKeys(),
		Warn: func(text string) { view.Show(journal.Event{Time: time.Now(), Kind: journal.Warning, Message: text}) },
	}
}

// notifyFailure sends word of an error that no summary reports, unless the user has caused it.
func notifyFailure(ctx context.Context, n *notify.Notifier, err error) {
	if err != nil && ctx.Err() == nil {
		n.Failed(err)
		n.Close()
	}
}
