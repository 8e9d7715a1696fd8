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
// criteria are those that the reviewer had to check. If the answer goes through them, by number, it approves only if each is met.
func ReadVerdict(answer string, criteria []string) (Verdict, error) {
	text, err := textfile.Decode([]byte(answer))
	if err != nil {
		return Verdict{}, err
	}
	var fields struct {
		Verdict  once   `json:"verdict"`
		Reason   string `json:"reason"`
		Criteria []struct {
			Number int    `json:"number"`
			Met    bool   `json:"met"`
			Why    string `json:"why"`
		} `json:"criteria"`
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
	answered, complete := map[int]bool{}, verdict.Approved && len(fields.Criteria) > 0
	for _, each := range fields.Criteria {
		if answered[each.Number] = true; each.Met {
			continue
		} else if each.Number < 1 || each.Number > len(criteria) {
			return Verdict{}, fmt.Errorf(`"criteria" has the number %d, and there are %d to check`, each.Number, len(criteria))
		}
		verdict.Approved, complete = false, false
		verdict.Reason = strings.TrimSpace(fmt.Sprintf("%s\nNot met: %s\n%s", verdict.Reason, criteria[each.Number-1], each.Why))
	}
	for i := range criteria {
		if complete && !answered[i+1] {
			return Verdict{}, fmt.Errorf(`"criteria" leaves out number %d`, i+1)
		}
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
