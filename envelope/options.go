package envelope

import "github.com/tailrace-cdc/tailrace/schemas"

// EncoderOptions configures an Encoder. The zero value is Debezium's
// defaults, except that a NULL stays null.
type EncoderOptions struct {
	// Name is the logical name of the source: Debezium's topic.prefix.
	Name string
	Style
	// SchemaName names the table's Key, Value or Envelope. If it is nil, they have no names.
	SchemaName func(part string) string
	// ReplaceNulls writes a field's default in place of a null, as Connect's converters do.
	ReplaceNulls bool
	// NullSnapshotMark leaves source.snapshot null in a streamed change, as Debezium hands
	// it to a converter. Otherwise it is "false", which is that field's default.
	NullSnapshotMark bool
	// Fields is empty, or has one for each column.
	Fields []FieldOptions

	// Skipped holds the operations that get no record.
	Skipped []Op
	// SkipUnchanged passes over an update that changes none of the fields.
	SkipUnchanged bool
	NoTombstones  bool
	// Transaction, unless it is nil, appends the JSON of each record's transaction block.
	Transaction func(dst []byte, o *Origin) []byte
	// NoResidue saves the work of making one.
	NoResidue bool
}

// FieldOptions say what a column's field has that its Column does not tell.
type FieldOptions struct {
	// Name is "" for the column's own.
	Name string
	// The rest applies to rows, and not to keys.
	Hidden     bool
	Parameters []schemas.Parameter
	// Rewrite, unless it is nil, appends what takes the place of a value's JSON.
	Rewrite func(dst, value []byte, of *schemas.Schema) []byte
}

func (opts *EncoderOptions) appendTransaction(dst []byte, o *Origin) []byte {
	dst = append(dst, `,"transaction":`...)
	if opts.Transaction == nil {
		return append(dst, "null"...)
	}
	return opts.Transaction(dst, o)
}
