package tasks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"ralph/internal/tasks"
)

// A style writes tasks in one format. With their Done flags changed it must give what WithStates gives.
type style struct {
	file  string
	ids   bool
	write func(list []tasks.Task) string
}

var styles = []style{
	{"canonical.json", true, func(list []tasks.Task) string {
		return "{\n  \"tasks\": [\n" + join(list, ",\n", func(t tasks.Task) string {
			return fmt.Sprintf(`    {"id": %q, "title": %q, "acceptanceCriteria": %s, "dependsOn": %s, "passes": %t, "x": {"passes": false}}`,
				t.ID, t.Title, array(t.Criteria), array(t.DependsOn), t.Done)
		}) + "\n  ]\n}\n"
	}},
	{"bare.json", false, func(list []tasks.Task) string {
		return "[" + join(list, ",", func(t tasks.Task) string {
			return fmt.Sprintf(`{"Status":%q,"description":%q,"steps":%s}`, pick(t.Done, "done", "pending"), t.Title, array(t.Criteria))
		}) + "]"
	}},
	{"checklist.md", false, func(list []tasks.Task) string {
		return "# Plan\n\n" + join(list, "", func(t tasks.Task) string {
			return fmt.Sprintf("- [%s] %s\n%s", pick(t.Done, "x", " "), t.Title, boxes(t, "  "))
		})
	}},
	{"headed.md", true, func(list []tasks.Task) string {
		return join(list, "\n", func(t tasks.Task) string {
			return fmt.Sprintf("## %s: %s\n\nDepends on: %s\n\n%s\n```\n- [ ] example\n```\n",
				t.ID, t.Title, strings.Join(t.DependsOn, ", "), boxes(t, ""))
		})
	}},
	{"statuses.md", false, func(list []tasks.Task) string {
		return join(list, "\n", func(t tasks.Task) string {
			return fmt.Sprintf("## %s: %s\n\nWhy\n**Status:** %s (May)\n\nAcceptance:\n- %s\n",
				t.ID, t.Title, pick(t.Done, "Done", "Pending"), strings.Join(t.Criteria, "\n- "))
		})
	}},
}

func join(list []tasks.Task, separator string, write func(tasks.Task) string) string {
	parts := make([]string, len(list))
	for i, task := range list {
		parts[i] = write(task)
	}
	return strings.Join(parts, separator)
}

func pick(done bool, yes, no string) string {
	if done {
		return yes
	}
	return no
}

func array(values []string) string {
	var quoted []string
	for _, value := range values {
		quoted = append(quoted, fmt.Sprintf("%q", value))
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

func boxes(task tasks.Task, indent string) string {
	var text strings.Builder
	for _, criterion := range task.Criteria {
		fmt.Fprintf(&text, "%s- [%s] %s\n", indent, pick(task.Done, "x", " "), criterion)
	}
	return text.String()
}

// randomTasks returns a chain of tasks with further dependencies, whose texts look like the syntax around them.
func randomTasks(random *rand.Rand, count int) []tasks.Task {
	words := []string{"add", "café", "日本語", "🙂", `"passes":false`, "[ ]", "a\\b", "// no", "/*", "{", "],", "`x`", "<b>"}
	sentence := func(i int) string {
		return fmt.Sprintf("Do %s %s number %d", words[random.IntN(len(words))], words[random.IntN(len(words))], i)
	}
	list := make([]tasks.Task, count)
	for i := range list {
		list[i] = tasks.Task{ID: fmt.Sprintf("T-%06d", i), Title: sentence(i), Done: random.IntN(3) == 0}
		for range 1 + random.IntN(3) {
			list[i].Criteria = append(list[i].Criteria, sentence(i))
		}
		if i > 0 {
			list[i].DependsOn = slices.Compact([]string{list[i-1].ID, list[random.IntN(i)].ID})
		}
	}
	return list
}

func TestListsSurviveSavingMarkingAndInserting(t *testing.T) {
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		style := styles[int(seed)%len(styles)]
		encoder, lineEnd := encodings[random.IntN(len(encodings))].NewEncoder(), pick(random.IntN(2) == 0, "\n", "\r\n")
		save := func(list []tasks.Task) string {
			text, err := encoder.String(strings.ReplaceAll(style.write(list), "\n", lineEnd))
			require.NoError(t, err)
			return text
		}
		want := randomTasks(random, 1+random.IntN(12))
		list := parse(t, style.file, save(want))
		require.Len(t, list.Tasks, len(want), "seed %d", seed)

		at := random.IntN(len(want) + 1)
		inserted := tasks.Task{ID: "N-01", Title: want[0].Title, Criteria: []string{"new"}}
		longer := parse(t, style.file, style.write(slices.Insert(slices.Clone(want), at, inserted)))
		others := slices.Delete(longer.Tasks, at, at+1)

		var done, open []string
		for i, got := range list.Tasks {
			require.Equal(t, want[i].Title, got.Title, "seed %d", seed)
			require.Equal(t, want[i].Criteria, got.Criteria, "seed %d", seed)
			require.Equal(t, want[i].Done, got.Done, "seed %d", seed)
			require.Equal(t, got.Key(), others[i].Key(), "seed %d", seed)
			if style.ids {
				require.Equal(t, want[i].ID, got.ID, "seed %d", seed)
				require.Equal(t, want[i].DependsOn, got.DependsOn, "seed %d", seed)
			}
			switch random.IntN(3) {
			case 0:
				done, want[i].Done = append(done, got.ID), true
			case 1:
				open, want[i].Done = append(open, got.ID), false
			}
		}
		marked, _ := checkStates(t, style.file, list, done, open)
		require.Equal(t, save(want), string(marked), "seed %d", seed)
	}
}
