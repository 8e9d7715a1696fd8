package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// responses is OpenAI's Responses API.
var responses = protocol{read: readAs[responsesRequest], whole: Reply.response, stream: Reply.responseEvents, named: true}

type responsesRequest struct {
	Model        string      `json:"model"`
	Stream       bool        `json:"stream"`
	Instructions string      `json:"instructions"`
	Tools        []namedTool `json:"tools"`
	Input        []struct {
		Type    string      `json:"type"`
		Role    string      `json:"role"`
		Content content     `json:"content"`
		Output  content     `json:"output"`
		Tools   []namedTool `json:"tools"`
	} `json:"input"`
}

func (r responsesRequest) turn() (Turn, bool) {
	turn := Turn{Model: r.Model, System: r.Instructions}
	turn.offer(r.Tools...)
	previous := ""
	for _, item := range r.Input {
		turn.offer(item.Tools...)
		role := item.Role
		if strings.HasSuffix(item.Type, "_call") {
			role = "assistant"
		} else if strings.HasSuffix(item.Type, "_call_output") {
			role = "tool"
		}
		// One turn of the assistant's is several items.
		if role != "assistant" || previous != role {
			turn.addMessage(role, cmp.Or(item.Content.text(), item.Output.text()))
		}
		previous = role
	}
	return turn, r.Stream
}

// item is a part of a response: as it opens, the event that fills it, and as it ends.
type item struct{ empty, filling, full string }

func (r Reply) items(e exchange) (items []item) {
	if r.text != "" || r.tool == "" {
		id := fmt.Sprintf(`"msg_scripted_%d"`, e.number)
		const shape = `{"type":"message","id":%s,"role":"assistant","status":"completed",` +
			`"content":[{"type":"output_text","text":%s,"annotations":[]}]}`
		items = append(items, item{
			fmt.Sprintf(shape, id, `""`),
			fmt.Sprintf(`"type":"response.output_text.delta","item_id":%s,"content_index":0,"delta":%s`, id, encode(r.text)),
			fmt.Sprintf(shape, id, encode(r.text)),
		})
	}
	if r.tool != "" {
		id, arguments := fmt.Sprintf(`"fc_scripted_%d"`, e.number), encode(string(r.input))
		kind, field := "function_call", "arguments"
		if r.freeform {
			kind, field = "custom_tool_call", "input"
		}
		head := fmt.Sprintf(`{"type":%q,"id":%s,"call_id":"call_scripted_%d","status":"completed","name":%s,%q:`,
			kind, id, e.number, encode(r.tool), field)
		items = append(items, item{
			head + `""}`,
			fmt.Sprintf(`"type":"response.%s_%s.delta","item_id":%s,"delta":%s`, kind, field, id, arguments),
			head + string(arguments) + "}",
		})
	}
	return items
}

func (r Reply) response(e exchange) json.RawMessage {
	var output []string
	for _, it := range r.items(e) {
		output = append(output, it.full)
	}
	u := r.tokens(e)
	return fmt.Appendf(nil, `{%s,"status":"completed","output":[%s],"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`,
		responseHead(e), strings.Join(output, ","), u.Input, u.Output, u.Input+u.Output)
}

func responseHead(e exchange) string {
	return fmt.Sprintf(`"id":"resp_scripted_%d","object":"response","created_at":1,"model":%s`, e.number, encode(e.model))
}

func (r Reply) responseEvents(e exchange) []json.RawMessage {
	events := []json.RawMessage{
		fmt.Appendf(nil, `{"type":"response.created","response":{%s,"status":"in_progress","output":[]}}`, responseHead(e)),
	}
	if r.refused {
		const failed = `{"type":"response.failed","response":{%s,"status":"failed","error":{"code":"cyber_policy","message":"Scripted."}}}`
		return append(events, fmt.Appendf(nil, failed, responseHead(e)))
	}
	for index, it := range r.items(e) {
		events = append(events,
			fmt.Appendf(nil, `{"type":"response.output_item.added","output_index":%d,"item":%s}`, index, it.empty),
			fmt.Appendf(nil, `{%s,"output_index":%d}`, it.filling, index),
			fmt.Appendf(nil, `{"type":"response.output_item.done","output_index":%d,"item":%s}`, index, it.full),
		)
	}
	return append(events, fmt.Appendf(nil, `{"type":"response.completed","response":%s}`, r.response(e)))
}
