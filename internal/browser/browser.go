// Package browser drives agent-browser and Chromium inside a sandbox.
package browser

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"ralph/internal/bounded"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/sandbox/guest"
)

// Programs are what a sandbox must be able to run for a browser.
var Programs = []string{"agent-browser", "node", "chromium", "chromium-browser", "google-chrome"}

const (
	// A settings file of ralph's keeps the project's own from choosing the browser.
	settings = guest.Temp + "/agent-browser.json"
	// findChromium points agent-browser at the browser on PATH. One that it downloaded itself is in the user's home, which is hidden.
	findChromium = `found=$(command -v chromium || command -v chromium-browser || command -v google-chrome) && ` +
		`export AGENT_BROWSER_EXECUTABLE_PATH="$found"` + "\n"
	// Without a proxy, Chromium's background requests fail at once and are not reported as refusals.
	noProxy = "unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy\n"

	batchTimeout  = 5 * time.Minute
	maxReply      = 4 << 20
	maxScreenshot = 16 << 20
)

// Session is one browser, in a container whose services are running.
type Session struct {
	Container *worktree.Container
	// Online lets pages load what the safety level allows from other hosts.
	Online bool

	// errors counts the page errors that have been reported. looks counts the screenshots.
	errors, looks int
}

// Page is what the browser shows.
type Page struct {
	URL string
	// Outline is the page's accessibility tree.
	Outline string
	// Faults are the HTTP error and the uncaught exceptions since the last look.
	Faults []string
	// Screenshot is the file, in the container, with a picture of it.
	Screenshot string
}

type answer struct {
	Command []string `json:"command"`
	Error   string   `json:"error"`
	Result  struct {
		URL      string `json:"url"`
		Snapshot string `json:"snapshot"`
		Errors   []struct {
			Text string `json:"text"`
		} `json:"errors"`
		Value json.RawMessage `json:"result"`
	} `json:"result"`
}

// Do runs commands until one fails, and says which and why.
func (s *Session) Do(ctx context.Context, commands [][]string) (failure string, err error) {
	answers, err := s.batch(ctx, commands)
	for _, a := range answers {
		if a.Error != "" {
			return fmt.Sprintf("`%s` failed: %s", strings.Join(a.Command, " "), a.Error), nil
		}
	}
	return "", err
}

// Look describes the page once it has finished loading.
func (s *Session) Look(ctx context.Context) (page Page, err error) {
	s.looks++
	page.Screenshot = fmt.Sprintf("%s/screenshot-%d.png", guest.Temp, s.looks)
	// A page that never finishes loading is described anyway.
	if _, err := s.batch(ctx, [][]string{{"wait", "--load", "networkidle"}}); err != nil {
		return page, err
	}
	answers, err := s.batch(ctx, [][]string{
		{"get", "url"}, {"errors"}, {"eval", `performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0`},
		{"snapshot"}, {"screenshot", page.Screenshot},
	})
	for _, a := range answers {
		page.URL, page.Outline = cmp.Or(page.URL, a.Result.URL), cmp.Or(page.Outline, a.Result.Snapshot)
		var status int
		if json.Unmarshal(a.Result.Value, &status) == nil && status >= 400 {
			page.Faults = append(page.Faults, fmt.Sprintf("the page came with HTTP status %d", status))
		}
		for ; s.errors < len(a.Result.Errors); s.errors++ {
			page.Faults = append(page.Faults, "the page threw "+a.Result.Errors[s.errors].Text)
		}
		if a.Error != "" {
			page.Faults = append(page.Faults, "the page could not be read: "+a.Error)
		}
	}
	return page, err
}

// Screenshot returns a page's picture, or nil if there is none. It ends the browser and the services.
func (s *Session) Screenshot(ctx context.Context, page Page) ([]byte, error) {
	png, err := s.Container.ReadFile(ctx, page.Screenshot, maxScreenshot)
	if _, tooLarge := errors.AsType[*repo.RejectedError](err); tooLarge || !strings.HasPrefix(png, "\x89PNG") {
		return nil, nil
	}
	return []byte(png), err
}

// batch sends commands as JSON, so that no text in them meets a shell.
func (s *Session) batch(ctx context.Context, commands [][]string) (answers []answer, err error) {
	input, err := json.Marshal(commands)
	if err != nil {
		return nil, err
	}
	script := findChromium + "exec agent-browser --config " + settings + " batch --json --bail"
	if !s.Online {
		script = noProxy + script
	}
	stdout := bounded.Head{Limit: maxReply}
	var stderr bounded.Excerpt
	result, err := s.Container.Run(ctx, worktree.Job{
		Step: policy.StepGate, Args: worktree.Shell(script), Env: []string{"AGENT_BROWSER_DEFAULT_TIMEOUT=15000"},
		Files: []guest.File{{Path: settings, Data: []byte("{}")}}, Timeout: batchTimeout,
		Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil {
		return nil, err
	}
	failed := func(a answer) bool { return a.Error != "" }
	if json.Unmarshal(stdout.Bytes(), &answers) != nil || len(answers) < len(commands) && !slices.ContainsFunc(answers, failed) {
		return nil, guest.UnfitError(fmt.Sprintf("agent-browser %s, with no answer. The sandbox needs it and Chromium on PATH. It printed: "+
			"%s %.2000s", result.Failure(), &stderr, stdout.Bytes()))
	}
	return answers, nil
}

// Check makes sure that a container has the programs, so that a run does not find out at its end.
func Check(ctx context.Context, box *worktree.Container) error {
	script := findChromium + `command -v agent-browser && test -n "$AGENT_BROWSER_EXECUTABLE_PATH"`
	result, _, err := box.RunScript(ctx, script, worktree.Job{Step: policy.StepGate, Timeout: time.Minute}, io.Discard)
	if err == nil && !result.OK() {
		return guest.UnfitError("ui.agent_browser.enabled needs agent-browser and chromium on the sandbox's PATH: install both, or turn it off")
	}
	return err
}
