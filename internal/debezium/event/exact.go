package event

import (
	"encoding/json"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// ParseExact reads the value of an envelope.ExactHeader, as any header converter
// writes it. Each member is a text, nil, or another such object.
func ParseExact(header []byte) (map[string]any, error) {
	var parsed any
	err := json.Unmarshal(header, &parsed)
	// The JSON converter writes it as a string, with or without a schema.
	if framed, _ := parsed.(map[string]any); len(framed) == 2 {
		if _, hasSchema := framed["schema"].(map[string]any); hasSchema && framed["payload"] != nil {
			parsed = framed["payload"]
		}
	}
	if text, isText := parsed.(string); isText {
		err = json.Unmarshal([]byte(text), &parsed)
	}
	exact, isObject := parsed.(map[string]any)
	if err != nil || !isObject {
		return nil, fmt.Errorf("its header %s is not a JSON object in UTF-8", envelope.ExactHeader)
	}
	return exact, nil
}
