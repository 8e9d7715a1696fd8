package agent

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"ralph/internal/gateway"
)

const maxFaultBytes = 400

// claudeEvent holds the fields that are used of a line of stream-json.
type claudeEvent struct {
	Type string `json:"type"`

	// Of an assistant event. A user event has a Message too, with the results of tools.
	ParentToolUseID string `json:"parent_tool_use_id"`
	Error           string `json:"error"`
	Message         struct {
		Content []claudeBlock `json:"content"`
	} `json:"message"`

	// Of a rate_limit_event.
	RateLimit struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	// Of a result. Its subtype is "success" even for a failure of the API.
	Result         string `json:"result"`
	IsError        bool   `json:"is_error"`
	TerminalReason string `json:"terminal_reason"`
	APIError       string `json:"api_error"`
	APIErrorStatus int    `json:"api_error_status"`
}

type claudeBlock struct {
	Type  string    `json:"type"`
	Text  string    `json:"text"`
	Name  string    `json:"name"`
	Input toolInput `json:"input"`
	// ID is a call's, and its result has that as ToolUseID.
	ID        string       `json:"id"`
	ToolUseID string       `json:"tool_use_id"`
	Content   claudeOutput `json:"content"`
	IsError   bool         `json:"is_error"`
}

// claudeOutput is what a tool returned, which comes as a string or as a list of blocks.
type claudeOutput string

// UnmarshalJSON never fails, so that an unknown shape does not hide the rest of the event.
func (o *claudeOutput) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(o)) == nil {
		return nil
	}
	blocks, _ := decode[[]struct{ Type, Text string }](data)
	var parts []string
	for _, block := range blocks {
		parts = append(parts, cmp.Or(block.Text, "["+block.Type+"]"))
	}
	*o = claudeOutput(strings.Join(parts, "\n"))
	return nil
}

type claudeReader struct {
	*eventReader
	// lastError is the error class of the latest assistant event.
	lastError string
	resetAt   time.Time
}

func newClaudeReader(onAction func(Action)) *claudeReader {
	r := &claudeReader{}
	r.eventReader = newEventReader(onAction, func(_ *eventReader, event claudeEvent) { r.read(event) })
	return r
}

func (r *claudeReader) read(event claudeEvent) {
	switch event.Type {
	case "assistant":
		r.readAssistant(event)
	case "user":
		for _, block := range event.Message.Content {
			if block.Type == "tool_result" {
				r.returned(block.ToolUseID, string(block.Content), block.IsError)
			}
		}
	case "rate_limit_event":
		r.resetAt = time.Time{}
		if limit := event.RateLimit; limit.Status == "rejected" && limit.ResetsAt > 0 {
			r.resetAt = time.Unix(limit.ResetsAt, 0)
		}
	case "result":
		r.result = Result{Final: event.Result, Succeeded: !event.IsError, Failed: event.IsError}
		if event.IsError {
			r.result.Fault = r.fault(event)
		}
	}
}

func (r *claudeReader) readAssistant(event claudeEvent) {
	if event.ParentToolUseID == "" {
		r.lastError = event.Error
	}
	for _, block := range event.Message.Content {
		switch block.Type {
		case "text":
			r.message(block.Text)
		case "tool_use":
			r.call(block.ID, block.Name+" "+block.Input.subject())
		}
	}
}

func (r *claudeReader) fault(result claudeEvent) *gateway.Fault {
	message := oneLine(result.Result, maxFaultBytes)
	switch status := result.APIErrorStatus; {
	case status == http.StatusPaymentRequired, status == http.StatusForbidden:
		// The gateway uses these statuses for its own refusals too, so leave the classification to it.
		return nil
	case status == http.StatusUnauthorized, r.lastError == "authentication_failed", r.lastError == "billing_error":
		return &gateway.Fault{Kind: gateway.FaultKey, Message: message + "; check ANTHROPIC_API_KEY and the credit of its account"}
	case status == http.StatusTooManyRequests, r.lastError == "rate_limit", result.APIError == "usage_limit_reached":
		return &gateway.Fault{Kind: gateway.FaultLimit, Message: message, ResetAt: r.resetAt}
	case status >= http.StatusInternalServerError, r.lastError == "server_error",
		status == 0 && result.TerminalReason == "api_error":
		return &gateway.Fault{Kind: gateway.FaultPassing, Message: message}
	}
	return nil
}
