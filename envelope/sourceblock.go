package envelope

import (
	"strconv"

	"github.com/tailrace-cdc/tailrace/schemas"
)

var snapshotNames = [...]string{
	Streamed: `"false"`, InSnapshot: `"true"`, FirstInSnapshot: `"first"`, FirstInTable: `"first_in_data_collection"`,
	LastInTable: `"last_in_data_collection"`, LastInSnapshot: `"last"`, Incremental: `"incremental"`,
}

// SourceBlock returns the schema and the JSON of a source block on its own, for a record that is not a change.
// A table without a Name stands for its database. SourceBlock fails for an unknown connector.
func SourceBlock(t *Table, opts EncoderOptions, o *Origin) (*schemas.Schema, []byte, error) {
	c, err := connectorOf(t)
	if err != nil {
		return nil, nil, err
	}
	b := newSourceBlock(c, &opts, t)
	return b.field.Schema, b.append(nil, o)[len(`,"source":`):], nil
}

// A sourceBlock writes an envelope's "source" field, which says where a change came from. It writes the members that
// every connector has, and leaves the others to the database's originWriter.
type sourceBlock struct {
	field  schemas.Field
	origin originWriter
	// fineTimes is set if the release has ts_us and ts_ns.
	fineTimes bool
	marks     [len(snapshotNames)]string
	// head and database are the stretches of JSON that are the same in every record.
	head, database string
	time           timeWriter
}

func newSourceBlock(c connector, opts *EncoderOptions, t *Table) sourceBlock {
	r := opts.Release
	b := sourceBlock{
		field: sourceField(r, t.ConnectorName(), c.sourceFields(r)), origin: c.newOriginWriter(t, r),
		fineTimes: r.Since(2, 6), marks: snapshotNames,
		head: `,"source":{"version":"` + r.version() + `","connector":` + quote(t.ConnectorName()) +
			`,"name":` + quote(opts.Name) + `,"ts_ms":`,
		database: `,"db":` + quote(t.Database) + `,"sequence":`,
	}
	if !r.Since(2, 0) {
		b.marks[FirstInSnapshot], b.marks[FirstInTable], b.marks[LastInTable] = `"true"`, `"true"`, `"true"`
	}
	if opts.NullSnapshotMark {
		b.marks[Streamed] = "null"
	}
	return b
}

// sourceField describes the source block of a connector, given the fields that only that connector has.
func sourceField(r Release, connectorName string, own []schemas.Field) schemas.Field {
	mark := enumSchema([]string{"true", "last", "false", "incremental"})
	if r.Since(3, 1) {
		mark = enumSchema([]string{"true", "first", "first_in_data_collection", "last_in_data_collection", "last", "false", "incremental"})
	}
	mark.Optional, mark.Default = true, "false"

	s := logical(schemas.TypeStruct, "connector."+connectorName+".Source",
		schemas.Required("version", schemas.TypeString), schemas.Required("connector", schemas.TypeString),
		schemas.Required("name", schemas.TypeString), schemas.Required("ts_ms", schemas.TypeInt64),
		schemas.Field{Name: "snapshot", Schema: &mark},
		schemas.Required("db", schemas.TypeString), schemas.Optional("sequence", schemas.TypeString))
	if r.Since(2, 6) {
		s.Fields = append(s.Fields, schemas.Optional("ts_us", schemas.TypeInt64), schemas.Optional("ts_ns", schemas.TypeInt64))
	}
	if !r.Since(3, 1) {
		s.Version = 0
	}
	s.Fields = append(s.Fields, own...)
	return schemas.Field{Name: "source", Schema: &s}
}

// append appends a comma and the whole "source" member.
func (b *sourceBlock) append(dst []byte, o *Origin) []byte {
	dst = b.time.appendMillis(append(dst, b.head...), o.TimeMicros)
	dst = append(append(append(dst, `,"snapshot":`...), b.marks[o.Snapshot]...), b.database...)
	dst = b.origin.appendSequence(dst, o)
	if b.fineTimes {
		dst = b.time.appendFine(dst, o.TimeMicros, 0)
	}
	return append(b.origin.appendFields(dst, o), '}')
}

// appendKnown appends a member whose value is a number, or null for 0.
func appendKnown(dst []byte, member string, n uint64) []byte {
	dst = append(dst, member...)
	if n == 0 {
		return append(dst, "null"...)
	}
	return strconv.AppendUint(dst, n, 10)
}

// appendText appends a member whose value is a string, or null if the text is empty.
func appendText(dst []byte, member string, text []byte) []byte {
	dst = append(dst, member...)
	if len(text) == 0 {
		return append(dst, "null"...)
	}
	return schemas.AppendJSONString(dst, text)
}
