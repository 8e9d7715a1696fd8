package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"

	"ralph/internal/testutil/scripted"
)

// withModel runs a command that has the scripted model as its only provider, and none of the user's keys.
func withModel(args []string) error {
	server := httptest.NewServer(scripted.New(answer))
	defer server.Close()
	cmd := exec.Command(args[0], args[1:]...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "ANTHROPIC_") && !strings.HasPrefix(variable, "CLAUDE_") && !strings.HasPrefix(variable, "OPENAI_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=the-scripted-model-takes-any-key")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// answer gives the shell commands that do a task. It claims success every time, also for the one with a bug.
func answer(turn scripted.Turn) scripted.Reply {
	assigned := func(id string) bool { return strings.Contains(turn.Prompt, "task: "+id) }
	const text = "The cat saw the dog, the end"
	switch {
	case strings.HasPrefix(turn.Prompt, "You are the reviewer"):
		return scripted.Say(`echo '{"verdict": "approve", "reason": "The scripted model approves every change."}' > "$RALPH_OUTPUT"`)
	case assigned("T-1"):
		return addFilter("words", `tr -cs 'A-Za-z' '\n' | tr A-Z a-z`, "One, two!", "one\ntwo")
	case assigned("T-2") && strings.Contains(turn.Prompt, "commonest: got"):
		return addFilter("commonest", `bin/words | sort | uniq -c | sort -rn | head -n 1 | sed 's/.* //'`, text, "the")
	case assigned("T-2"):
		// uniq counts only neighbours, and they are not sorted.
		return addFilter("commonest", `bin/words | uniq -c | sort -n | head -n 1 | sed 's/.* //'`, text, "the")
	case assigned("T-3"):
		return addFilter("slug", `bin/words | paste -sd- -`, "Hello, World!", "hello-world")
	}
	return scripted.Say("echo 'The scripted model knows only the tasks of the demo.' >&2; exit 1")
}

func addFilter(name, pipeline, input, want string) scripted.Reply {
	return scripted.Say(fmt.Sprintf(`cat > bin/%[1]s <<'END'
#!/bin/sh
%[2]s
END
chmod +x bin/%[1]s
cat > tests/%[1]s.sh <<'END'
got=$(echo '%[3]s' | bin/%[1]s)
test "$got" = '%[4]s' || { echo "%[1]s: got '$got', want '%[4]s'"; exit 1; }
END
echo 'Added bin/%[1]s. All tests pass.'
printf '%%s\n' ---RALPH_STATUS--- 'STATUS: COMPLETE' ---END_RALPH_STATUS---
`, name, pipeline, input, want))
}
