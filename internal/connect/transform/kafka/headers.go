package kafka

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var insertHeader = smt.Class{
	Name: javaPackage + "InsertHeader",
	Definitions: properties.Definitions{
		{Name: "header", Required: true},
		{
			Name: "value.literal",
			Note: "Required, but may be empty. The value is parsed as in Connect, so 1.0 is the number 1. " +
				"A list or a map is rejected.",
		},
	},
	New: func(c smt.Config) smt.Func {
		name := c.Text("header")
		literal, err := parseLiteral(c.Text("value.literal"))
		if err != nil {
			c.Fail("value.literal", "%w", err)
		} else if !c.Has("value.literal") {
			c.Fail("value.literal", "is required").WithFix("set it")
		}
		return func(r *record.Record) error {
			smt.AddHeader(r, name, literal)
			return nil
		}
	},
}

var dropHeaders = smt.Class{
	Name:        javaPackage + "DropHeaders",
	Definitions: properties.Definitions{{Name: "headers", Kind: properties.List, Required: true}},
	New: func(c smt.Config) smt.Func {
		names := c.List("headers")
		return func(r *record.Record) error {
			smt.DropHeaders(r, names)
			return nil
		}
	},
}

var headerFrom = smt.Class{
	Name:        javaPackage + "HeaderFrom",
	Sides:       smt.KeyOrValue,
	Definitions: slices.Concat(smt.MoveOptions, properties.Definitions{smt.NullOption}),
	New: func(c smt.Config) smt.Func {
		h := headerMaker{Config: c}
		h.fields, h.headers, h.move = c.Moves()
		h.remover = smt.Reshaper{Nulls: c.Nulls(), Rename: smt.Dropping(h.fields)}
		return h.apply
	},
}

type headerMaker struct {
	smt.Config
	fields, headers []string
	move            bool
	remover         smt.Reshaper
}

func (h *headerMaker) apply(r *record.Record) error {
	d := h.Side.Of(r)
	if d.Schema == nil {
		return h.fromMap(r, d)
	}
	s, err := smt.AsStruct(d.Value)
	if err != nil {
		return err
	}
	for i, name := range h.fields {
		field := h.remover.Nulls.Field(s, name)
		if field.Schema == nil {
			return smt.MissingFieldError(h.Key("fields"), name, s.Schema)
		}
		smt.AddHeader(r, h.headers[i], field)
	}
	if h.move {
		return h.remover.Apply(d)
	}
	return nil
}

func (h *headerMaker) fromMap(r *record.Record, d *record.Datum) error {
	m, err := smt.AsMap(d.Value)
	if err != nil {
		return err
	}
	for i, name := range h.fields {
		smt.AddHeader(r, h.headers[i], record.Datum{Value: smt.Get(m, name)})
	}
	d.Value = slices.DeleteFunc(smt.With(m), func(e schemas.Entry) bool { return h.move && slices.Contains(h.fields, smt.Name(e)) })
	return nil
}
