package debezium

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var headerToValue = smt.Class{
	Name:        javaPackage + "HeaderToValue",
	Definitions: slices.Concat(smt.MoveOptions, properties.Definitions{smt.NullOption}),
	HeaderList:  smt.SameList,
	New: func(c smt.Config) smt.Func {
		fields, headers, move := c.Moves()
		g := &headerInserter{headers: headers, move: move, nulls: c.Nulls()}
		for _, field := range fields {
			g.paths = append(g.paths, strings.Split(field, "."))
		}
		return g.apply
	},
}

// headerInserter copies or moves headers into fields of the record's value, at any depth.
type headerInserter struct {
	headers []string
	paths   []smt.Path
	move    bool
	nulls   smt.Nulls
	derived cache.Cache[insertionKey, *schemas.Schema]
}

// insertionKey is what a derived schema depends on: the old schema, and the configured headers that the record has.
// The headers are encoded as text, each as its index in the config followed by its schema.
type insertionKey struct {
	old     *schemas.Schema
	headers string
}

// insertion is a header's value with the path of the field that it goes into.
type insertion struct {
	path smt.Path
	record.Datum
}

func (g *headerInserter) apply(r *record.Record) error {
	if r.Value.Value == nil {
		return nil
	}
	old, err := smt.AsStruct(r.Value.Value)
	if err != nil {
		return err
	}
	var insertions []insertion
	var key []byte
	for _, h := range r.Headers {
		if i := slices.Index(g.headers, h.Name); i >= 0 {
			if h.Schema == nil {
				return check.Errorf("header %q has no schema, which a field needs", h.Name).
					WithFix("remove it from the option headers")
			}
			insertions = append(insertions, insertion{g.paths[i], h.Datum})
			key = schemas.AppendJSONSchema(strconv.AppendInt(key, int64(i), 10), h.Schema)
		}
	}
	if insertions == nil {
		return nil
	}
	schema, err := g.derived.Get(insertionKey{old.Schema, string(key)}, func() (*schemas.Schema, error) {
		return schemaWithHeaders(old.Schema, insertions)
	})
	if err != nil {
		return err
	}
	r.Value = smt.Datum(valueWithHeaders(old, schema, insertions, g.nulls))
	if g.move {
		smt.DropHeaders(r, g.headers)
	}
	return nil
}

// insertionsUnder returns the insertions that go inside a field, with their paths relative to that field.
func insertionsUnder(insertions []insertion, field string) (inner []insertion) {
	for _, g := range insertions {
		if len(g.path) > 1 && g.path[0] == field {
			inner = append(inner, insertion{g.path[1:], g.Datum})
		}
	}
	return inner
}

// schemaWithHeaders returns a schema with the inserted fields. It adds the plain fields first, and then the structs
// that are missing. A field that already exists keeps its schema.
func schemaWithHeaders(old *schemas.Schema, insertions []insertion) (*schemas.Schema, error) {
	s := smt.BaseSchema(old)
	s.Fields = slices.Clone(old.Fields)
	for _, g := range insertions {
		if len(g.path) == 1 && s.Index(g.path[0]) < 0 {
			s.Fields = append(s.Fields, schemas.Field{Name: g.path[0], Schema: g.Schema})
		}
	}
	for _, g := range insertions {
		if s.Index(g.path[0]) < 0 {
			s.Fields = append(s.Fields, schemas.Field{Name: g.path[0], Schema: &schemas.Schema{Type: schemas.TypeStruct}})
		}
	}
	for i, f := range s.Fields {
		inner := insertionsUnder(insertions, f.Name)
		if inner == nil {
			continue
		}
		if f.Schema.Type != schemas.TypeStruct {
			return nil, check.Errorf("field %q is of type %s, and cannot hold another field", f.Name, f.Schema.Type).
				WithFix("correct the paths in the option fields")
		}
		nested, err := schemaWithHeaders(f.Schema, inner)
		if err != nil {
			return nil, err
		}
		nested.Optional, s.Fields[i].Schema = i >= len(old.Fields), nested
	}
	return s, nil
}

// valueWithHeaders returns a copy of a struct with the headers inserted. It creates the nested structs that the old
// schema lacks, but a nested struct that is null stays null.
func valueWithHeaders(old *schemas.Struct, schema *schemas.Schema, insertions []insertion, nulls smt.Nulls) *schemas.Struct {
	s := nulls.Copy(old, schema)
	s.Values = s.Values[:len(schema.Fields)]
	for i, f := range schema.Fields {
		if inner := insertionsUnder(insertions, f.Name); inner != nil {
			if nested, ok := s.Values[i].(*schemas.Struct); ok {
				s.Values[i] = valueWithHeaders(nested, f.Schema, inner, nulls)
			} else if i >= len(old.Values) {
				s.Values[i] = valueWithHeaders(&schemas.Struct{}, f.Schema, inner, nulls)
			}
		}
	}
	for _, g := range insertions {
		if len(g.path) == 1 {
			s.Values[schema.Index(g.path[0])] = g.Value
			delete(s.Exact, g.path[0])
		}
	}
	return s
}
