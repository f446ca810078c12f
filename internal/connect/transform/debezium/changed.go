package debezium

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var extractChangedRecordState = smt.Class{
	Name:        javaPackage + "ExtractChangedRecordState",
	Definitions: properties.Definitions{{Name: "header.changed.name"}, {Name: "header.unchanged.name"}, smt.NullOption},
	HeaderList:  smt.SameList,
	New: func(c smt.Config) smt.Func {
		addChanged, addUnchanged := listHeader(c.Text("header.changed.name")), listHeader(c.Text("header.unchanged.name"))
		nulls, updatesOnly := c.NullsBefore(3, 0), c.Debezium.Before(3, 1)
		return func(r *record.Record) error {
			envelope := envelopeOf(r)
			if envelope == nil {
				return nil
			}
			changed, unchanged := []any{}, []any{}
			if before, after := nestedStruct(envelope, "before"), nestedStruct(envelope, "after"); before != nil && after != nil {
				changed, unchanged = compareRows(before, after, nulls)
			} else if updatesOnly {
				return nil
			}
			addChanged(r, changed)
			addUnchanged(r, unchanged)
			return nil
		}
	},
}

// listHeader returns a function that adds a header with a list of field names. The function does nothing if the
// header's name is empty.
func listHeader(name string) func(*record.Record, []any) {
	schema := &schemas.Schema{Type: schemas.TypeArray, Optional: true, Name: name, Value: optionalString}
	return func(r *record.Record, fields []any) {
		if name != "" {
			smt.AddHeader(r, name, record.Datum{Schema: schema, Value: fields})
		}
	}
}

func compareRows(before, after *schemas.Struct, nulls smt.Nulls) (changed, unchanged []any) {
	changed, unchanged = []any{}, []any{}
	for i, f := range after.Schema.Fields {
		old := nulls.Field(before, f.Name)
		if old.Schema != nil && equal(old.Value, nulls.At(after, i)) && before.Exact[f.Name] == after.Exact[f.Name] {
			unchanged = append(unchanged, f.Name)
		} else {
			changed = append(changed, f.Name)
		}
	}
	return changed, unchanged
}

// equal compares values as Java's equals does: NaN equals itself, 0.0 is not -0.0, and the decimal 1.0 is not 1.00.
func equal(a, b any) bool {
	switch a := a.(type) {
	case float32:
		return equalAs(a, b, func(a, b float32) bool { return equal(float64(a), float64(b)) })
	case float64:
		return equalAs(a, b, func(a, b float64) bool {
			return cmp.Compare(a, b) == 0 && (a != 0 || math.Signbit(a) == math.Signbit(b))
		})
	case []byte:
		return equalAs(a, b, bytes.Equal)
	case time.Time:
		return equalAs(a, b, time.Time.Equal)
	case schemas.Decimal:
		return equalAs(a, b, func(a, b schemas.Decimal) bool { return a.Scale == b.Scale && a.Unscaled.Cmp(b.Unscaled) == 0 })
	case []any:
		return equalAs(a, b, func(a, b []any) bool { return slices.EqualFunc(a, b, equal) })
	case *schemas.Struct:
		return equalAs(a, b, func(a, b *schemas.Struct) bool { return slices.EqualFunc(a.Values, b.Values, equal) })
	case schemas.Map:
		// Equal maps have their entries in the same order, because Postgres sorts the keys of an hstore.
		return equalAs(a, b, func(a, b schemas.Map) bool {
			return slices.EqualFunc(a, b, func(a, b schemas.Entry) bool { return equal(a.Key, b.Key) && equal(a.Value, b.Value) })
		})
	default:
		return a == b
	}
}

// equalAs reports whether b has the type of a, and equals a according to same.
func equalAs[T any](a T, b any, same func(T, T) bool) bool {
	other, ok := b.(T)
	return ok && same(a, other)
}
