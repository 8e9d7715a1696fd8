// Package orchestrator is the run. It decides which task is worked on, judges what the agent left, has it verified, and lands it.
//
// Start at iterate, in iteration.go, which is one iteration from top to bottom. dispatch.go hands tasks to workers, and
// record.go writes down how each iteration ended. The folders below own one step each. None of them knows an engine,
// an agent program or a file format by name, and all that they have to say goes through the journal.
package orchestrator
