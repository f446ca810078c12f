package debezium

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// fieldDropper removes the fields that a header lists.
type fieldDropper struct {
	header                string
	fromKey, onlyOptional bool
	nulls                 smt.Nulls
	// reshapers holds a Reshaper for each set of dropped fields. Its keys are the fields' names, joined.
	reshapers cache.Cache[string, *smt.Reshaper]
}

func newFieldDropper(c smt.Config) *fieldDropper {
	f := &fieldDropper{
		header:       c.Text("drop.fields.header.name"),
		fromKey:      c.Bool("drop.fields.from.key"),
		onlyOptional: c.Bool("drop.fields.keep.schema.compatible"),
	}
	if f.header != "" {
		f.nulls = c.Nulls()
	}
	return f
}

func (f *fieldDropper) apply(r *record.Record, _ *schemas.Struct) error {
	header, _ := smt.FirstHeader(r, f.header)
	if f.header == "" || header.Value == nil {
		return nil
	}
	listed, ok := header.Value.([]any)
	if !ok {
		return check.Errorf("header %q holds %s", f.header, smt.Describe(header.Value)).
			WithFix("set drop.fields.header.name to a header that lists fields, such as one from ExtractChangedRecordState")
	}
	if f.fromKey {
		if err := f.drop(&r.Key, listed); err != nil {
			return err
		}
	}
	return f.drop(&r.Value, listed)
}

func (f *fieldDropper) drop(d *record.Datum, listed []any) error {
	s, ok := d.Value.(*schemas.Struct)
	if !ok {
		return nil
	}
	var names []string
	for _, item := range listed {
		name, _ := item.(string)
		if schema := smt.KeepNulls.Field(s, name).Schema; !f.onlyOptional || schema != nil && schema.Optional {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil
	}
	reshaper, _ := f.reshapers.Get(strings.Join(names, "\x00"), func() (*smt.Reshaper, error) {
		return &smt.Reshaper{Rename: smt.Dropping(names), Nulls: f.nulls}, nil
	})
	return reshaper.Apply(d)
}
