package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommittedSchemaIsCurrent(t *testing.T) {
	generated, err := generate("../../..")
	require.NoError(t, err)
	committed, err := os.ReadFile("../../../schemas/ralph.schema.json")
	require.NoError(t, err)
	assert.Equal(t, string(generated), string(committed), "run `make docs`")
	assert.NotRegexp(t, `"description": "( Needs trust\.)?"`, string(generated), "each key needs a comment above its field")
}
