package envelope

// Type is a column's type, free of any one database's names.
type Type struct {
	Kind Kind `json:"kind"`
	// Precision is the number of digits of a Decimal (0 for any number), and
	// the digits after the second of a Time or Timestamp.
	Precision int `json:"precision,omitempty"`
	// Scale is the digits after the point of a Decimal that has a Precision.
	Scale int `json:"scale,omitempty"`
	// Array makes this an array of Kind, written {1,NULL,"a b"}.
	Array bool `json:"array,omitempty"`
	// Delimiter stands between an Array's elements, if that is not a comma.
	Delimiter string `json:"delimiter,omitempty"`
	// Money locates the amounts in an array, a composite or a range, which are plain numbers with Scale digits after
	// the point. Money is empty for dollars, which stay as Postgres prints them.
	Money MoneyLayout `json:"money,omitempty"`
	// Native is the source's own name for the type.
	Native string `json:"native"`
	// HashKey identifies the key with which the values are hashed, or is empty if they are not.
	HashKey string `json:"hash_key,omitempty"`
}

// Kind is a family of values that have one text form.
type Kind string

// The kinds, each beside an example of its text form. Dates and timestamps may end in " BC", or be "infinity" or
// "-infinity". Floats and decimals may be "NaN", "Infinity" or "-Infinity".
const (
	Bool        Kind = "bool"        // t, f
	Int16       Kind = "int16"       // -12
	Int32       Kind = "int32"       // -12
	Int64       Kind = "int64"       // -12
	Float32     Kind = "float32"     // 1.5, 1e-07
	Float64     Kind = "float64"     // 1.5, 1e-07
	Decimal     Kind = "decimal"     // -12.50
	Text        Kind = "text"        // any UTF-8; also every type not listed here
	Bytes       Kind = "bytes"       // \x00ff
	UUID        Kind = "uuid"        // lower case, with hyphens
	JSON        Kind = "json"        // a JSON document
	Date        Kind = "date"        // 2024-02-29
	Time        Kind = "time"        // 23:59:59.999999, up to 24:00:00
	TimeTZ      Kind = "timetz"      // 23:59:59.5+05:30
	Timestamp   Kind = "timestamp"   // 2024-02-29 23:59:59.5
	TimestampTZ Kind = "timestamptz" // 2024-02-29 23:59:59.5+00, always in UTC
	Interval    Kind = "interval"    // 1 year 2 mons -3 days +04:05:06.5
)

// IsHashed reports whether the values are keyed hashes of the source's values.
func (t Type) IsHashed() bool { return t.HashKey != "" }

// ArrayDelimiter returns what stands between an Array's elements.
func (t Type) ArrayDelimiter() byte { return (t.Delimiter + ",")[0] }

// CanBeAbsent reports whether values of the type can be large enough for a
// source to leave them out of an update that did not change them.
func (t Type) CanBeAbsent() bool {
	switch t.Kind {
	case Text, Bytes, JSON:
		return true
	case Decimal:
		return t.Array || t.Precision == 0 || t.Precision > inlineDigits
	default:
		return t.Array
	}
}

// inlineDigits is the precision of the longest decimal that Postgres never moves out of its row, because a TOAST
// pointer would be no smaller.
const inlineDigits = 28
