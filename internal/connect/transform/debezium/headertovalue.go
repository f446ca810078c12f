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
		g := &grafter{headers: headers, move: move, nulls: c.Nulls()}
		for _, field := range fields {
			g.paths = append(g.paths, strings.Split(field, "."))
		}
		return g.apply
	},
}

// grafter puts headers into the value, at any depth.
type grafter struct {
	headers []string
	paths   []smt.Path
	move    bool
	nulls   smt.Nulls
	derived cache.Cache[grafting, *schemas.Schema]
}

// grafting is a schema with the headers that a record has: their places in the
// config and their schemas, as text.
type grafting struct {
	old     *schemas.Schema
	headers string
}

// graft is a header on its way to a field.
type graft struct {
	path smt.Path
	record.Datum
}

func (g *grafter) apply(r *record.Record) error {
	if r.Value.Value == nil {
		return nil
	}
	old, err := smt.AsStruct(r.Value.Value)
	if err != nil {
		return err
	}
	var grafts []graft
	var key []byte
	for _, h := range r.Headers {
		if i := slices.Index(g.headers, h.Name); i >= 0 {
			if h.Schema == nil {
				return check.Errorf("header %q has no schema, which a field needs", h.Name).WithFix("leave it out of headers")
			}
			grafts = append(grafts, graft{g.paths[i], h.Datum})
			key = schemas.AppendJSONSchema(strconv.AppendInt(key, int64(i), 10), h.Schema)
		}
	}
	if grafts == nil {
		return nil
	}
	schema, err := g.derived.Get(grafting{old.Schema, string(key)}, func() (*schemas.Schema, error) { return graftSchema(old.Schema, grafts) })
	if err != nil {
		return err
	}
	r.Value = smt.Datum(graftValue(old, schema, grafts, g.nulls))
	if g.move {
		smt.DropHeaders(r, g.headers)
	}
	return nil
}

// under returns the grafts that go inside a field, with their paths from there.
func under(grafts []graft, field string) (inner []graft) {
	for _, g := range grafts {
		if len(g.path) > 1 && g.path[0] == field {
			inner = append(inner, graft{g.path[1:], g.Datum})
		}
	}
	return inner
}

// graftSchema adds the plain fields first, and then the structs that are
// missing. A field that exists keeps its schema.
func graftSchema(old *schemas.Schema, grafts []graft) (*schemas.Schema, error) {
	s := smt.Basics(old)
	s.Fields = slices.Clone(old.Fields)
	for _, g := range grafts {
		if len(g.path) == 1 && s.Index(g.path[0]) < 0 {
			s.Fields = append(s.Fields, schemas.Field{Name: g.path[0], Schema: g.Schema})
		}
	}
	for _, g := range grafts {
		if s.Index(g.path[0]) < 0 {
			s.Fields = append(s.Fields, schemas.Field{Name: g.path[0], Schema: &schemas.Schema{Type: schemas.TypeStruct}})
		}
	}
	for i, f := range s.Fields {
		inner := under(grafts, f.Name)
		if inner == nil {
			continue
		}
		if f.Schema.Type != schemas.TypeStruct {
			return nil, check.Errorf("field %q is of type %s, and cannot hold another", f.Name, f.Schema.Type).WithFix("correct fields")
		}
		nested, err := graftSchema(f.Schema, inner)
		if err != nil {
			return nil, err
		}
		nested.Optional, s.Fields[i].Schema = i >= len(old.Fields), nested
	}
	return s, nil
}

// graftValue leaves a null struct null, and makes those that the old schema lacks.
func graftValue(old *schemas.Struct, schema *schemas.Schema, grafts []graft, nulls smt.Nulls) *schemas.Struct {
	s := nulls.Copy(old, schema)
	s.Values = s.Values[:len(schema.Fields)]
	for i, f := range schema.Fields {
		if inner := under(grafts, f.Name); inner != nil {
			if nested, ok := s.Values[i].(*schemas.Struct); ok {
				s.Values[i] = graftValue(nested, f.Schema, inner, nulls)
			} else if i >= len(old.Values) {
				s.Values[i] = graftValue(&schemas.Struct{}, f.Schema, inner, nulls)
			}
		}
	}
	for _, g := range grafts {
		if len(g.path) == 1 {
			s.Values[schema.Index(g.path[0])] = g.Value
			delete(s.Exact, g.path[0])
		}
	}
	return s
}
