package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// realProject has real dependencies, which come from this machine's registries.
type realProject struct {
	name  string
	write func(*testing.B, *testutil.Project)
	// edit is a script that makes the next gate build something.
	setup, gate, edit string
}

var realProjects = []realProject{
	{
		"go", ralphsOwnSource, "go mod download", "go vet ./policy/... ./prompts/... && go test ./policy/...",
		`echo "var _ = $(date +%s%N)" >> policy/level.go`,
	},
	{
		"typescript", typeScriptWithJest, "npm ci", "npx tsc && npx jest",
		`echo "export const at$(date +%s%N) = 1;" >> src/part0.ts`,
	},
}

func ralphsOwnSource(b *testing.B, p *testutil.Project) {
	mustRun(b, p, exec.Command("sh", "-c", `git -C "$0" archive HEAD | tar x`, testutil.Source()))
}

func typeScriptWithJest(b *testing.B, p *testutil.Project) {
	p.Write(".gitignore", "node_modules\ndist\n")
	p.Write("package.json", `{"private": true, "jest": {"preset": "ts-jest", "roots": ["src"]}}`)
	p.Write("tsconfig.json", `{"include": ["src"], "compilerOptions": {"incremental": true, "outDir": "dist", "rootDir": "src",
		"tsBuildInfoFile": "dist/info", "strict": true, "skipLibCheck": true, "esModuleInterop": true}}`)
	for i := range 20 {
		p.Write(fmt.Sprintf("src/part%d.ts", i), fmt.Sprintf("export const add = (n: number): number => n + %d;\n", i))
		p.Write(fmt.Sprintf("src/part%d.test.ts", i), fmt.Sprintf("import { add } from './part%d';\ntest('adds', () => expect(add(0)).toBe(%[1]d));\n", i))
	}
	mustRun(b, p, exec.Command("npm", strings.Fields("install --package-lock-only --save-dev typescript@5 jest@29 ts-jest@29 @types/jest@29")...))
}

// onHost times a script in the user's checkout, with caches of its own.
func onHost(b *testing.B, p *testutil.Project, script string) time.Duration {
	cmd, began := exec.Command("sh", "-c", script), time.Now()
	cmd.Env = []string{"CI=true", "GOFLAGS=-modcacherw", "GOPATH=" + filepath.Join(p.Base, "go"), "npm_config_cache=" + filepath.Join(p.Base, "npm")}
	mustRun(b, p, cmd)
	return time.Since(began)
}

// BenchmarkRealProject compares setup, from empty caches, and the gates of each iteration after the
// first, with the same commands in the user's checkout.
func BenchmarkRealProject(b *testing.B) {
	const rounds = 6
	for _, project := range realProjects {
		b.Run(project.name, func(b *testing.B) {
			p := testutil.New(b)
			project.write(b, p)
			p.Commit()
			hostSetup := onHost(b, p, project.setup)
			hostGate := medianOf(rounds, func() time.Duration {
				onHost(b, p, project.edit)
				return onHost(b, p, project.gate)
			})

			// The agent takes long enough for the gates' container to be made ready, as a real one does.
			planTasks(p, rounds, project.edit+"; sleep 3", fmt.Sprintf("[{name: gate, cmd: %q}]\nsetup: [%q]", project.gate, project.setup))
			result := p.Run(0, "run", "--json")
			exits, landings := p.Events(result, journal.AgentFinished), p.Events(result, journal.IterationFinished)
			var gates, wholes []time.Duration
			for i := 1; i < rounds; i++ {
				// The first gate to finish was that of the base commit.
				gates = append(gates, time.Duration(p.Events(result, journal.GateFinished)[1+i].Seconds*float64(time.Second)))
				wholes = append(wholes, landings[i].Time.Sub(exits[i].Time))
			}
			setup := p.Events(result, journal.GateStarted)[0].Time.Sub(p.Events(result, journal.SetupStarted)[0].Time)
			b.Run("setup", func(b *testing.B) { report(b, setup, "host", hostSetup) })
			b.Run("gates", func(b *testing.B) { report(b, median(gates), "host", hostGate) })
			b.Run("exit-to-landing", func(b *testing.B) { report(b, median(wholes), "host", hostGate) })
		})
	}
}
