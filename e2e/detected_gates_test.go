package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

func TestDetectedGatesRefuseABreakingChangeAndPassAGoodOne(t *testing.T) {
	t.Parallel()
	for program, c := range map[string]struct {
		source string
		files  map[string]string
	}{
		"go": {"sum.go", map[string]string{
			"go.mod":      "module sum\n\ngo 1.21\n",
			"sum.go":      "package sum\n\nfunc Sum(a, b int) int { return a + b }\n",
			"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fatal(\"wrong sum\")\n\t}\n}\n",
		}},
		"npm": {"sum.js", map[string]string{
			"package.json": `{"name": "sum", "version": "1.0.0", "scripts": {"test": "node --test"}}`,
			"sum.js":       "exports.sum = (a, b) => a + b;\n",
			"sum.test.js":  "require('node:assert').equal(require('./sum').sum(1, 2), 3, 'wrong sum');\n",
		}},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testutil.Need(t, program)
			p := testutil.New(t)
			p.Agent(`if grep -q 'wrong sum'; then sed -i 's/a - b/b + a/' ` + c.source + `; else sed -i 's/a + b/a - b/' ` + c.source + `; fi`)
			for name, content := range c.files {
				p.Write(name, content)
			}
			p.Tasks("a")
			p.Commit()
			var outcomes []journal.Outcome
			for _, e := range p.Events(p.Run(0, "run", "--json"), journal.IterationFinished) {
				outcomes = append(outcomes, e.Outcome)
			}
			assert.Equal(t, []journal.Outcome{journal.Rejected, journal.Landed}, outcomes)
			assert.Contains(t, p.Show(c.source), "b + a")
			assert.Equal(t, "prd.json\n"+c.source, p.Git("diff", "--name-only", "main", testutil.Branch))
			assert.Equal(t, []string{"gates"}, p.Task("a").Evidence)
		})
	}
}
