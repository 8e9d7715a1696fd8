package gateway

import (
	"bytes"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheck(t *testing.T) {
	claude := Needs{Provider: Anthropic, Subscription: true}
	key := "ANTHROPIC_API_KEY=" + realKey
	for name, tc := range map[string]struct {
		env   []string
		needs Needs
		hosts []string
		err   string
	}{
		"key":                  {env: []string{key}, needs: claude, hosts: []string{"api.anthropic.com"}},
		"base URL":             {env: []string{key, "ANTHROPIC_BASE_URL=https://llm.test:8443/a"}, needs: claude, hosts: []string{"llm.test:8443"}},
		"subscription":         {env: []string{"CLAUDE_CODE_OAUTH_TOKEN=" + realKey}, needs: claude, hosts: []string{"api.anthropic.com"}},
		"subscription misused": {env: []string{"CLAUDE_CODE_OAUTH_TOKEN=" + realKey}, needs: Needs{Provider: Anthropic}, err: "set ANTHROPIC_API_KEY"},
		"no key":               {env: []string{"OPENAI_API_KEY=" + realKey}, needs: claude, err: "set ANTHROPIC_API_KEY"},
		"none needed":          {env: []string{"CLAUDE_CODE_OAUTH_TOKEN=" + realKey}},
		"all configured":       {env: []string{key, "OPENAI_API_KEY=" + realKey}, hosts: []string{"api.anthropic.com", "api.openai.com"}},
		"Foundry":              {env: []string{key, "CLAUDE_CODE_USE_FOUNDRY=1"}, needs: claude, err: "CLAUDE_CODE_USE_FOUNDRY is set"},
		"Vertex off":           {env: []string{key, "CLAUDE_CODE_USE_VERTEX=0"}, needs: claude, hosts: []string{"api.anthropic.com"}},
		"no scheme":            {env: []string{key, "ANTHROPIC_BASE_URL=llm.test"}, needs: claude, err: "ANTHROPIC_BASE_URL is not"},
		"password in URL":      {env: []string{key, "ANTHROPIC_BASE_URL=https://me:" + realKey + "@llm.test"}, needs: claude, err: "password"},
		"two lines":            {env: []string{key + "\nmore"}, needs: claude, err: "line break"},
		"unknown provider":     {needs: Needs{Provider: "acme"}, err: `unknown model provider "acme"`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := newGateway(t, Options{Getenv: environment(tc.env...)}).Check(tc.needs)
			if tc.err != "" {
				require.ErrorContains(t, err, tc.err)
				assert.NotContains(t, err.Error(), realKey)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tc.hosts, got)
		})
	}
}

func TestNewRefusesImpossibleAmounts(t *testing.T) {
	_, err := New(Options{BudgetUSD: math.NaN()})
	require.ErrorContains(t, err, "budget")
	_, err = New(Options{Prices: map[string]Price{"m": {Output: -1}}})
	require.ErrorContains(t, err, `model "m"`)
}

func TestEnvHoldsOnlyPlaceholders(t *testing.T) {
	g := newGateway(t, Options{Getenv: environment("CLAUDE_CODE_OAUTH_TOKEN="+realKey, "OPENAI_API_KEY="+realKey)})
	env := func(needs *Needs) string { return strings.Join(g.Open(Access{Model: needs}).Env(), "\n") }

	claude := env(&Needs{Provider: Anthropic, Subscription: true})
	assert.Contains(t, claude, "CLAUDE_CODE_OAUTH_TOKEN="+Placeholder)
	assert.NotContains(t, claude, "OPENAI")
	command := env(&Needs{})
	assert.Contains(t, command, "OPENAI_BASE_URL=http://"+address+"/openai/v1\nOPENAI_API_KEY="+Placeholder)
	assert.NotContains(t, command, "CLAUDE")
	assert.NotContains(t, claude+command, realKey)
	assert.Contains(t, env(nil), "https_proxy=http://"+address)
	assert.NotContains(t, env(nil), Placeholder)
}

func TestLastActivityFollowsTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newGateway(t, Options{}).Open(Access{})
		inside, outside := net.Pipe()
		s.Serve(outside)
		time.Sleep(time.Minute)
		assert.Equal(t, time.Minute, time.Since(s.LastActivity()))

		_, err := io.WriteString(inside, "POST")
		require.NoError(t, err)
		time.Sleep(time.Second)
		assert.Equal(t, time.Second, time.Since(s.LastActivity()))
		s.Close()
	})
}

// The bubble also fails the test if a goroutine outlives the session.
func TestConnectionsAreLimitedAndCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newGateway(t, Options{}).Open(Access{})
		connect := func() net.Conn {
			inside, outside := net.Pipe()
			s.Serve(outside)
			return inside
		}
		isOpen := func(conn net.Conn) bool {
			_, err := io.WriteString(conn, "G")
			return err == nil
		}
		var last net.Conn
		for range maxConnections {
			last = connect()
		}
		assert.True(t, isOpen(last))
		assert.False(t, isOpen(connect()))
		s.Close()
		assert.False(t, isOpen(last))
		assert.False(t, isOpen(connect()))
	})
}

func TestRedactorFindsSecretsAcrossWrites(t *testing.T) {
	g := newGateway(t, Options{
		Getenv:  environment("ANTHROPIC_API_KEY="+realKey, "OPENAI_API_KEY=none"),
		Secrets: []string{realKey + "-longer", "token-token"},
	})
	text := "a " + realKey + realKey + "-longer none sk-sk-real token-token sk-real-01"
	want := "a [redacted][redacted] none sk-sk-real [redacted] sk-real-01"
	assert.Equal(t, want, g.Redact(text))
	for size := 1; size <= len(text); size++ {
		var out bytes.Buffer
		w := g.Redactor(&out)
		for piece := range slices.Chunk([]byte(text), size) {
			_, err := w.Write(piece)
			require.NoError(t, err)
		}
		require.NoError(t, w.Close())
		assert.Equal(t, want, out.String(), "writes of %d bytes", size)
	}
}

func TestRedactorHoldsLittleBack(t *testing.T) {
	const secret = "abababab"
	var out bytes.Buffer
	w := newGateway(t, Options{Secrets: []string{secret}}).Redactor(&out)
	_, _ = io.WriteString(w, "a line\n")
	assert.Equal(t, "a line\n", out.String())

	_, _ = io.WriteString(w, strings.Repeat("ab", 1000))
	assert.Equal(t, 250, strings.Count(out.String(), redacted), "a secret that overlaps itself")
}
