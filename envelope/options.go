package envelope

import "github.com/tailrace-cdc/tailrace/schemas"

// EncoderOptions configures an Encoder. The zero value is Debezium's
// defaults, except that a NULL stays null.
type EncoderOptions struct {
	// Name is the logical name of the source: Debezium's topic.prefix.
	Name string
	Style
	// SchemaName returns the name of the table's Key, Value or Envelope schema. If it is nil, the schemas have no
	// names.
	SchemaName func(part string) string
	// ReplaceNulls writes a field's default in place of a null, as Connect's converters do.
	ReplaceNulls bool
	// NullSnapshotMark leaves source.snapshot null in a streamed change, as Debezium hands
	// it to a converter. Otherwise it is "false", which is that field's default.
	NullSnapshotMark bool
	// Fields is empty, or has one element for each column.
	Fields []FieldOptions

	// Skipped holds the operations that get no record.
	Skipped []Op
	// SkipUnchanged skips an update that changes none of the fields.
	SkipUnchanged bool
	NoTombstones  bool
	// Transaction, unless it is nil, appends the JSON of each record's transaction block.
	Transaction func(dst []byte, o *Origin) []byte
	// NoResidue leaves every record's Residue nil, which saves work if no Decoder will read the records.
	NoResidue bool
	// BinaryFloats is set if the records are converted to a binary format and back before a Decoder reads them. The
	// residue then has each float whose digits that would change.
	BinaryFloats bool
}

// FieldOptions holds the settings of a column's field that do not follow from the Column.
type FieldOptions struct {
	// Name is the field's name, or "" to use the column's name.
	Name string
	// Hidden, Parameters and Rewrite apply to rows, and not to keys.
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
