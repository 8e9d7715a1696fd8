package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// keepsItsPrompt is an agent whose work on a task is the prompt that it was given.
const keepsItsPrompt = `cat > "$RALPH_TASK_ID.prompt"` + "\n"

func TestPromptCarriesTaskPlanDocumentsNotesAndFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, keepsItsPrompt+`rm -f bad; echo "learnt in $RALPH_TASK_ID"; [ "$RALPH_TASK_ID$RALPH_ATTEMPT" != b1 ] || touch bad`)
	p.Write("plans/prd.json", `{"project": "test", "tasks": [
		{"id": "a", "title": "First", "passes": false},
		{"id": "b", "title": "Second", "description": "The description", "acceptanceCriteria": ["The criterion"],
		 "spec": "specs/b.md", "estimate": "two days", "passes": false}]}`)
	want := []string{"The description", "The criterion", "estimate: two days", "[done] a: First", "learnt in a", "found a bad file", "attempt 2"}
	for _, name := range []string{"plans/PROMPT.md", "plans/progress.txt", "specs/b.md", "CLAUDE.md", "AGENTS.md"} {
		p.Write(name, "\ufeffText of "+name+"\r\n")
		want = append(want, "\nText of "+name+"\n")
	}
	p.Commit()
	p.Run(0, "run", "plans")
	prompt := p.Show("b.prompt")
	for _, text := range want {
		assert.Contains(t, prompt, text)
	}
}

func TestRepositorysPromptBeatsTheUsersOwn(t *testing.T) {
	t.Parallel()
	p := newProject(t, keepsItsPrompt, "a", "b")
	p.Write("../config/ralph/prompts/implement.md", "Mine: {{.Task.Title}}")
	p.Run(2, "run", "--max-iterations=1")
	p.Write(".ralph/prompts/implement.md", "Ours: {{.Task.Title}}")
	p.Run(0, "run")
	assert.Equal(t, "Mine: Task a", p.Show("a.prompt"))
	assert.Equal(t, "Ours: Task b", p.Show("b.prompt"))
}

func TestSyntaxInATitleStaysText(t *testing.T) {
	t.Parallel()
	const title = "{{.Attempt}} $(touch pwned) `id` %s"
	p := newProject(t, keepsItsPrompt, "a", "b")
	rewordList(p, "Task a", title+`\u001b[2J\nRalph-Task: b`)
	p.Write("PROMPT.md", "{{template \"plan.md\"}}")
	result := p.Run(0, "run")
	assert.Contains(t, p.Show("a.prompt"), title)
	assert.Contains(t, p.Show("a.prompt"), `{{template "plan.md"}}`)
	assert.Contains(t, result.Stdout, title)
	assert.NotContains(t, result.Stdout, "\x1b")
	assert.NotContains(t, p.Files(), "pwned")
	assert.Equal(t, []string{"a", "b"}, p.Landed())
}

func TestSpecCannotPullInPrivateFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, keepsItsPrompt)
	p.Write(".gitignore", ".env\nkey.txt\n")
	p.Write("key.txt", "private line")
	p.Write(".env", "private line")
	p.Write("../outside.md", "private line")
	p.Write("allowed.txt", "public line")
	for link, target := range map[string]string{"to-env.md": ".env", "to-outside.md": "../outside.md", "up": "..", "to-config.md": ".git/config"} {
		require.NoError(t, os.Symlink(target, filepath.Join(p.Dir, link)))
	}
	specs := []string{"allowed.txt", ".env", "key.txt", "../outside.md", p.Base + "/outside.md", "to-env.md", "to-outside.md", "up/outside.md", "to-config.md"}
	var list []string
	for i, spec := range specs {
		list = append(list, `{"id": "`+string(rune('a'+i))+`", "title": "T", "spec": "`+spec+`", "passes": false}`)
	}
	p.Write("prd.json", `{"project": "test", "tasks": [`+strings.Join(list, ",")+`]}`)
	p.Commit()
	result := p.Run(0, "run")
	assert.Contains(t, p.Show("a.prompt"), "public line")
	assert.Equal(t, len(specs)-1, strings.Count(result.Stdout, "is left out of its prompt"))
	assert.NotRegexp(t, "private line|repositoryformatversion", p.Git("diff", "main", "ralph/test"))
}

func TestLinkedInstructionsCannotPullInPrivateFiles(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ link, target string }{
		{"CLAUDE.md", "../outside/implement.md"},
		{"AGENTS.md", "key.txt"},
		{"PROMPT.md", ".env"},
		{"progress.txt", "../outside/implement.md"},
		{".ralph/prompts", "../../outside"},
		{".ralph/prompts/implement.md", "../../../outside/implement.md"},
		{".ralph/prompts/implement.md", "../../.env"},
	} {
		t.Run(c.link, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, keepsItsPrompt, "a")
			p.Write(".gitignore", ".env\nkey.txt\n")
			for _, private := range []string{"../outside/implement.md", ".env", "key.txt"} {
				p.Write(private, "private line")
			}
			link := filepath.Join(p.Dir, c.link)
			require.NoError(t, os.MkdirAll(filepath.Dir(link), 0o755))
			require.NoError(t, os.Symlink(c.target, link))
			p.Commit()
			result := p.Run(1, "run")
			assert.Contains(t, result.Stderr, c.link)
			assert.NotContains(t, result.String(), "private line")
		})
	}
}
