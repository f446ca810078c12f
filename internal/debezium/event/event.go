// Package event recognises Debezium's records as a converter has read them, with or without schemas.
package event

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Field returns a field of a struct or a map, and reports whether there is one.
func Field(of any, name string) (_ record.Datum, found bool) {
	switch of := of.(type) {
	case *schemas.Struct:
		if i := of.Schema.Index(name); i >= 0 {
			return record.Datum{Schema: of.Schema.Fields[i].Schema, Value: of.Values[i]}, true
		}
	case schemas.Map:
		if i := slices.IndexFunc(of, func(e schemas.Entry) bool { return e.Key == name }); i >= 0 {
			return record.Datum{Value: of[i].Value}, true
		}
	}
	return record.Datum{}, false
}

// Get returns the value of a field, or the zero value if there is none of that type.
func Get[T any](of any, name string) T {
	field, _ := Field(of, name)
	v, _ := field.Value.(T)
	return v
}

// ErrMetadataEvent says that a record is one of Debezium's, but is not a change of a table.
var ErrMetadataEvent = errors.New("it is not a change")

// metadataEvents has the fields that identify a transaction's boundary, a schema change, a logical message and a
// notification.
var metadataEvents = [][]string{{"status", "id", "event_count"}, {"source", "ddl"}, {"source", "message", "op"}, {"aggregate_type", "additional_data"}}

// Op returns what the value of a record does to its table.
func Op(value any) (envelope.Op, error) {
	has := func(names []string) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			_, found := Field(value, name)
			return !found
		})
	}
	op := Get[string](value, "op")
	switch {
	case op == "c", op == "r", op == "u":
		return needing(value, op, "after")
	case op == "d" && has([]string{"before"}), op == "t" && has([]string{"source"}):
		return envelope.Op(op[0]), nil
	case slices.ContainsFunc(metadataEvents, has), has([]string{"ts_ms"}) && width(value) == 1: // A heartbeat has only ts_ms.
		return 0, ErrMetadataEvent
	default:
		return 0, check.Errorf("it is not in Debezium's envelope of op, before and after").
			WithFix("check the topics, the converter's schemas.enable, and that no transform has flattened it")
	}
}

func needing(value any, op, row string) (envelope.Op, error) {
	if field, _ := Field(value, row); width(field.Value) == 0 {
		return 0, fmt.Errorf("its op is %s, and it has no row in %s", op, row)
	}
	return envelope.Op(op[0]), nil
}

func width(of any) int {
	if s, ok := of.(*schemas.Struct); ok {
		return len(s.Values)
	}
	m, _ := of.(schemas.Map)
	return len(m)
}
