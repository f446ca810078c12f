package smt

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// AsMap returns a value as a map, or an error if it is not one. In a schemaless record, a map takes the place of a
// struct.
func AsMap(v any) (schemas.Map, error) {
	if m, ok := v.(schemas.Map); ok {
		return m, nil
	}
	return nil, noFieldsError(v)
}

// Name returns the key of an entry as a field's name.
func Name(e schemas.Entry) string { return string(schemas.AppendJavaString(nil, e.Key)) }

func index(m schemas.Map, name string) int {
	return slices.IndexFunc(m, func(e schemas.Entry) bool { return e.Key == any(name) })
}

// Get returns what a map holds under a name, or nil.
func Get(m schemas.Map, name string) any {
	if i := index(m, name); i >= 0 {
		return m[i].Value
	}
	return nil
}

// Put replaces or appends an entry of a map, which must not be shared yet.
func Put(m schemas.Map, name string, v any) schemas.Map {
	if i := index(m, name); i >= 0 {
		m[i].Value = v
		return m
	}
	return append(m, schemas.Entry{Key: name, Value: v})
}

// With returns a copy of a map with the given entries replaced or added. The entries are in the order in which Java
// iterates over a HashMap that was copied from the map.
func With(m schemas.Map, changes ...schemas.Entry) schemas.Map {
	changed := slices.Clone(m)
	for _, e := range changes {
		changed = Put(changed, Name(e), e.Value)
	}
	capacity := 16
	if len(m) > 0 {
		capacity = len(m)*4/3 + 1
	}
	java.SizedHashOrder(changed, capacity, Name)
	return changed
}
