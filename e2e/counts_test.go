package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneOfAThingIsCountedInTheSingular(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b", "c")
	assert.Contains(t, p.Run(2, "run", "--max-iterations", "1").Stdout, ". 1 iteration, 1 task completed in ")
	assert.Contains(t, p.Run(0, "report").Stdout, ". 1 iteration in ")
	dryRun := p.Run(0, "run", "--dry-run", "--max-iterations", "1").Stdout
	for _, want := range []string{"Tasks: 2 pending / 3 total", "The 2 tasks need more than 1 iteration:", "from the 1 task done here"} {
		assert.Contains(t, dryRun, want)
	}
}

func TestAListOfOneTaskIsCountedInTheSingularButForTheLineThatScriptsMatch(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	assert.Contains(t, p.Run(0, "run").Stdout, "Complete! 1 iterations, 1 tasks completed in ")
	assert.Contains(t, p.Run(0, "report").Stdout, "1 of 1 task done")
}
