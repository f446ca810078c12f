package debezium

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var extractNewRecordState = smt.Class{
	Name: javaPackage + "ExtractNewRecordState",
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
	// These are the stages of each kind of event. Their order decides the order
	// of the fields, and which of them can be dropped.
	written, deleted, truncated []stage
}

// stage works on a record whose value is, at first, the envelope's row.
type stage func(r *record.Record, envelope *schemas.Struct) error

func newUnwrapper(c smt.Config) smt.Func {
	deletes, keepsTombstones := readDeletion(c)
	u := &unwrapper{headers: metadataOption(c, "add.headers"), keepsTombstones: keepsTombstones, truncated: []stage{dropRecord}}
	reroute := rerouter(columnOption(c, "route.by.field"))
	addFields, dropFields := metadataOption(c, "add.fields").addFields, newFieldDropper(c).apply
	u.written = []stage{reroute, addFields, dropFields}

	switch deletes {
	case dropDelete:
		u.deleted = []stage{dropRecord}
	case tombstoneDelete:
		u.deleted = []stage{reroute, removeValue, dropFields}
	case emptyDelete:
		u.deleted = []stage{reroute, emptyValue, dropFields}
		if c.Debezium.Before(2, 1) {
			u.truncated = []stage{emptyValue}
		}
	case rewriteDelete:
		mark := marker(c.Nulls())
		if c.Debezium.Before(2, 5) {
			u.written = []stage{reroute, addFields, dropFields, mark("false")}
			u.deleted = []stage{dropFields, addFields, mark("true")}
		} else {
			u.written = []stage{mark("false"), reroute, addFields, dropFields}
			u.deleted = []stage{reroute, mark("true"), dropFields, addFields}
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
	stages := u.truncated
	if after := part(envelope, "after"); after != nil {
		r.Value, stages = smt.Datum(after), u.written
	} else if before := part(envelope, "before"); before != nil {
		r.Value, stages = smt.Datum(before), u.deleted
	}
	for _, run := range stages {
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

// marker returns stages that add the field __deleted, and share the schemas that they derive.
func marker(nulls smt.Nulls) func(deleted string) stage {
	reshaper := &smt.Reshaper{Added: []schemas.Field{{Name: "__deleted", Schema: optionalString}}, Nulls: nulls}
	return func(deleted string) stage {
		return func(r *record.Record, _ *schemas.Struct) error { return reshaper.Apply(&r.Value, deleted) }
	}
}

func rerouter(route column) stage {
	return func(r *record.Record, _ *schemas.Struct) error {
		row, ok := r.Value.Value.(*schemas.Struct)
		if !ok || route.name == "" {
			return nil
		}
		v, err := route.typed(row, schemas.TypeString)
		if topic, _ := v.(string); !blank(topic) {
			r.Topic = topic
		}
		return err
	}
}
