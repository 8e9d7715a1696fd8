package gateway

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
)

const (
	redacted = "[redacted]"
	// Shorter values are stand-ins such as "none" for a local server, and
	// replacing them would garble ordinary text.
	minSecretLength = 8
)

// collectSecrets returns every credential in the environment, used or not,
// longest first so that one that contains another is replaced whole.
func collectSecrets(getenv func(string) string, extra []string) []string {
	secrets := slices.Concat(extra, headerSecrets(getenv))
	for _, p := range providers {
		for _, c := range p.credentials {
			secrets = append(secrets, strings.TrimSpace(getenv(c.variable)))
		}
	}
	return longestFirst(secrets)
}

// longestFirst returns the secrets that are long enough to redact, in the order in which to replace them.
func longestFirst(secrets []string) []string {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return len(s) < minSecretLength })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

// learnedSecrets are the credentials that a Gateway gets while it runs, such as a cloud's tokens, oldest first.
type learnedSecrets struct {
	mu     sync.Mutex
	values []string
}

// maxLearned bounds their number. Tokens last an hour or so, and those that are dropped have long expired.
const maxLearned = 32

// conceal has more credentials redacted, by Redact and by each Redactor that is made from now on.
func (g *Gateway) conceal(secrets ...string) {
	l := &g.learned
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) >= minSecretLength && !slices.Contains(l.values, secret) {
			l.values = append(l.values[max(0, len(l.values)+1-maxLearned):], secret)
		}
	}
}

func (g *Gateway) allSecrets() []string {
	g.learned.mu.Lock()
	defer g.learned.mu.Unlock()
	return slices.Concat(g.learned.values, g.secrets)
}

// Redact returns text with every real credential replaced.
func (g *Gateway) Redact(text string) string {
	for _, secret := range g.allSecrets() {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	return text
}

// Redactor returns a writer that passes text on to w without credentials, even
// those split across writes. It holds back only an ending that could be the
// start of one; Close writes that out, and does not close w. The writer is not
// safe for concurrent use.
func (g *Gateway) Redactor(w io.Writer) io.WriteCloser {
	r := &redactor{to: w}
	for _, secret := range g.allSecrets() {
		r.filters = append(r.filters, filter{secret: []byte(secret)})
	}
	return r
}

type redactor struct {
	to      io.Writer
	filters []filter
}

// Write works like a chain of filters, one for each secret, so that the result
// is that of Redact however the text is divided.
func (r *redactor) Write(p []byte) (int, error) {
	if err := r.pass(p, false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (r *redactor) Close() error { return r.pass(nil, true) }

func (r *redactor) pass(text []byte, last bool) error {
	for i := range r.filters {
		text = r.filters[i].apply(text, last)
	}
	if len(text) == 0 {
		return nil
	}
	_, err := r.to.Write(text)
	return err
}

// filter replaces one secret.
type filter struct{ secret, held []byte }

func (f *filter) apply(text []byte, last bool) []byte {
	if len(f.held) > 0 {
		text = slices.Concat(f.held, text)
	}
	if bytes.Contains(text, f.secret) {
		text = bytes.ReplaceAll(text, f.secret, []byte(redacted))
	}
	ready := len(text)
	if !last {
		ready = max(0, len(text)-len(f.secret)+1)
		for !bytes.HasPrefix(f.secret, text[ready:]) {
			ready++
		}
	}
	f.held = append(f.held[:0], text[ready:]...)
	return text[:ready]
}
