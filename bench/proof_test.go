package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// BenchmarkProof compares all that ralph does between an agent's exit and the landing, less the review, with the plain gate in the
// user's checkout. Each change adds a function and a test of it, so ralph also runs that test on the old code.
func BenchmarkProof(b *testing.B) {
	const rounds = 4
	for _, project := range []realProject{
		{
			"go", ralphsOwnSource, "go mod download", "go test -skip OfOtherProjects ./internal/tasks/... ./policy/...",
			`n=$(date +%s%N); echo "func At$n() int { return 1 }" >> internal/tasks/task.go
			echo "func TestAt$n(t *testing.T) { assert.Equal(t, 1, tasks.At$n()) }" >> internal/tasks/markdown_test.go`,
		},
		{
			"typescript", typeScriptWithJest, "npm ci", "npx jest",
			`n=$(date +%s%N); echo "export const at$n = 1;" >> src/part0.ts
			echo "import { at$n } from './part0'; test('at', () => expect(at$n).toBe(1));" > src/at$n.test.ts`,
		},
	} {
		b.Run(project.name, func(b *testing.B) {
			p := testutil.New(b)
			project.write(b, p)
			p.Commit()
			onHost(b, p, project.setup)
			plain := medianOf(rounds-1, func() time.Duration {
				onHost(b, p, project.edit)
				return onHost(b, p, project.gate)
			})
			planTasks(p, rounds, project.edit+"; sleep 3", fmt.Sprintf("[{name: gate, cmd: %q}]\nsetup: [%q]", project.gate, project.setup))
			result := p.Run(0, "run", "--json")
			exits, done := p.Events(result, journal.AgentFinished), p.Events(result, journal.TaskDone)
			var proofs []time.Duration
			for i := 1; i < rounds; i++ {
				require.Contains(b, done[i].Evidence, "tests")
				proofs = append(proofs, done[i].Time.Sub(exits[i].Time))
			}
			report(b, median(proofs), "gate", plain)
		})
	}
}
