package properties

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// parseJSON parses a connector's JSON, with or without the wrapper that has its name.
func parseJSON(text []byte) (Set, error) {
	var top, config map[string]json.RawMessage
	if err := json.Unmarshal(text, &top); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line := 1 + bytes.Count(text[:syntax.Offset], []byte("\n"))
			return nil, check.Errorf("line %d is not valid JSON", line).
				WithFix("look for a missing quote or brace, a comma too many, a comment, or a single backslash")
		}
		return nil, errors.New(`it must hold one JSON object, such as {"name": ..., "config": {...}}`)
	}
	if json.Unmarshal(top["config"], &config) != nil || config == nil {
		config = top
	}
	for _, key := range []string{"name", "initial_state"} {
		if value, given := top[key]; given && config[key] == nil {
			config[key] = value
		}
	}
	set, _, err := FromJSON(config)
	return set, err
}

// FromJSON converts a JSON config to a Set. Numbers and booleans become their text. Keys whose value is null are
// returned separately.
func FromJSON(config map[string]json.RawMessage) (set Set, nulls []string, err error) {
	if len(config) > maxKeys {
		return nil, nil, errTooManyKeys
	}
	set = Set{}
	for key, raw := range config {
		var text string
		switch {
		case string(raw) == "null":
			nulls = append(nulls, key)
		case json.Unmarshal(raw, &text) == nil:
			set[key] = text
		case raw[0] == '{' || raw[0] == '[':
			return nil, nil, check.Errorf("the value of %.200q is a JSON object or array", withoutSalt(key)).
				WithFix("write a string, with commas between the items of a list")
		default:
			set[key] = string(raw)
		}
	}
	return set, nulls, nil
}
