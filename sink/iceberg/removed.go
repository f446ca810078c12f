package iceberg

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
)

// The first release took the field of a dropped or an excluded column out of the schema and the State, and left its
// values in the files. Only the table's earlier schemas say which column the field held. The field does not return to
// the schema, since its column may have been excluded under another name.

// findRemoved fills in Removed, for each changelog that has had fields which the State does not account for.
func (s *Sink) findRemoved(ctx context.Context) error {
	incomplete := slices.DeleteFunc(slices.Clone(s.state.Changelogs), func(c *Changelog) bool {
		return s.opened[c.Name] == nil || len(headerFields)+len(c.Fields)+len(c.Removed)+len(c.Erased) == c.LastField
	})
	return s.forEachChangelog(ctx, incomplete, func(_ context.Context, c *Changelog, h *handle) error {
		schemas, known := h.schemasInOrder(), slices.Concat(c.Fields, c.Removed, c.Erased)
		for id := len(headerFields) + 1; id <= c.LastField; id++ {
			if !slices.ContainsFunc(known, func(f Field) bool { return f.ID == id }) {
				c.Removed = append(c.Removed, Field{ID: id, Source: lastColumnName(schemas, id), Obsolete: true})
			}
		}
		return nil
	})
}

func (v *version) schemasInOrder() []*iceberg.Schema {
	return slices.SortedFunc(slices.Values(v.Schemas()), func(a, b *iceberg.Schema) int { return a.ID - b.ID })
}

// lastColumnName returns the last name that a field's column is known to have had, or "" if no schema has the field.
func lastColumnName(schemas []*iceberg.Schema, id int) (name string) {
	for _, schema := range schemas {
		f, found := schema.FindFieldByID(id)
		if !found {
			continue
		}
		var retyped bool
		name = strings.TrimSuffix(f.Name, "$"+strconv.Itoa(id))
		if name, retyped = strings.CutSuffix(name, "$v"+strconv.Itoa(id)); !retyped {
			continue
		}
		// The column continued in a later field, which has its later names.
		if next, found := schema.FindFieldByName(name); found && next.ID > id {
			return lastColumnName(schemas, next.ID)
		}
	}
	return name
}

// rewritingSchema returns the schema for a file that replaces other files: the current schema, plus the removed fields
// that are not erased.
func (v *version) rewritingSchema(removed []Field) *iceberg.Schema {
	kept := map[int]iceberg.NestedField{}
	for _, schema := range v.schemasInOrder() {
		for _, r := range removed {
			if f, found := schema.FindFieldByID(r.ID); found {
				f.Name += "$v" + strconv.Itoa(f.ID) // Another field may have taken its name.
				kept[f.ID] = f
			}
		}
	}
	fields := v.CurrentSchema().Fields()
	for _, id := range slices.Sorted(maps.Keys(kept)) {
		fields = append(fields, kept[id])
	}
	return iceberg.NewSchema(0, fields...)
}
