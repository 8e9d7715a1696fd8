package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"ralph/internal/textfile"
)

// Verdict is a reviewer's answer.
type Verdict struct {
	Approved bool
	Reason   string
}

// ReadVerdict reads {"verdict": "approve" or "reject", "reason": "..."}. Anything else is an error, and so no approval.
func ReadVerdict(answer string) (Verdict, error) {
	text, err := textfile.Decode([]byte(answer))
	if err != nil {
		return Verdict{}, err
	}
	var fields struct {
		Verdict once   `json:"verdict"`
		Reason  string `json:"reason"`
	}
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		return Verdict{}, fmt.Errorf(`it is not one JSON object with "verdict" and "reason": %w`, err)
	}
	verdict := Verdict{Reason: strings.TrimSpace(fields.Reason)}
	switch strings.ToLower(strings.TrimSpace(string(fields.Verdict))) {
	case "approve":
		verdict.Approved = true
	case "reject":
	default:
		return Verdict{}, errors.New(`"verdict" must be "approve" or "reject"`)
	}
	return verdict, nil
}

// once is a JSON string whose key may not repeat, so that an answer with two verdicts is an error.
type once string

func (o *once) UnmarshalJSON(data []byte) error {
	if *o != "" {
		return errors.New("it has two verdicts")
	}
	return json.NewDecoder(bytes.NewReader(data)).Decode((*string)(o))
}
