package iceberg

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

// headFields come before a table's own, with the ids from 1.
var headFields = []iceberg.NestedField{
	{ID: 1, Name: "_op", Type: iceberg.PrimitiveTypes.String, Required: true, Doc: "I, U, D, R for a row of a copy, or T where all earlier rows end"},
	{ID: 2, Name: "_position", Type: iceberg.PrimitiveTypes.Int64, Required: true, Doc: "Unique, and in commit order"},
	{ID: 3, Name: "_captured_at_ms", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	{ID: 4, Name: "_commit_time", Type: iceberg.PrimitiveTypes.TimestampTz, Required: true},
	{ID: 5, Name: "_key", Type: iceberg.PrimitiveTypes.String, Doc: "The key's values, as a JSON array"},
	{ID: 6, Name: "_commit_lsn", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	{ID: 7, Name: "_copy", Type: iceberg.PrimitiveTypes.Int64, Doc: "The position of the copy that the change follows; null if a later copy includes it"},
	{ID: 8, Name: "_unchanged", Type: iceberg.PrimitiveTypes.String, Doc: "A digit for each field id: 1 where the row keeps its earlier value"},
}

// A Changelog is that of whichever table has a name in the source. It does no I/O.
type Changelog struct {
	Name Name `json:"name"`
	// Schema and Table are the source's name, and State is Table unless that differs from another only in case.
	Schema string `json:"schema"`
	Table  string `json:"table"`
	State  string `json:"state"`

	// Fields are in the order of their ids, of which LastField is the highest ever.
	Fields    []Field `json:"fields"`
	LastField int     `json:"last_field"`

	// Owner is the id of the table whose current state it gives, if any. That is its Lineage,
	// from the T at Copy up to Position, and has the fields of Columns, and of those the Key.
	Owner    string `json:"owner,omitempty"`
	Lineage  string `json:"lineage,omitempty"`
	Copy     int64  `json:"copy"`
	Position int64  `json:"position"`
	Columns  []int  `json:"columns,omitempty"`
	Key      []int  `json:"key,omitempty"`
	// Rows counts all that it has.
	Rows int64 `json:"rows"`
	// NoKeyChains is set while no update of the Lineage has both changed a key and left a value out.
	NoKeyChains bool `json:"no_key_chains,omitempty"`

	// Dropped are the earlier owners that the source has dropped.
	Dropped []DroppedTable `json:"dropped,omitempty"`
	// Removed are the fields that the first release took out of the schema and left in the files. Source is empty if it is not known.
	Removed []Field `json:"removed,omitempty"`
	// Erased are the fields of excluded columns, which no file may have.
	// Redactions rises whenever the files have to be searched for them.
	Erased     []Field `json:"erased,omitempty"`
	Redactions int     `json:"redactions,omitempty"`
}

// DroppedTable says how to read, from a Changelog, the last rows of a table that was dropped.
type DroppedTable struct {
	At       time.Time `json:"at"`
	Position int64     `json:"position"`
	// Columns is empty once a field of its key has been erased.
	Columns []int `json:"columns,omitempty"`
	Key     []int `json:"key,omitempty"`
}

// Field is one of a Changelog's own.
type Field struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Large is set if an update may leave its value out.
	Large bool `json:"large,omitempty"`
	// Owner, Column and Source are its table's id, and its own id and name there. Column is 0 until it is known.
	Owner  string `json:"owner"`
	Column int    `json:"column"`
	Source string `json:"source"`
	// Former has the same ids for the earlier tables of the changelog's name, whose values the field holds too.
	Former map[string]int `json:"former,omitempty"`
	// Retired is set once the column is dropped, or has another type and so another field.
	Retired bool           `json:"retired,omitempty"`
	Fill    InitialDefault `json:"fill,omitzero"`
}

// Field returns the one that has an id.
func (c *Changelog) Field(id int) *Field {
	return &c.Fields[slices.IndexFunc(c.Fields, func(f Field) bool { return f.ID == id })]
}

// AllFields returns the head's, and then its own.
func (c *Changelog) AllFields() []Field { return append(fieldsOf(headFields), c.Fields...) }

func fieldsOf(fixed []iceberg.NestedField) (fields []Field) {
	kinds := map[iceberg.Type]envelope.Kind{
		iceberg.PrimitiveTypes.String: envelope.Text, iceberg.PrimitiveTypes.Int64: envelope.Int64, iceberg.PrimitiveTypes.TimestampTz: envelope.TimestampTZ,
	}
	for _, f := range fixed {
		fields = append(fields, Field{ID: f.ID, Name: f.Name, Type: Type{Kind: kinds[f.Type]}})
	}
	return fields
}

func (c *Changelog) schema() *iceberg.Schema { return schemaOf(c.Fields) }

func schemaOf(own []Field) *iceberg.Schema {
	fields := slices.Clone(headFields)
	for _, f := range own {
		fields = append(fields, iceberg.NestedField{ID: f.ID, Name: f.Name, Type: f.Type.iceberg()})
	}
	return iceberg.NewSchema(0, fields...)
}

// bind returns the field of each of a table's columns, or 0 for one that is about
// to be dropped. It adds and widens fields as needed.
func (c *Changelog) bind(t *envelope.Table) []int {
	ids := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		if column.ID == 0 && t.Status != envelope.Unmirrored {
			continue
		}
		wanted := typeOf(column.Type, slices.Contains(t.Key, i))
		fits := func(f Field) bool {
			return !f.Retired && !slices.Contains(ids, f.ID) && (f.Type.Holds(wanted) || wanted.Holds(f.Type))
		}
		at := slices.IndexFunc(c.Fields, func(f Field) bool { return fits(f) && f.Owner == t.ID && f.Column == column.ID && column.ID > 0 })
		if at < 0 {
			at = slices.IndexFunc(c.Fields, func(f Field) bool {
				return fits(f) && f.Source == column.Name && (f.Owner != t.ID || f.Column == 0 || column.ID == 0)
			})
		}
		if at < 0 {
			c.LastField++
			at, c.Fields = len(c.Fields), append(c.Fields, Field{ID: c.LastField, Type: wanted, Owner: t.ID, Source: column.Name})
			c.name(&c.Fields[at], column.Name)
		}
		f := &c.Fields[at]
		ids[i], f.Large = f.ID, f.Large || column.Type.CanBeAbsent()
		if wanted.Holds(f.Type) {
			f.Type = wanted
		}
		if column.ID > 0 && t.Status != envelope.Unmirrored {
			c.assign(*f, t.ID, column.ID)
		}
	}
	return ids
}

// assign gives a field to a table's column, along with the retired fields that have its earlier types.
func (c *Changelog) assign(f Field, owner string, column int) {
	for i, other := range c.Fields {
		if other.ID == f.ID || (other.Retired && f.Column > 0 && other.Owner == f.Owner && other.Column == f.Column) {
			c.Fields[i].Owner, c.Fields[i].Column, c.Fields[i].Former = owner, column, other.formerUnder(owner)
		}
	}
}

// formerUnder returns what Former has to be once the field has an owner.
func (f Field) formerUnder(owner string) map[string]int {
	if f.Owner == owner || f.Column == 0 || f.isDisowned() {
		return f.Former
	}
	former := map[string]int{f.Owner: f.Column}
	maps.Copy(former, f.Former)
	delete(former, owner)
	return former
}

// pruneFormer keeps in each field's Former only the tables that the mirror still has. Views share those maps, so it replaces them.
func (c *Changelog) pruneFormer(tables []*envelope.Table) {
	for i := range c.Fields {
		c.Fields[i].Former = maps.Clone(c.Fields[i].Former)
		maps.DeleteFunc(c.Fields[i].Former, func(id string, _ int) bool {
			return !slices.ContainsFunc(tables, func(t *envelope.Table) bool { return t.ID == id && t.Status != envelope.Dropped })
		})
	}
}

// disowned stands between a table's id and its source, in the Owner of a field that is from an earlier source.
const disowned = "@"

// disown keeps the fields from being matched by the ids that they had in a source, since another may use those for other columns.
func (c *Changelog) disown(source string) {
	for i := range c.Fields {
		c.Fields[i].Owner += disowned + source
		c.Fields[i].Former = nil
	}
}

func (f Field) isDisowned() bool { return strings.Contains(f.Owner, disowned) }

// name gives a field a name that no other has, whatever the case.
func (c *Changelog) name(f *Field, name string) {
	f.Name = ""
	for snowsql.Reserved(name) ||
		slices.ContainsFunc(c.Fields, func(other Field) bool { return strings.EqualFold(other.Name, name) }) ||
		slices.ContainsFunc(headFields, func(other iceberg.NestedField) bool { return strings.EqualFold(other.Name, name) }) {
		name += "$" + strconv.Itoa(f.ID)
	}
	f.Name = name
}

// adopt makes the current state that of a table. A field whose column is gone, or has
// another type, keeps its values. It keeps its name too, until a column needs that.
func (c *Changelog) adopt(t *envelope.Table) {
	c.Owner, c.Lineage, c.Columns, c.Key = t.ID, t.Lineage(), c.bind(t), nil
	for _, i := range t.Key {
		c.Key = append(c.Key, c.Columns[i])
	}
	for i := range c.Fields {
		f := &c.Fields[i]
		if at := slices.Index(c.Columns, f.ID); at < 0 {
			if slices.ContainsFunc(t.Columns, func(column envelope.Column) bool {
				return strings.EqualFold(f.Name, column.Name) || (!f.Retired && f.Owner == t.ID && f.Column == column.ID)
			}) {
				c.name(f, f.Source+"$v"+strconv.Itoa(f.ID))
			}
			f.Retired = true
		} else if f.Source != t.Columns[at].Name || strings.HasSuffix(f.Name, "$"+strconv.Itoa(f.ID)) {
			f.Source, f.Name = t.Columns[at].Name, ""
		}
	}
	for i := range c.Fields {
		if f := &c.Fields[i]; f.Name == "" {
			c.name(f, f.Source)
		}
	}
}
