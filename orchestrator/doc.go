// Package orchestrator is the run. It decides which task is worked on, judges
// what the agent left, has it verified, and lands it.
//
// Start at iterate, in iteration.go, which is one iteration from top to bottom.
// run.go hands tasks to workers, and queue.go lands their work. The package
// knows no engine, agent program or file format by name, and says everything
// that it has to say through the journal.
package orchestrator
