//go:build heavy

package forge

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"ralph/internal/testutil/need"
)

// withNulls turns OpenAPI's nullable into JSON Schema.
func withNulls(node any) any {
	switch node := node.(type) {
	case []any:
		for i := range node {
			node[i] = withNulls(node[i])
		}
	case map[string]any:
		for key := range node {
			node[key] = withNulls(node[key])
		}
		if node["nullable"] == true {
			return map[string]any{"anyOf": []any{map[string]any{"type": "null"}, node}}
		}
	}
	return node
}

// over fills in, from GitHub's example, the fields that the stand-in leaves out.
func over(example, own any) any {
	switch own := own.(type) {
	case []any:
		for i := range own {
			own[i] = over(example.([]any)[0], own[i])
		}
	case map[string]any:
		if base, ok := example.(map[string]any); ok {
			merged := maps.Clone(base)
			// The example's teams lack a field that the schema requires.
			delete(merged, "requested_teams")
			for key, value := range own {
				merged[key] = over(base[key], value)
			}
			return merged
		}
	}
	return own
}

// TestHeavyGitHubFollowsItsAPIDescription holds every request, and every answer of the stand-in, to @octokit/openapi.
func TestHeavyGitHubFollowsItsAPIDescription(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(os.Getenv("RALPH_TEST_TOOLS"), "github-openapi.json"))
	if err != nil {
		need.Missing(t, "`make test-all` fetches GitHub's API description")
	}
	require.NoError(t, err)
	spec, compiler := gjson.ParseBytes(data), jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("github.json", withNulls(map[string]any{"components": spec.Get("components").Value()})))
	follow := func(node gjson.Result) gjson.Result {
		if ref := node.Get(`\$ref`); ref.Exists() {
			return spec.Get(strings.ReplaceAll(ref.Str[2:], "/", "."))
		}
		return node
	}
	checked := 0
	validate := func(schema gjson.Result, value any) {
		checked++
		name := strconv.Itoa(checked) + ".json"
		assert.NoError(t, compiler.AddResource(name, withNulls(gjson.Parse(strings.ReplaceAll(schema.Raw, `"#/`, `"github.json#/`)).Value())))
		assert.NoError(t, compiler.MustCompile(name).Validate(value))
	}
	checkForge(t, "github", func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/api/graphql" {
				server.ServeHTTP(w, r)
				return
			}
			path := regexp.MustCompile(`\d+$`).ReplaceAllString(strings.Replace(r.URL.Path, "/api/v3/repos/team/app", "/repos/{owner}/{repo}", 1), "{pull_number}")
			operation := spec.Get("paths." + gjson.Escape(path) + "." + strings.ToLower(r.Method))
			parameters := map[string]gjson.Result{}
			for _, parameter := range operation.Get("parameters").Array() {
				parameters[follow(parameter).Get("name").Str] = follow(parameter).Get("schema")
			}
			for name := range r.URL.Query() {
				var value any = r.FormValue(name)
				if number, err := strconv.Atoi(r.FormValue(name)); err == nil {
					value = number
				}
				validate(parameters[name], value)
			}
			body, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); len(body) > 0 {
				schema := operation.Get("requestBody.content.application/json.schema")
				validate(schema, gjson.ParseBytes(body).Value())
				for key := range gjson.ParseBytes(body).Map() {
					assert.True(t, schema.Get("properties."+key).Exists(), key)
				}
			}
			recorder := httptest.NewRecorder()
			server.ServeHTTP(recorder, r)
			described := follow(operation.Get("responses." + strconv.Itoa(recorder.Code))).Get("content.application/json")
			answer := over(follow(described.Get("examples.default")).Get("value").Value(), gjson.Parse(recorder.Body.String()).Value())
			validate(described.Get("schema"), answer)
			maps.Copy(w.Header(), recorder.Header())
			w.WriteHeader(recorder.Code)
			assert.NoError(t, json.NewEncoder(w).Encode(answer))
		})
	})
	assert.Greater(t, checked, 20)
}
