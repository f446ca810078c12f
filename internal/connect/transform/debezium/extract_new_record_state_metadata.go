package debezium

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// metadata is the list of envelope fields that add.fields adds to the row, or that add.headers adds as headers.
type metadata struct {
	option  string
	inSink  bool
	wanted  []reference
	found   cache.Cache[*schemas.Schema, []addition]
	derived cache.Cache[[2]*schemas.Schema, *schemas.Schema] // keyed by the schemas of the envelope and the row
}

// reference is an item of add.fields or add.headers: [block.]field[:name].
type reference struct{ block, field, name string }

// addition is a reference that has been resolved against one envelope schema.
type addition struct {
	schemas.Field
	// block is the index of the field's block in the envelope, or -1. If the block is null, so is the added value.
	block int
	path  smt.Path
	// implied is the default of a field in the source block. Debezium leaves the field unset when it has that value,
	// and therefore adds a null in its place.
	implied any
}

// fieldBlocks gives the block of each field that is not in the source block. "" stands for the envelope itself.
var fieldBlocks = map[string]string{
	"op": "", "ts_ms": "", "ts_us": "", "ts_ns": "",
	"id": "transaction", "total_order": "transaction", "data_collection_order": "transaction",
}

func metadataOption(c smt.Config, option string) *metadata {
	m := &metadata{option: c.Key(option), inSink: c.InSink}
	for _, item := range c.List(option) {
		place, name, _ := strings.Cut(item, ":")
		if strings.Contains(name, ":") {
			c.Fail(option, "has the item %.80q", item).WithFix("write field, block.field or either with :name")
		}
		var ref reference
		if steps := strings.Split(place, "."); len(steps) > 1 {
			ref = reference{block: steps[0], field: steps[1], name: steps[0] + "_" + steps[1]}
		} else if block, known := fieldBlocks[place]; known {
			ref = reference{block: block, field: place, name: place}
		} else {
			ref = reference{block: "source", field: place, name: place}
		}
		ref.name = c.Text(option+".prefix") + cmp.Or(name, ref.name)
		m.wanted = append(m.wanted, ref)
	}
	return m
}

// additions looks for each field in its block, and then in the envelope itself. Like Debezium, it skips a field that
// is in neither.
func (m *metadata) additions(envelope *schemas.Schema) ([]addition, error) {
	return m.found.Get(envelope, func() (found []addition, _ error) {
		for _, ref := range m.wanted {
			a := addition{block: -1, path: smt.Path{ref.block, ref.field}}
			if ref.block != "" {
				if a.block = envelope.Index(ref.block); a.block < 0 {
					return nil, smt.MissingFieldError(m.option, ref.block, envelope)
				}
			}
			if a.path.Schema(envelope) == nil {
				a.path = smt.Path{ref.field}
			}
			if original := a.path.Schema(envelope); original != nil {
				a.Name, a.Schema = ref.name, new(*original)
				a.Schema.Optional, a.Schema.Default = true, nil
				if ref.block == "source" && !m.inSink {
					a.implied = original.Default
				}
				found = append(found, a)
			}
		}
		return found, nil
	})
}

func (a *addition) value(envelope *schemas.Struct) any {
	if a.block >= 0 && envelope.Values[a.block] == nil {
		return nil
	}
	v, _ := a.path.Value(envelope, smt.KeepNulls) // Value cannot fail, because the path is in the schema.
	if a.implied != nil && equal(v, a.implied) {
		return nil
	}
	return v
}

// addFields appends the listed fields to the row. It rebuilds the row's schema even if there is nothing to add, so
// that the schema is no longer optional.
func (m *metadata) addFields(r *record.Record, envelope *schemas.Struct) error {
	row, err := smt.AsStruct(r.Value.Value)
	if err != nil {
		return err
	}
	additions, err := m.additions(envelope.Schema)
	if err != nil {
		return err
	}
	schema, err := m.derived.Get([2]*schemas.Schema{envelope.Schema, row.Schema}, func() (*schemas.Schema, error) {
		s, fields := smt.BaseSchema(row.Schema), slices.Clone(row.Schema.Fields)
		for _, a := range additions {
			fields = append(fields, a.Field)
		}
		return s, smt.AddFields(s, fields...)
	})
	if err != nil {
		return err
	}
	extended := smt.KeepNulls.Copy(row, schema)
	for _, a := range additions {
		extended.Values = append(extended.Values, a.value(envelope))
	}
	r.Value = smt.Datum(extended)
	return nil
}

func (m *metadata) addHeaders(r *record.Record, envelope *schemas.Struct) error {
	additions, err := m.additions(envelope.Schema)
	for _, a := range additions {
		smt.AddHeader(r, a.Name, record.Datum{Schema: a.Schema, Value: a.value(envelope)})
	}
	return err
}

// addToTombstone adds the operation, which is all that is known of a tombstone.
func (m *metadata) addToTombstone(r *record.Record) {
	for _, ref := range m.wanted {
		if ref.field == "op" {
			smt.AddHeader(r, ref.name, record.Datum{Schema: requiredString, Value: "d"})
		}
	}
}
