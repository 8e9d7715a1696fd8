package gateway

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var inspections = []struct {
	provider   *provider
	body       string
	reachesOut string
}{
	{&anthropic, `{"tools":[{"name":"Bash","input_schema":{"properties":{"source":{"type":"string"}}}}]}`, ""},
	{&anthropic, `{"tools":[{"type":"custom"},{"type":null},{"type":"bash_20250124"}],"mcp_servers":[],"container":null}`, ""},
	{&anthropic, `{"messages":[{"content":[{"type":"tool_use","input":{"source":{"type":"url"}}}]}]}`, ""},
	{&anthropic, `{"messages":[{"content":[{"source":{"type":"base64"}},{"text":"\"mcp_servers\": \ud83d"}]}]}`, ""},
	{&anthropic, `{"tools":[{"name":"a"},{"type":"web_fetch_20250910"}]}`, "tools.type"},
	{&anthropic, `{"tools":[{"type":"something_new_20300101"}]}`, "tools.type"},
	{&anthropic, `{"tools":[{"type":"web_search_20250305"}],"tools":[]}`, "tools.type"},
	{&anthropic, `{"tools":[{"type":"custom","type":"web_search_20250305"}]}`, "tools.type"},
	{&anthropic, `{"TOOLſ":[{"\u0054ype":"web_search_20250305"}]}`, "tools.type"},
	{&anthropic, `{"mcp_servers":[{"url":"https://a.test"}]}`, "mcp_servers"},
	{&anthropic, `{"container":"c"}`, "container"},
	{&anthropic, `{"messages":[{"content":[{"content":[{"source":{"type":"url"}}]}]}]}`, "messages.content.content.source.type"},
	{&anthropic, `{"messages":[{"content":[{"source":{"file_id":"f"}}]}]}`, "messages.content.source.file_id"},

	{&openAI, `{"tools":[{"type":"function","function":{"parameters":{"properties":{"file_id":{}}}}}],"background":false}`, ""},
	{&openAI, `{"messages":[{"content":[{"image_url":{"url":"data:image/png;base64,AA"}}]}]}`, ""},
	{&openAI, `{"tools":[{"type":"tool_search","execution":"client","parameters":{}},{"execution":"client","type":"tool_search"}]}`, ""},
	{&openAI, `{"input":[{"type":"tool_search_output","execution":"client","tools":[{"type":"function"}]}]}`, ""},
	{&openAI, `{"tools":[{"type":"tool_search"},{"type":"function","execution":"client"}]}`, "tools.execution"},
	{&openAI, `{"tools":[{"type":"tool_search","tools":[{"execution":"client"}]}]}`, "tools.execution"},
	{&openAI, `{"tools":[{"type":"tool_search","execution":"server"}]}`, "tools.execution"},
	{&openAI, `{"tools":[{"type":"tool_search","execution":"client","execution":null}]}`, "tools.execution"},
	{&openAI, `{"tools":[{"type":"mcp"}]}`, "tools.type"},
	{&openAI, `{"input":[{"tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}]}`, "input.tools.tools.type"},
	{&openAI, `{"messages":[{"content":[{"image_url":{"url":"https://a.test"}}]}]}`, "messages.content.image_url.url"},
	{&openAI, `{"input":[{"content":[{"image_url":"https://a.test"}]}]}`, "input.content.image_url"},
	{&openAI, `{"input":[{"content":[{"file_url":"https://a.test"}]}]}`, "input.content.file_url"},
	{&openAI, `{"web_search_options":{}}`, "web_search_options"},
	{&openAI, `{"model":"gpt-5-search-api"}`, "model"},
	{&openAI, `{"background":true}`, "background"},

	{&gemini, `{"tools":[{"functionDeclarations":[{"name":"a","parametersJsonSchema":{"tools":{"fileData":1}}}]},{"function_declarations":[]}]}`, ""},
	{&gemini, `{"contents":[{"parts":[{"functionCall":{"args":{"fileData":1}}},{"inlineData":{"data":"AA"}}]}]}`, ""},
	{&gemini, `{"tools":[{"functionDeclarations":[],"googleSearch":{}}]}`, "tools.googlesearch"},
	{&gemini, `{"tools":[{"mcp_servers":[{"name":"a"}]}]}`, "tools.mcp_servers"},
	{&gemini, `{"generateContentRequest":{"tools":{"urlContext":{}}}}`, "generatecontentrequest.tools.urlcontext"},
	{&gemini, `{"contents":[{"parts":[{"file_data":{"file_uri":"https://a.test"}}]}]}`, "contents.parts.file_data"},
	{&gemini, `{"cachedContent":"cachedContents/1"}`, "cachedcontent"},
}

func TestInspect(t *testing.T) {
	for _, tc := range inspections {
		found, err := tc.provider.inspect([]byte(tc.body))
		require.NoError(t, err, tc.body)
		assert.Equal(t, tc.reachesOut, found.reachesOut, tc.body)
	}
}

// Whatever another parser takes for a provider's tool must have been noticed.
func FuzzInspect(f *testing.F) {
	for _, tc := range inspections {
		f.Add([]byte(tc.body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		found, err := anthropic.inspect(body)
		if err != nil || found.reachesOut != "" {
			return
		}
		require.True(t, json.Valid(body))
		var other struct{ Tools []struct{ Type string } }
		_ = json.Unmarshal(body, &other)
		for _, tool := range other.Tools {
			assert.True(t, tool.Type == "" || anthropicClientTool.MatchString(tool.Type), tool.Type)
		}
	})
}
