package prompting

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/tasks"
)

func TestMatches(t *testing.T) {
	task := tasks.Task{Title: "Restyle the Login form", Criteria: []string{"File `src/ui/Login.tsx` exists.", "See db/schema.sql."}}
	for pattern, want := range map[string]bool{
		"*.tsx": true, "src/**": true, "*.sql": true, "login": true, "login form": true, "*.go": false, "log": false, "[": false,
	} {
		assert.Equal(t, want, matches(pattern, task), pattern)
	}
}
