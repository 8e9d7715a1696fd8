package orchestrator

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/tasks"
)

func TestNeedsPlan(t *testing.T) {
	for field, want := range map[tasks.Field]bool{
		{Name: "complexity", Value: "TINY"}: false, {Name: "size", Value: "Small"}: false, {Name: "complexity", Value: "3"}: false,
		{Name: "complexity", Value: "STANDARD"}: true, {Name: "Size", Value: "large"}: true, {Name: "complexity", Value: "8"}: true,
		{Name: "font", Value: "large"}: false,
	} {
		assert.Equal(t, want, needsPlan(tasks.Task{Extra: []tasks.Field{field}}), field)
	}
}

func TestMatches(t *testing.T) {
	task := tasks.Task{Title: "Restyle the Login form", Criteria: []string{"File `src/ui/Login.tsx` exists.", "See db/schema.sql."}}
	for pattern, want := range map[string]bool{
		"*.tsx": true, "src/**": true, "*.sql": true, "login": true, "login form": true, "*.go": false, "log": false, "[": false,
	} {
		assert.Equal(t, want, matches(pattern, task), pattern)
	}
}
