package debezium

import (
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// outboxWrapper builds the struct that holds a payload and the columns placed beside it.
//
// The struct's name includes a route, which is not always the event's own. Debezium caches the first schema that it
// builds for each schema version, or for each payload schema if no version is configured. Without a version, releases
// before 2.1 keep the first schema for every event. Consumers see the name, so Tailrace reproduces it.
type outboxWrapper struct {
	version    column
	singleName bool
	names      cache.Cache[string, string]
	derived    cache.Cache[wrapperKey, *schemas.Schema]
}

type wrapperKey struct {
	row, payload *schemas.Schema
	version      int32
}

func (w *outboxWrapper) wrap(payload record.Datum, extraFields []record.Header, row *schemas.Struct, route string) (record.Datum, error) {
	key := wrapperKey{row: row.Schema, payload: payload.Schema}
	if w.version.name != "" {
		v, err := w.version.readAs(row, schemas.TypeInt32)
		if err != nil {
			return record.Datum{}, err
		}
		key.version, _ = v.(int32)
	}
	schema, err := w.derived.Get(key, func() (*schemas.Schema, error) {
		s := &schemas.Schema{Type: schemas.TypeStruct, Name: w.name(key, route), Version: int(key.version)}
		fields := []schemas.Field{{Name: "payload", Schema: payload.Schema}}
		for _, b := range extraFields {
			fields = append(fields, schemas.Field{Name: b.Name, Schema: b.Schema})
		}
		return s, smt.AddFields(s, fields...)
	})
	values := append(make([]any, 0, 1+len(extraFields)), payload.Value)
	for _, b := range extraFields {
		values = append(values, b.Value)
	}
	return smt.Datum(&schemas.Struct{Schema: schema, Values: values}), err
}

// name returns the struct's name, which the first event with the same version or payload schema decides.
func (w *outboxWrapper) name(key wrapperKey, route string) string {
	var nameKey string
	if w.version.name != "" {
		nameKey = strconv.Itoa(int(key.version))
	} else if !w.singleName {
		nameKey = string(schemas.AppendJSONSchema(nil, key.payload))
	}
	name, _ := w.names.Get(nameKey, func() (string, error) {
		if key.row.Name == "" {
			return route, nil
		}
		last := strings.LastIndex(key.row.Name, ".") + 1
		return key.row.Name[:last] + route + "." + key.row.Name[last:], nil
	})
	return name
}
