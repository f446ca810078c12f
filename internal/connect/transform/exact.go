package transform

import (
	"encoding/json"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// The exact-values header, envelope.ExactHeader, holds the original text of values that Debezium's format cannot
// represent. Each text must be dropped or renamed with its field, or the header would leak a field that a transform
// drops or masks. The texts therefore pass through the chain inside the record's structs, and the header is rebuilt
// from the texts that remain. A transform that builds a new value drops them all.

func isExactHeader(h record.Header) bool { return h.Name == envelope.ExactHeader }

// attachExact moves the texts of the exact-values header into the record's value, and reports whether the record has
// that header. The header stays in its place, empty, so that DropHeaders can still drop it.
func attachExact(r *record.Record) bool {
	i := slices.IndexFunc(r.Headers, isExactHeader)
	if i < 0 {
		return false
	}
	r.Headers = slices.Clone(r.Headers)
	text, _ := r.Headers[i].Value.(string)
	r.Headers[i].Value = ""
	if exact, err := event.ParseExact([]byte(text)); err == nil {
		r.Value.Value = withExact(r.Value.Value, exact)
	}
	return true
}

// withExact returns a copy of a struct with the exact texts attached. It returns any other value unchanged.
func withExact(value any, exact map[string]any) any {
	old, isStruct := value.(*schemas.Struct)
	if !isStruct {
		return value
	}
	s := &schemas.Struct{Schema: old.Schema, Values: slices.Clone(old.Values), Exact: map[string]any{}}
	for name, member := range exact {
		if nested, isObject := member.(map[string]any); !isObject {
			s.Exact[name] = member
		} else if i := s.Schema.Index(name); i >= 0 {
			s.Values[i] = withExact(s.Values[i], nested)
		}
	}
	return s
}

// detachExact writes the exact texts that the value still has back to the header, or removes the header if none is
// left.
func detachExact(r *record.Record) {
	exact, i := exactOf(r.Value.Value), slices.IndexFunc(r.Headers, isExactHeader)
	switch {
	case i < 0:
	case len(exact) == 0:
		r.Headers = slices.Delete(r.Headers, i, i+1)
	default:
		text, _ := json.Marshal(exact) // Marshal cannot fail on values that were parsed from JSON.
		r.Headers[i].Value = string(text)
	}
}

// exactOf collects the exact texts of a struct, and of the structs within it.
func exactOf(value any) map[string]any {
	s, isStruct := value.(*schemas.Struct)
	if !isStruct {
		return nil
	}
	exact := map[string]any{}
	for i, f := range s.Schema.Fields {
		if text, found := s.Exact[f.Name]; found {
			exact[f.Name] = text
		} else if nested := exactOf(s.Values[i]); len(nested) > 0 {
			exact[f.Name] = nested
		}
	}
	return exact
}
