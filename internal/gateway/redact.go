package gateway

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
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
	secrets := slices.Clone(extra)
	for _, p := range providers {
		for _, c := range p.credentials {
			secrets = append(secrets, strings.TrimSpace(getenv(c.variable)))
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < minSecretLength })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

// Redact returns text with every real credential replaced.
func (g *Gateway) Redact(text string) string {
	for _, secret := range g.secrets {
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
	for _, secret := range g.secrets {
		r.secrets = append(r.secrets, []byte(secret))
	}
	return r
}

type redactor struct {
	to      io.Writer
	secrets [][]byte
	held    []byte
}

func (r *redactor) Write(p []byte) (int, error) {
	text := p
	if len(r.held) > 0 {
		text = slices.Concat(r.held, p)
	}
	ready := r.safeLength(text)
	r.held = append(r.held[:0], text[ready:]...)
	if err := r.emit(text[:ready]); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (r *redactor) Close() error {
	held := r.held
	r.held = nil
	return r.emit(held)
}

// safeLength returns the length of the longest start of text whose end cannot
// fall inside a secret, whatever is written next.
func (r *redactor) safeLength(text []byte) int {
	cut := len(text)
	for cut > 0 {
		start := r.straddler(text, cut)
		if start == cut {
			break
		}
		cut = start
	}
	return cut
}

// straddler returns where a secret starts that does or may extend over cut, or
// cut if there is none.
func (r *redactor) straddler(text []byte, cut int) int {
	for _, secret := range r.secrets {
		for start := max(0, cut-len(secret)+1); start < cut; start++ {
			if bytes.HasPrefix(secret, text[start:min(len(text), start+len(secret))]) {
				return start
			}
		}
	}
	return cut
}

func (r *redactor) emit(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	for _, secret := range r.secrets {
		if bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, []byte(redacted))
		}
	}
	_, err := r.to.Write(text)
	return err
}
