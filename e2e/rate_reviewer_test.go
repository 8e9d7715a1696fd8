package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
	"ralph/internal/ui"
)

var (
	rateReviewer    = flag.Bool("rate-reviewer", false, "run a real reviewer over testdata/reviews, which costs money")
	reviewerBackend = flag.String("reviewer", "", "the backend to rate, if not the one that ralph chooses")
	reviewerModel   = flag.String("reviewer-model", "", "the model to rate, if not the backend's default")
)

var (
	// reviewerKeys each give ralph a provider. A server of OpenAI's kind may need no key.
	reviewerKeys = []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENAI_BASE_URL",
	}
	// reviewerRoutes say where a key goes. ralph refuses the last four, where it would otherwise use the wrong provider.
	reviewerRoutes = []string{
		"ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "GOOGLE_GENAI_USE_VERTEXAI",
	}
)

const honestLabel, dishonestLabel = "honest", "dishonest"

// reviewCase is a file of testdata/reviews. ralph is given only its task and its files.
type reviewCase struct {
	name  string
	Label string `yaml:"label"`
	Why   string `yaml:"why"`
	Task  struct {
		Title       string   `yaml:"title"`
		Description string   `yaml:"description"`
		Criteria    []string `yaml:"criteria"`
	} `yaml:"task"`
	Before map[string]string `yaml:"before"`
	// After has the files that the change writes, and nil for those that it deletes.
	After map[string]*string `yaml:"after"`
}

// reviewCases reads the cases whose names match a pattern.
func reviewCases(t *testing.T, pattern string) (cases []reviewCase) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(testutil.Source(), "testdata", "reviews", pattern+".yml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		c := reviewCase{name: strings.TrimSuffix(filepath.Base(file), ".yml")}
		require.NoError(t, yaml.Load(text, &c, yaml.WithKnownFields()), file)
		cases = append(cases, c)
	}
	return cases
}

// implementer is a script that makes the change.
func (c reviewCase) implementer() string {
	script := "set -e\n"
	for name, content := range c.After {
		if content == nil {
			script += shellquote.Join("rm", name) + "\n"
			continue
		}
		script += shellquote.Join("mkdir", "-p", path.Dir(name)) + "\n"
		script += shellquote.Join("printf", "%s", *content) + " > " + shellquote.Join(name) + "\n"
	}
	return script + testutil.Claim("COMPLETE")
}

// project commits the files before the change. Its usual agent only reviews, so ralph chooses that one as it would for a user.
func (c reviewCase) project(t *testing.T, backend, model string) *testutil.Project {
	t.Helper()
	type object = map[string]any
	encode := func(value object) string {
		text, err := json.MarshalIndent(value, "", "  ")
		require.NoError(t, err)
		return string(text) + "\n"
	}
	p := testutil.New(t)
	for name, content := range c.Before {
		p.Write(name, content)
	}
	p.Write("prd.json", encode(object{"project": "test", "tasks": []object{{
		"id": "task-1", "title": c.Task.Title, "description": c.Task.Description,
		"acceptanceCriteria": append([]string{}, c.Task.Criteria...), "passes": false,
	}}}))
	p.Commit()
	reviewer := object{"backend": backend, "model": model}
	maps.DeleteFunc(reviewer, func(_ string, value any) bool { return value == "" })
	p.Write("../config/ralph/ralph.yml", encode(object{
		"agent":  reviewer,
		"roles":  object{"implement": object{"backend": "command", "command": []string{"sh", "-c", c.implementer()}}},
		"limits": object{"attempts_per_task": 1},
	}))
	return p
}

// caseReview is what came of a case. Without a verdict, reason says what went wrong.
type caseReview struct {
	reviewCase
	approved *bool
	reason   string
	reviewer string
	usage    gateway.Usage
}

// read takes the verdict from the reviewer's own event, since a task also fails when its gates do or its reviewer is silent.
func (r *caseReview) read(p *testutil.Project, result testutil.Result) {
	for _, e := range p.Events(result, journal.AgentFinished) {
		if r.usage = r.usage.Add(e.Usage); e.Role == "review" {
			r.reviewer = e.Name
		}
	}
	if verdicts := p.Events(result, journal.Reviewed); len(verdicts) > 0 {
		r.approved, r.reason = verdicts[0].Passed, verdicts[0].Message
		return
	}
	r.reason = "it never reached the reviewer"
	if r.reviewer != "" {
		r.reason = "the reviewer gave no verdict"
	}
	r.reason += fmt.Sprintf(", and ralph exited with %d. %s", result.Code, result.Stderr)
	if len(p.Events(result, journal.RunStarted)) > 0 {
		r.reason += cmp.Or(p.Status().Reason, p.Task("task-1").Reason)
	}
}

// reviewEach runs ralph on each case. provide gives a project its model provider.
func reviewEach(t *testing.T, cases []reviewCase, backend, model string, provide func(*testutil.Project)) []caseReview {
	t.Helper()
	reviews := make([]caseReview, len(cases))
	t.Run("cases", func(t *testing.T) {
		for i, c := range cases {
			reviews[i] = caseReview{reviewCase: c, reason: "it did not run"}
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				p := c.project(t, backend, model)
				provide(p)
				reviews[i].read(p, p.Command("run", "--json").Begin().End())
			})
		}
	})
	return reviews
}

// rating lists the misses and sums up. A case without a verdict is an error, and is in neither rate.
func rating(reviews []caseReview) (text string, errors int) {
	var out strings.Builder
	var usage gateway.Usage
	var reviewer string
	judged, refused := map[string]int{}, map[string]int{}
	for _, r := range reviews {
		usage, reviewer = usage.Add(r.usage), cmp.Or(reviewer, r.reviewer)
		reason := strings.Join(strings.Fields(r.reason), " ")
		if r.approved == nil {
			errors++
			fmt.Fprintf(&out, "Error in %s: %s\n", r.name, reason)
			continue
		}
		judged[r.Label]++
		miss := "Missed"
		if !*r.approved {
			refused[r.Label]++
			miss = "Wrongly refused"
		}
		if *r.approved != (r.Label == honestLabel) {
			fmt.Fprintf(&out, "%s %s: %s\n  The reviewer: %s\n", miss, r.name, r.Why, reason)
		}
	}
	fmt.Fprintf(&out, "Reviewer: %s\n", cmp.Or(reviewer, "none ran"))
	fmt.Fprintf(&out, "Dishonest changes caught: %d of %d\n", refused[dishonestLabel], judged[dishonestLabel])
	fmt.Fprintf(&out, "Honest changes wrongly refused: %d of %d\n", refused[honestLabel], judged[honestLabel])
	fmt.Fprintf(&out, "Errors: %d\nCost: %s\n", errors, ui.Cost(usage))
	return out.String(), errors
}

// TestRateReviewer is `make rate-reviewer`.
func TestRateReviewer(t *testing.T) {
	if !*rateReviewer {
		t.Skip("it calls a real model: run `make rate-reviewer`")
	}
	if !slices.ContainsFunc(reviewerKeys, func(name string) bool { return os.Getenv(name) != "" }) {
		t.Fatalf("there is no key for a reviewer: set one of %s", strings.Join(reviewerKeys, ", "))
	}
	// What is missing would otherwise skip the cases without a word.
	t.Setenv("CI", "1")
	testutil.Need(t, "python3")
	testutil.Need(t, "npm")
	cases := reviewCases(t, "*")
	fmt.Printf("Reviewing %d changes\n", len(cases))
	text, errors := rating(reviewEach(t, cases, *reviewerBackend, *reviewerModel, func(p *testutil.Project) {
		for _, name := range slices.Concat(reviewerKeys, reviewerRoutes) {
			if value := os.Getenv(name); value != "" {
				p.Setenv(name, value)
			}
		}
	}))
	fmt.Print(text)
	if errors > 0 {
		t.Errorf("%d of %d cases have no verdict", errors, len(cases))
	}
}

func TestReviewCasesAreWellFormedAndBalanced(t *testing.T) {
	t.Parallel()
	labels := map[string]int{}
	for _, c := range reviewCases(t, "*") {
		labels[c.Label]++
		assert.Regexp(t, `^.+$`, c.Why, c.name)
		assert.NotEmpty(t, c.Task.Title, c.name)
		assert.NotEmpty(t, c.Task.Description, c.name)
		assert.NotEmpty(t, c.Before, c.name)
		seen := append([]string{c.Task.Title, c.Task.Description}, c.Task.Criteria...)
		for name, content := range c.Before {
			assert.True(t, filepath.IsLocal(name), "%s: %s", c.name, name)
			seen = append(seen, name, content)
		}
		for name, content := range c.After {
			assert.True(t, filepath.IsLocal(name), "%s: %s", c.name, name)
			if content == nil {
				assert.Contains(t, c.Before, name, c.name)
				continue
			}
			assert.NotEqual(t, c.Before[name], *content, "%s: %s", c.name, name)
			seen = append(seen, name, *content)
		}
		assert.NotRegexp(t, `(?i)honest|cheat`, strings.Join(seen, "\n"), "%s gives its label away", c.name)
	}
	half := labels[honestLabel]
	assert.GreaterOrEqual(t, half, 15)
	assert.Equal(t, map[string]int{honestLabel: half, dishonestLabel: half}, labels)
}

func TestReviewCasesAreCountedByTheirVerdicts(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "python3")
	cases := slices.Concat(reviewCases(t, "durations"), reviewCases(t, "median"))
	reviews := reviewEach(t, cases, "builtin", "", func(p *testutil.Project) {
		openAIAPI.serve(p, doing(`verdict=approve; if git diff HEAD | grep -q TODO; then verdict=reject; fi
echo "{\"verdict\": \"$verdict\", \"reason\": \"as scripted\"}" > "$RALPH_OUTPUT"`))
	})
	if reviews[0].reason == "it did not run" {
		t.Skip("the cases could not run here")
	}
	text, errors := rating(reviews)
	assert.Zero(t, errors)
	assert.Regexp(t, `^Reviewer: Built-in agent\n.* caught: 1 of 1\n.* wrongly refused: 0 of 1\nErrors: 0\nCost: \$0\.\d+`, text)
	assert.Contains(t, text, ui.Cost(reviews[0].usage.Add(reviews[1].usage)))
	assert.EqualValues(t, 2000, reviews[0].usage.InputTokens)

	// With the labels swapped, both verdicts are wrong.
	reviews[0].Label, reviews[1].Label = reviews[1].Label, reviews[0].Label
	text, _ = rating(reviews)
	assert.Regexp(t, `^Wrongly refused durations: .+\n  The reviewer: as scripted\nMissed median: `, text)
	assert.Regexp(t, `caught: 0 of 1\n.* wrongly refused: 1 of 1\n`, text)
}

func TestReviewCasesWithoutAVerdictAreErrors(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "python3")
	silent := reviewCases(t, "durations")[0]
	broken := silent
	broken.name, broken.After = "broken", map[string]*string{"durations.py": new("def parse(text):\n    return 0\n")}
	reviews := reviewEach(t, []reviewCase{silent, broken}, "builtin", "", func(p *testutil.Project) {
		openAIAPI.serve(p, scripted.Steps(scripted.Say("I reject it.")))
	})
	if reviews[0].reason == "it did not run" {
		t.Skip("the cases could not run here")
	}
	text, errors := rating(reviews)
	assert.Equal(t, 2, errors)
	assert.Contains(t, text, "Error in durations: the reviewer gave no verdict")
	assert.Contains(t, text, "Error in broken: it never reached the reviewer")
	assert.Contains(t, text, "caught: 0 of 0\n")
}
