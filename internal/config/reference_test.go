package config

import (
	"os"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

func TestSchemaAgreesWithLoad(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../../schemas/ralph.schema.json")
	require.NoError(t, err)
	for text, valid := range map[string]bool{
		everyKey(t): true, "gates: make": true, "limits: {retry_delay: 0}": true, "agent:": true,
		"safeti: {}": false, "agent: {timeout: 60}": false, "gates: [{name: a}]": false, "safety: {memory: 4}": false,
	} {
		var document any
		require.NoError(t, yaml.Unmarshal([]byte(text), &document))
		assert.Equal(t, valid, schema.Validate(document) == nil, text)
		assert.Equal(t, valid, newUser(t).own(text).loadError() == nil, text)
	}
}

func TestDocsHaveEveryKeyAndItsTrust(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	table := regexp.MustCompile(`(?s)\| Key \|.*?\n\n`).FindString(string(page))
	var documented, want []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)` .*\\| ([a-z ]*?) ?\\|$").FindAllStringSubmatch(table, -1) {
		documented = append(documented, row[1]+" "+row[2])
	}
	wording := map[string]string{
		"": "", "other": "always", "lower": "if lower", "higher": "if higher", "outside": "if outside", "override": "if overriding",
		"changed": "if changed", "cluster": "if kubernetes",
	}
	for _, k := range new(Config).keys() {
		require.Contains(t, wording, k.tag.Get("trust"), k.name)
		want = append(want, k.name+" "+wording[k.tag.Get("trust")])
	}
	assert.Equal(t, want, documented)
}
