// Package notify tells a webhook when a run ends, stalls or needs a person.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"ralph/internal/english"
	"ralph/internal/forge"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

const (
	// sendTimeout bounds each request, and the wait for all that are left when a run ends.
	sendTimeout = 10 * time.Second
	// longWait is the shortest wait for a limit that counts as a stall.
	longWait = 10 * time.Minute
	// maxParked is how many failed or blocked tasks get a notice of their own. The last notice counts them all.
	maxParked = 10
)

// Notifier sends notices in order, and never makes its caller wait for one
// before Close. With no Webhook it does nothing. It is safe for concurrent use.
type Notifier struct {
	// Webhook is a secret, and appears in no message.
	Webhook string
	// Subject starts each notice.
	Subject string
	// Redact cleans a notice's text, and Warn is told of one that was not delivered.
	Redact func(string) string
	Warn   func(string)

	mu sync.Mutex
	// last is closed once the newest notice has been dealt with.
	last      chan struct{}
	parked    int
	waitUntil time.Time
}

// Watch sends a notice for an event that deserves one.
func (n *Notifier) Watch(e journal.Event) {
	if n.needsNotice(e) {
		n.send(e.Kind, n.describe(e))
	}
}

// Failed reports an error that no run's summary has.
func (n *Notifier) Failed(err error) {
	n.send(journal.RunFinished, "Stopped by an error: "+n.sanitize(err.Error()))
}

func (n *Notifier) needsNotice(e journal.Event) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch e.Kind {
	case journal.TaskFailed, journal.TaskBlocked:
		n.parked++
		return n.parked <= maxParked
	case journal.Waiting:
		// A wait is announced again each minute.
		fresh := !e.Until.Equal(n.waitUntil)
		n.waitUntil = e.Until
		return fresh && e.Until.Sub(e.Time) >= longWait
	case journal.BreakerChanged:
		return e.Message != "" && e.Breaker.State != journal.BreakerClosed
	}
	return e.Kind == journal.RunFinished
}

func (n *Notifier) describe(e journal.Event) string {
	if s := e.Summary; s != nil {
		text := fmt.Sprintf("The run has ended: %s. %d of %s done, %d failed or blocked, in %s for $%.2f. %s",
			s.State, s.Done, english.Count(s.Total, "task"), len(s.Left), ui.Duration(s.Seconds), s.Usage.CostUSD, n.sanitize(s.Reason))
		return strings.TrimSpace(text)
	}
	return n.sanitize(ui.Describe(e))
}

// sanitize shortens text, and disables any mentions and links in it.
func (n *Notifier) sanitize(text string) string { return forge.Plain(n.Redact(ui.Plain(text)), 600) }

func (n *Notifier) send(kind journal.Kind, text string) {
	if n.Webhook == "" {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	before, done := n.last, make(chan struct{})
	n.last = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		if err := n.post(kind, n.sanitize(n.Subject)+": "+text); err != nil {
			n.Warn("A notice did not reach notify.webhook: " + err.Error())
		}
	}()
}

// Close waits a short while for the notices that are still on their way.
func (n *Notifier) Close() {
	n.mu.Lock()
	last := n.last
	n.mu.Unlock()
	if last == nil {
		return
	}
	select {
	case <-last:
	case <-time.After(sendTimeout):
		n.Warn("A notice did not reach notify.webhook: it does not answer")
	}
}

// payload is one body for three services, each of which passes over the others' fields.
type payload struct {
	Event journal.Kind `json:"event"`
	// Text is for Slack.
	Text string `json:"text"`
	// Content and Mentions are for Discord. ntfy is told by headers to show Content.
	Content  string `json:"content"`
	Mentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
}

var forSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (n *Notifier) post(kind journal.Kind, text string) error {
	body, err := json.Marshal(payload{Event: kind, Text: forSlack.Replace(text), Content: text})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.Webhook, bytes.NewReader(body))
	if err != nil {
		return errors.New("it is not an address")
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"ralph"},
		"X-Template": {"yes"}, "X-Title": {"ralph"}, "X-Message": {"{{.content}}"},
	}
	// A redirect would turn the POST into a GET, which succeeds and delivers nothing.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return withAddress.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
