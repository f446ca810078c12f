package debezium

import (
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// outboxWrapper makes the struct that holds a payload and the columns placed beside it.
//
// The struct's name includes a route, but not always the event's own. Debezium
// keeps the first schema that it builds for a version, or else for a schema of
// payload, or in early releases for good. Consumers see that name, so it is kept.
type outboxWrapper struct {
	version column
	oneName bool
	names   cache.Cache[string, string]
	derived cache.Cache[wrapperKey, *schemas.Schema]
}

type wrapperKey struct {
	row, payload *schemas.Schema
	version      int32
}

func (w *outboxWrapper) wrap(payload record.Datum, beside []record.Header, row *schemas.Struct, route string) (record.Datum, error) {
	key := wrapperKey{row: row.Schema, payload: payload.Schema}
	if w.version.name != "" {
		v, err := w.version.typed(row, schemas.TypeInt32)
		if err != nil {
			return record.Datum{}, err
		}
		key.version, _ = v.(int32)
	}
	schema, err := w.derived.Get(key, func() (*schemas.Schema, error) {
		s := &schemas.Schema{Type: schemas.TypeStruct, Name: w.name(key, route), Version: int(key.version)}
		fields := []schemas.Field{{Name: "payload", Schema: payload.Schema}}
		for _, b := range beside {
			fields = append(fields, schemas.Field{Name: b.Name, Schema: b.Schema})
		}
		return s, smt.AddFields(s, fields...)
	})
	values := append(make([]any, 0, 1+len(beside)), payload.Value)
	for _, b := range beside {
		values = append(values, b.Value)
	}
	return smt.Datum(&schemas.Struct{Schema: schema, Values: values}), err
}

func (w *outboxWrapper) name(key wrapperKey, route string) string {
	var sharers string
	if w.version.name != "" {
		sharers = strconv.Itoa(int(key.version))
	} else if !w.oneName {
		sharers = string(schemas.AppendJSONSchema(nil, key.payload))
	}
	name, _ := w.names.Get(sharers, func() (string, error) {
		if key.row.Name == "" {
			return route, nil
		}
		last := strings.LastIndex(key.row.Name, ".") + 1
		return key.row.Name[:last] + route + "." + key.row.Name[last:], nil
	})
	return name
}
