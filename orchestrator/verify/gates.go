package verify

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"ralph/internal/config"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/results"
	"ralph/internal/worktree"
	"ralph/prompts"
)

// Gates knows which gates apply to a tree, and which failures they had before the run. All the workers of a run share one.
type Gates struct {
	config *config.Config
	pool   *worktree.Pool
	// testCommand is the task list's, if it names one.
	testCommand string

	mu sync.Mutex
	// excused has the output of each gate that failed on the base commit for more than its tests, and has not passed since.
	excused map[string]string
	// rewritten lists the tracked files that the gates change on the base commit. It is set before any worker starts.
	rewritten []string
}

// NewGates returns the gates of a run.
func NewGates(cfg *config.Config, pool *worktree.Pool, testCommand string) *Gates {
	return &Gates{config: cfg, pool: pool, testCommand: testCommand, excused: map[string]string{}}
}

// Waived reports whether the user has chosen to go without gates, with an empty list.
func (g *Gates) Waived() bool {
	return g.config.Gates != nil && len(g.config.Gates) == 0 && g.testCommand == ""
}

// For lists the gates for a change from one tree to another. A gate of either tree counts, so no change can switch off its own check.
func (g *Gates) For(from, to repo.Hash) []project.Gate {
	gates := slices.Clone(g.config.Gates)
	if gates == nil {
		// A gate that both trees have is run as the new one has it, since the change may have replaced a tool.
		gates = slices.Clone(g.pool.Gates(to))
		for _, gate := range g.pool.Gates(from) {
			if !slices.ContainsFunc(gates, func(other project.Gate) bool { return other.Name == gate.Name }) {
				gates = append(gates, gate)
			}
		}
	}
	gates = slices.DeleteFunc(gates, func(gate project.Gate) bool {
		return !gate.Applies(g.pool.Store.FS(from)) && !gate.Applies(g.pool.Store.FS(to))
	})
	if g.testCommand == "" || slices.ContainsFunc(gates, func(gate project.Gate) bool { return gate.Fatal && gate.Cmd == g.testCommand }) {
		return gates
	}
	return append(gates, project.Gate{Name: "test_command", Cmd: g.testCommand, Fatal: true, Timeout: project.DefaultGateTimeout})
}

// Of lists the gates of one tree.
func (g *Gates) Of(tree repo.Hash) []project.Gate { return g.For(tree, tree) }

// Digest stands for a tree together with all that bears on its gates, so that a pass can be remembered.
func (g *Gates) Digest(tree repo.Hash) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, tree, g.Of(tree), g.pool.SetupKey(tree),
		g.pool.Image.Digest, g.config.Services, g.config.Sandbox, g.config.Safety)))
}

// Excused returns the gates that may still fail, with what they printed on the base commit.
func (g *Gates) Excused() (gates []prompts.Document) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(g.excused)) {
		gates = append(gates, prompts.Document{Name: name, Text: g.excused[name]})
	}
	return gates
}

// FailingTests lists the tests that fail on a tree which has landed.
func (g *Gates) FailingTests(tree repo.Hash) []results.Test {
	known, _ := g.recall(tree)
	return known.Results.With(results.Failed)
}

func (g *Gates) isExcused(gate string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, excused := g.excused[gate]
	return excused
}

// Accept is for the report of a tree that is next to land. It returns the first failure whose gate has lost its excuse
// meanwhile, because a task ahead made it pass. If there is none, the gates that passed on the tree lose theirs.
func (g *Gates) Accept(report Report) *Failure {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, excused := range report.Excused {
		if _, still := g.excused[excused.Gate]; !still {
			return &excused.Failure
		}
	}
	for gate := range report.Results {
		if !slices.ContainsFunc(report.Excused, func(excused GateFailure) bool { return excused.Gate == gate }) {
			delete(g.excused, gate)
		}
	}
	return nil
}
