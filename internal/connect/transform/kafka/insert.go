package kafka

import (
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var insertField = smt.Class{
	Name:  javaPackage + "InsertField",
	Sides: smt.KeyOrValue,
	Definitions: properties.Definitions{
		{Name: "topic.field"},
		{Name: "partition.field"},
		{Name: "offset.field", Note: "Supported only in a sink connector."},
		{Name: "timestamp.field"},
		{Name: "static.field"},
		{Name: "static.value"},
		smt.NullOption,
	},
	New: newInserter,
}

type inserter struct {
	side     smt.Side
	reshaper smt.Reshaper
	// getters holds, for each of the reshaper's added fields, the function that returns its value.
	getters []func(*record.Record) any
}

func newInserter(c smt.Config) smt.Func {
	in := inserter{side: c.Side, reshaper: smt.Reshaper{Nulls: c.Nulls()}}
	static := any(c.Text("static.value"))
	in.add(c.Text("topic.field"), schemas.Schema{Type: schemas.TypeString}, func(r *record.Record) any { return r.Topic })
	in.add(c.Text("partition.field"), schemas.Schema{Type: schemas.TypeInt32}, partitionOf)
	in.add(c.Text("offset.field"), schemas.Schema{Type: schemas.TypeInt64}, func(r *record.Record) any { return r.Offset })
	in.add(c.Text("timestamp.field"), timeSchemas["Timestamp"], timestampOf)
	in.add(c.Text("static.field"), schemas.Schema{Type: schemas.TypeString}, func(*record.Record) any { return static })
	switch {
	case c.Text("offset.field") != "" && !c.InSink:
		c.Fail("offset.field", "fails in Connect too, since a record has no offset before it is written").
			WithFix("remove it")
	case in.getters == nil:
		c.Fail("static.field", "is not set, nor is any other field to insert").WithFix("set one")
	case c.Text("static.field") != "" && !c.Has("static.value"):
		c.Fail("static.value", "is required with %s", c.Key("static.field")).WithFix("set it")
	}
	return in.apply
}

func partitionOf(r *record.Record) any {
	if r.Partition == record.AnyPartition {
		return nil
	}
	return r.Partition
}

func timestampOf(r *record.Record) any {
	if r.Timestamp.IsZero() {
		return nil
	}
	return r.Timestamp
}

// add adds a field to insert, unless spec is empty. spec is the field's name, which may end in ! for a required field
// or in ? for an optional one.
func (in *inserter) add(spec string, schema schemas.Schema, get func(*record.Record) any) {
	if spec == "" {
		return
	}
	name, required := strings.CutSuffix(spec, "!")
	if !required {
		name, schema.Optional = strings.TrimSuffix(name, "?"), true
	}
	in.reshaper.Added = append(in.reshaper.Added, schemas.Field{Name: name, Schema: &schema})
	in.getters = append(in.getters, get)
}

func (in *inserter) apply(r *record.Record) error {
	d := in.side.Of(r)
	if d.Value == nil {
		return nil
	}
	values := make([]any, len(in.getters))
	for i, get := range in.getters {
		values[i] = get(r)
	}
	if d.Schema != nil {
		return in.reshaper.Apply(d, values...)
	}
	old, err := smt.AsMap(d.Value)
	if err != nil {
		return err
	}
	var entries []schemas.Entry
	for i, v := range values {
		if t, ok := v.(time.Time); ok {
			v = t.UnixMilli()
		}
		if v != nil {
			entries = append(entries, schemas.Entry{Key: in.reshaper.Added[i].Name, Value: v})
		}
	}
	d.Value = smt.With(old, entries...)
	return nil
}
