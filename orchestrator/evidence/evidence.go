// Package evidence decides what would show that a task is done: which of its
// criteria ralph can run, and when passing gates prove too little. It is pure,
// and takes every file that it reads to be an agent's work.
package evidence

// The kinds of evidence that a landed task records.
const (
	Gates    = "gates"
	Criteria = "criteria"
	Review   = "review"
	// Unverified stands alone, where there is none of the others.
	Unverified = "unverified"
)
