package envelope

import (
	"bytes"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// Record is one Kafka record in Debezium's form, as JSON without schemas.
type Record struct {
	// Key is nil for a table that has no key, and for a Truncate. Value is nil in a tombstone.
	Key, Value []byte
	// NewKey is set on the delete of a key change, and OldKey on its create.
	// Debezium sends them as the headers __debezium.newkey and __debezium.oldkey.
	NewKey, OldKey []byte
	// Residue is what a Decoder needs beside Value to rebuild the change
	// exactly. Of the records of one change, exactly one has it.
	Residue []byte
	// Exact is the value of the ExactHeader, or nil if Value holds all its values.
	Exact []byte
	// NullInKey and NullInValue are set if that part has a null in a column's field which its schema declares as
	// required.
	NullInKey, NullInValue bool
}

// Encoder writes the changes of one version of one table. Everything that
// depends on the table alone is worked out once, so that a row costs only
// appends to buffers that are reused. It is not safe for concurrent use.
type Encoder struct {
	table                  *Table
	opts                   EncoderOptions
	fields                 []field
	source                 sourceBlock
	keySchema, valueSchema *schemas.Schema
	// transactionLast is set for releases before 2.7, whose envelope ends with the transaction block.
	transactionLast bool

	oldKey, newKey, oldValue, newValue []byte
	oldExact, newExact                 []byte
	exact                              exactTexts
	plain                              []byte // the JSON of a value, before its field's Rewrite
	residue                            residue
	now                                timeWriter
	records                            [3]Record
	losses                             []Loss
	// nullInRequired is set if the latest key or value has a null in a required field.
	nullInRequired bool
}

// NewEncoder compiles an encoder for a table. It fails if the table's Connector, or a column's Format, is unknown.
func NewEncoder(t *Table, opts EncoderOptions) (*Encoder, error) {
	c, err := connectorOf(t)
	if err != nil {
		return nil, err
	}
	if err := checkFormats(t); err != nil {
		return nil, err
	}
	e := &Encoder{table: t, opts: opts, source: newSourceBlock(c, &opts, t), transactionLast: !opts.Release.Since(2, 7)}
	for i := range t.Columns {
		var given FieldOptions
		if len(opts.Fields) > 0 {
			given = opts.Fields[i]
		}
		e.fields = append(e.fields, newField(&t.Columns[i], slices.Contains(t.Key, i), &e.opts, given))
	}
	e.keySchema, e.valueSchema = e.describeKey(), e.describeEnvelope()
	return e, nil
}

// Schemas returns the schemas of the records' keys and values. The key's schema is nil for a table that has no key.
func (e *Encoder) Schemas() (key, value *schemas.Schema) { return e.keySchema, e.valueSchema }

func (e *Encoder) newStruct(part string) *schemas.Schema {
	s := &schemas.Schema{Type: schemas.TypeStruct}
	if e.opts.SchemaName != nil {
		s.Name = e.opts.SchemaName(part)
	}
	return s
}

func (e *Encoder) describeKey() *schemas.Schema {
	if len(e.table.Key) == 0 {
		return nil
	}
	key := e.newStruct("Key")
	for _, i := range e.table.Key {
		key.Fields = append(key.Fields, e.fields[i].inKey())
	}
	return key
}

func (e *Encoder) describeEnvelope() *schemas.Schema {
	row := e.newStruct("Value")
	row.Optional = true
	for i := range e.fields {
		if !e.fields[i].Hidden {
			row.Fields = append(row.Fields, e.fields[i].inRow())
		}
	}
	release, s := e.opts.Release, e.newStruct("Envelope")
	s.Fields = []schemas.Field{
		{Name: "before", Schema: row}, {Name: "after", Schema: row}, e.source.field,
		schemas.Required("op", schemas.TypeString), schemas.Optional("ts_ms", schemas.TypeInt64),
	}
	if release.Since(2, 6) {
		s.Version, s.Fields = 2, append(s.Fields, schemas.Optional("ts_us", schemas.TypeInt64), schemas.Optional("ts_ns", schemas.TypeInt64))
	}
	place := s.Index("op")
	if e.transactionLast {
		place = len(s.Fields)
	}
	s.Fields = slices.Insert(s.Fields, place, transactionField(release))
	return s
}

// AcceptsAbsent reports whether a record can be written with an Absent value in a column, because the column has a
// placeholder or is left out.
func (e *Encoder) AcceptsAbsent(column int) bool {
	return e.fields[column].absent != "" || e.fields[column].Hidden
}

// Losses returns what the last Encode could not write.
func (e *Encoder) Losses() []Loss { return e.losses }

// Encode returns the records of a change, which stay valid until the next call. Most changes make one record. A delete
// is followed by its tombstone, and a key change makes a delete, a tombstone and a create.
func (e *Encoder) Encode(c *Change, now time.Time) []Record {
	e.losses = e.losses[:0]
	before, after := e.keyedRecord(&e.oldKey, oldRow, c.Before), e.keyedRecord(&e.newKey, newRow, c.After)
	records := e.records[:0]
	switch {
	case c.Op == Delete:
		return e.addDelete(records, c, before, now)
	case e.opts.SkipUnchanged && e.unchanged(c):
		return nil
	case before.Key == nil || bytes.Equal(before.Key, after.Key):
		return e.add(records, c, c.Op, after, now)
	default:
		before.NewKey, after.OldKey = after.Key, before.Key
		return e.add(e.addDelete(records, c, before, now), c, Create, after, now)
	}
}

// keyedRecord returns a record that has only the key of a row, which it writes into a buffer.
func (e *Encoder) keyedRecord(buffer *[]byte, side side, row Row) Record {
	e.nullInRequired = false
	*buffer = e.appendKey((*buffer)[:0], side, row)
	return Record{Key: nilIfEmpty(*buffer), NullInKey: e.nullInRequired}
}

func nilIfEmpty(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return b
}

func (e *Encoder) unchanged(c *Change) bool {
	if c.Before == nil {
		return false
	}
	losses := len(e.losses)
	e.exact.reset()
	e.oldValue, e.newValue = e.appendRow(e.oldValue[:0], oldRow, c.Before), e.appendRow(e.newValue[:0], newRow, c.After)
	whole := len(e.losses) == losses && bytes.Equal(e.exact[oldRow], e.exact[newRow])
	e.losses = e.losses[:losses]
	return whole && bytes.Equal(e.oldValue, e.newValue) && bytes.Equal(e.oldKey, e.newKey)
}

func (e *Encoder) addDelete(records []Record, c *Change, tombstone Record, now time.Time) []Record {
	if slices.Contains(e.opts.Skipped, Delete) {
		return records
	}
	e.residue.reset(c, e.opts.NoResidue)
	e.oldValue = e.appendValue(e.oldValue[:0], Delete, c.Before, nil, &c.Origin, now)
	e.oldExact = e.exact.appendHeader(e.oldExact[:0])
	deletion := tombstone
	deletion.Exact = nilIfEmpty(e.oldExact)
	deletion.Value, deletion.NullInValue = e.oldValue, e.nullInRequired
	if c.Op == Delete {
		deletion.Residue = e.residue.buf
	}
	if e.opts.NoTombstones {
		return append(records, deletion)
	}
	return append(records, deletion, tombstone)
}

func (e *Encoder) add(records []Record, c *Change, op Op, r Record, now time.Time) []Record {
	if slices.Contains(e.opts.Skipped, op) {
		return records
	}
	e.residue.reset(c, e.opts.NoResidue)
	before := c.Before
	if op != c.Op { // The delete goes to another partition, so the create carries the whole change.
		for i := range c.Before {
			if c.Before[i].State != Absent {
				e.residue.add(oldRow, i, &c.Before[i])
			}
		}
		before = nil
	}
	e.newValue = e.appendValue(e.newValue[:0], op, before, c.After, &c.Origin, now)
	e.newExact = e.exact.appendHeader(e.newExact[:0])
	r.Value, r.NullInValue, r.Residue, r.Exact = e.newValue, e.nullInRequired, e.residue.buf, nilIfEmpty(e.newExact)
	return append(records, r)
}

func (e *Encoder) appendKey(dst []byte, side side, row Row) []byte {
	if len(e.table.Key) == 0 || row == nil {
		return dst
	}
	losses, separator := len(e.losses), byte('{')
	for _, i := range e.table.Key {
		dst, _ = e.appendField(append(append(dst, separator), e.fields[i].member...), side, i, &row[i])
		e.noteNull(&e.fields[i], dst)
		separator = ','
	}
	for i := losses; i < len(e.losses); i++ {
		e.losses[i].Misleading = true
	}
	return append(dst, '}')
}

func (e *Encoder) appendValue(dst []byte, op Op, before, after Row, origin *Origin, now time.Time) []byte {
	e.exact.reset()
	e.nullInRequired = false
	dst = e.appendRow(append(dst, `{"before":`...), oldRow, before)
	dst = e.appendRow(append(dst, `,"after":`...), newRow, after)
	dst = e.source.append(dst, origin)
	if !e.transactionLast {
		dst = e.opts.appendTransaction(dst, origin)
	}
	dst = append(append(dst, `,"op":"`...), byte(op))
	dst = e.now.appendMillis(append(dst, `","ts_ms":`...), now.UnixMicro())
	if e.source.fineTimes {
		dst = e.now.appendFine(dst, now.UnixMicro(), now.Nanosecond()%1000)
	}
	if e.transactionLast {
		dst = e.opts.appendTransaction(dst, origin)
	}
	return append(dst, '}')
}

func (e *Encoder) appendRow(dst []byte, side side, row Row) []byte {
	if row == nil {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	first := len(dst)
	for i := range row {
		f, value, outcome := &e.fields[i], &row[i], mapped
		if !f.Hidden {
			if len(dst) > first {
				dst = append(dst, ',')
			}
			dst, outcome = e.appendMember(dst, side, i, value)
			e.noteNull(f, dst)
		}
		if outcome != exact && (value.State != Null || !f.Hidden) {
			e.residue.add(side, i, value)
		}
	}
	return append(dst, '}')
}

// noteNull sets nullInRequired if the JSON ends with a null for a required field.
func (e *Encoder) noteNull(f *field, json []byte) {
	if !f.schema.Optional && json[len(json)-1] == 'l' { // No other value ends in this letter.
		e.nullInRequired = true
	}
}

func (e *Encoder) appendMember(dst []byte, side side, column int, value *Value) ([]byte, fidelity) {
	f := &e.fields[column]
	dst = append(dst, f.member...)
	start := len(dst)
	dst, outcome := e.appendField(dst, side, column, value)
	if outcome >= inexact {
		e.exact.add(side, f, value)
	}
	if f.Rewrite != nil {
		e.plain = append(e.plain[:0], dst[start:]...)
		dst = f.Rewrite(dst[:start], e.plain, &f.schema)
	}
	if f.null != "null" && string(dst[start:]) == "null" {
		return append(dst[:start], f.null...), mapped
	}
	return dst, outcome
}

func (e *Encoder) appendField(dst []byte, side side, column int, value *Value) ([]byte, fidelity) {
	f := &e.fields[column]
	switch {
	case value.State == Present:
		if out, outcome := f.encode(dst, value.Text); outcome != lost {
			return out, outcome
		}
	case value.State == Absent && side == newRow:
		if f.absent != "" {
			return append(dst, f.absent...), mapped
		}
	case value.State == Absent && f.unknown != "null":
		return append(dst, f.unknown...), mapped
	default:
		return append(dst, "null"...), exactIf(value.State == Null)
	}
	e.losses = append(e.losses, Loss{Column: column, Absent: value.State == Absent, Misleading: !f.schema.Optional || f.schema.Default != nil})
	return append(dst, "null"...), lost
}
