package debezium

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var extractNewRecordState = smt.Class{
	Name:    javaPackage + "ExtractNewRecordState",
	Diverts: func(c smt.Config) bool { return c.Text("route.by.field") != "" },
	Definitions: slices.Concat(deletionOptions, properties.Definitions{
		{Name: "add.fields", Kind: properties.List},
		{Name: "add.fields.prefix", Default: "__"},
		{Name: "add.headers", Kind: properties.List},
		{Name: "add.headers.prefix", Default: "__"},
		{Name: "route.by.field"},
		{Name: "drop.fields.header.name"},
		{Name: "drop.fields.from.key", Kind: properties.Bool, Default: "false"},
		{Name: "drop.fields.keep.schema.compatible", Kind: properties.Bool, Default: "true"},
		smt.NullOption,
	}),
	HeaderList: smt.SameList,
	New:        newUnwrapper,
}

// unwrapper replaces an envelope with its row.
type unwrapper struct {
	headers         *metadata
	keepsTombstones bool
	// These are the steps for each kind of event. Their order decides the order of the fields, and which fields can be
	// dropped.
	written, deleted, truncated []step
}

// step is one part of unwrapping an event. When the first step runs, the record's value is the envelope's row, if the
// envelope has one.
type step func(r *record.Record, envelope *schemas.Struct) error

func newUnwrapper(c smt.Config) smt.Func {
	deletes, keepsTombstones := readDeletion(c)
	u := &unwrapper{headers: metadataOption(c, "add.headers"), keepsTombstones: keepsTombstones, truncated: []step{dropRecord}}
	reroute := rerouter(columnOption(c, "route.by.field"))
	addFields, dropFields := metadataOption(c, "add.fields").addFields, newFieldDropper(c).apply
	u.written = []step{reroute, addFields, dropFields}

	switch deletes {
	case dropDelete:
		u.deleted = []step{dropRecord}
	case tombstoneDelete:
		u.deleted = []step{reroute, removeValue, dropFields}
	case emptyDelete:
		u.deleted = []step{reroute, emptyValue, dropFields}
		if c.Debezium.Before(2, 1) {
			u.truncated = []step{emptyValue}
		}
	case rewriteDelete:
		mark := deletedMarker(c.Nulls())
		if c.Debezium.Before(2, 5) {
			u.written = []step{reroute, addFields, dropFields, mark("false")}
			u.deleted = []step{dropFields, addFields, mark("true")}
		} else {
			u.written = []step{mark("false"), reroute, addFields, dropFields}
			u.deleted = []step{reroute, mark("true"), dropFields, addFields}
		}
	}
	return u.apply
}

func (u *unwrapper) apply(r *record.Record) error {
	if r.Value.Value == nil {
		if !u.keepsTombstones {
			return smt.ErrDrop
		}
		u.headers.addToTombstone(r)
		return nil
	}
	envelope := envelopeOf(r)
	if envelope == nil {
		return nil
	}
	if err := u.headers.addHeaders(r, envelope); err != nil {
		return err
	}
	steps := u.truncated
	if after := nestedStruct(envelope, "after"); after != nil {
		r.Value, steps = smt.Datum(after), u.written
	} else if before := nestedStruct(envelope, "before"); before != nil {
		r.Value, steps = smt.Datum(before), u.deleted
	}
	for _, run := range steps {
		if err := run(r, envelope); err != nil {
			return err
		}
	}
	return nil
}

func dropRecord(*record.Record, *schemas.Struct) error { return smt.ErrDrop }

func removeValue(r *record.Record, _ *schemas.Struct) error {
	r.Value = record.Datum{}
	return nil
}

func emptyValue(r *record.Record, envelope *schemas.Struct) error {
	r.Value = smt.KeepNulls.Field(envelope, "after")
	return nil
}

// deletedMarker returns a function that makes steps which add the field __deleted. The steps share the schemas that
// they derive.
func deletedMarker(nulls smt.Nulls) func(deleted string) step {
	reshaper := &smt.Reshaper{Added: []schemas.Field{{Name: "__deleted", Schema: optionalString}}, Nulls: nulls}
	return func(deleted string) step {
		return func(r *record.Record, _ *schemas.Struct) error { return reshaper.Apply(&r.Value, deleted) }
	}
}

// rerouter returns the step that takes a record's topic from the column that route.by.field names.
func rerouter(route column) step {
	return func(r *record.Record, _ *schemas.Struct) error {
		row, ok := r.Value.Value.(*schemas.Struct)
		if !ok || route.name == "" {
			return nil
		}
		v, err := route.readAs(row, schemas.TypeString)
		if topic, _ := v.(string); !isBlank(topic) {
			r.Topic = topic
		}
		return err
	}
}
