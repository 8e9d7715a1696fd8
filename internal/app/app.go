// Package app turns a checkout and its configuration into a ready run, and into everything else that ralph can do there.
// It is the only place where engines, agents and task sources meet. It reads no flag and prints nothing, so a server can
// use it as the command line does: OpenProject, then a method of Project, with a View for the events.
package app

import (
	"context"
	"os"
	"sync"

	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/journal"
)

// View shows the user what happens.
type View interface {
	Show(journal.Event)
	// Attach says that the events which follow are those of the run in dir, until detach is called. dir may be empty.
	Attach(ctx context.Context, dir string) (detach func())
}

// journalFor returns a journal that keeps nothing on disk, and shows its events with the environment's credentials taken out.
func journalFor(view View) *journal.Journal {
	j := journal.New()
	j.Redact, j.Sinks = RedactKeys(), append(j.Sinks, view.Show)
	return j
}

// RedactKeys returns a function that takes the environment's credentials out of a text.
func RedactKeys() func(string) string {
	keys, _ := gateway.New(gateway.Options{Secrets: config.Credentials(os.Getenv)}) // Only a price or a budget can be wrong.
	return keys.Redact
}

// background starts work, and returns a function that waits for its result.
func background[T any](work func() T) func() T {
	result := sync.OnceValue(work)
	go result()
	return result
}
