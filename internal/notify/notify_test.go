package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"ralph/internal/journal"
)

// deliver shows events to a notifier whose webhook answers with status.
func deliver(t *testing.T, status int, events ...journal.Event) (bodies, warnings []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies = append(bodies, string(body))
		assert.Equal(t, []string{"POST", "application/json", "yes", "{{.content}}"},
			[]string{r.Method, r.Header.Get("Content-Type"), r.Header.Get("X-Template"), r.Header.Get("X-Message")})
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	defer server.Close()
	if status == 0 {
		server.Close()
	}
	n := &Notifier{
		Webhook: server.URL + "/secret-topic", Subject: "shop",
		Redact: strings.NewReplacer("sk-key", "[key]").Replace, Warn: func(text string) { warnings = append(warnings, text) },
	}
	for _, e := range events {
		n.Watch(e)
	}
	n.Close()
	return bodies, warnings
}

var ended = journal.Event{Kind: journal.RunFinished, Summary: &journal.Summary{State: journal.Complete, Done: 2, Total: 2, Seconds: 61}}

func TestWhatDeservesANotice(t *testing.T) {
	now := time.Now()
	wait := func(length time.Duration) journal.Event {
		return journal.Event{Kind: journal.Waiting, Time: now, Until: now.Add(length)}
	}
	breaker := func(state journal.BreakerState) journal.Event {
		return journal.Event{Kind: journal.BreakerChanged, Message: "why", Breaker: &journal.Breaker{State: state}}
	}
	bodies, warnings := deliver(t, http.StatusNoContent,
		journal.Event{Kind: journal.TaskDone}, wait(time.Minute), wait(time.Hour), wait(time.Hour), journal.Event{Kind: journal.TaskBlocked},
		breaker(journal.BreakerHalfOpen), breaker(journal.BreakerClosed), journal.Event{Kind: journal.TaskFailed}, ended)
	var kinds []string
	for _, body := range bodies {
		kinds = append(kinds, gjson.Get(body, "event").Str)
	}
	require.Equal(t, []string{"waiting", "task_blocked", "breaker_changed", "task_failed", "run_finished"}, kinds)
	assert.Empty(t, warnings)
	const text = `"shop: The run has ended: complete. 2 of 2 tasks done, 0 failed or blocked, in 1m1s for $0.00."`
	assert.JSONEq(t, `{"event": "run_finished", "text": `+text+`, "content": `+text+`, "allowed_mentions": {"parse": []}}`, bodies[4])
}

func TestAnAgentsWordsStayText(t *testing.T) {
	reason := "<!channel> @everyone [log in](https://example.test) sk-key \x1b[31m" + strings.Repeat("long ", 1000)
	bodies, _ := deliver(t, http.StatusOK, journal.Event{Kind: journal.TaskBlocked, Task: "a", Message: reason})
	assert.Contains(t, gjson.Get(bodies[0], "text").Str, "Task a is blocked: &lt;!channel&gt; ＠everyone [log in](https[:]//example.test) [key] long")
	assert.Less(t, len(gjson.Get(bodies[0], "content").Str), 2000, "Discord's limit")
}

func TestAFailureIsAWarningWithoutTheAddress(t *testing.T) {
	for status, want := range map[int]string{0: "refused", http.StatusNotFound: "404", http.StatusFound: "302"} {
		_, warnings := deliver(t, status, ended)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], want)
		assert.NotContains(t, warnings[0], "secret-topic")
	}
}
