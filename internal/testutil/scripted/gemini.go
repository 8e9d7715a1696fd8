package scripted

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
)

// gemini is Google's generateContent API.
var gemini = protocol{
	read: func(address string, body []byte) (Turn, bool, error) {
		turn, _, err := readAs[geminiRequest](address, body)
		model, method, _ := strings.Cut(path.Base(address), ":")
		turn.Model = model
		return turn, strings.HasPrefix(method, "stream"), err
	},
	whole: Reply.candidate,
	stream: func(r Reply, e exchange) []json.RawMessage {
		return []json.RawMessage{json.RawMessage(`{"candidates":[{"content":{"role":"model","parts":[{"text":""}]}}]}`), r.candidate(e)}
	},
}

type geminiRequest struct {
	System   geminiContent   `json:"systemInstruction"`
	Contents []geminiContent `json:"contents"`
	Tools    []struct {
		Functions []namedTool `json:"functionDeclarations"`
	} `json:"tools"`
}

type geminiContent struct {
	Role  string  `json:"role"`
	Parts content `json:"parts"`
}

func (r geminiRequest) turn() (Turn, bool) {
	turn := Turn{System: r.System.Parts.text()}
	for _, tool := range r.Tools {
		turn.offer(tool.Functions...)
	}
	for _, message := range r.Contents {
		turn.addMessage(message.Role, message.Parts.text())
		for _, part := range message.Parts {
			if result := part.FunctionResponse; result != nil {
				turn.addMessage("tool", result.Response.Output+result.Response.Error)
			}
		}
	}
	return turn, false
}

func (r Reply) candidate(e exchange) json.RawMessage {
	if r.refused {
		return json.RawMessage(`{"candidates":[{"index":0,"finishReason":"PROHIBITED_CONTENT"}]}`)
	}
	parts := fmt.Sprintf(`{"text":%s}`, encode(r.text))
	if r.tool != "" {
		parts += fmt.Sprintf(`,{"functionCall":{"name":%s,"args":%s}}`, encode(r.tool), r.input)
	}
	u := r.tokens(e)
	return fmt.Appendf(nil, `{"candidates":[{"index":0,"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],"modelVersion":%s,`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
		parts, encode(e.model), u.Input, u.Output, u.Input+u.Output)
}
