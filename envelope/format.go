package envelope

import (
	"fmt"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// Format is a way of writing a column that Debezium uses in place of the default for the column's Kind.
type Format byte

// The formats, each beside an example of the text that a source sends. Those up to SparseVector are for the types of
// Postgres, and any other database uses the ones that fit.
const (
	OfKind       Format = iota
	Unknown             // a type that Debezium does not map
	Bits                // 0101
	Hstore              // "a"=>"1", "b"=>NULL
	Money               // -$1,234.50 or -1234.50: the currency's smallest units, wherever the point is
	Enum                // a label
	XML                 // a document
	Ltree               // a.b.c
	TSVector            // 'a':1 'b':2
	Point               // (1.5,-2)
	Line                // {1,-1,0}
	Segment             // [(0,0),(1,1)]
	Box                 // (1,1),(0,0)
	Path                // [(0,0),(1,1)], or in parentheses if it is closed
	Polygon             // ((0,0),(1,1),(1,0))
	Circle              // <(0,0),1>
	Geometry            // extended well-known binary, in hex
	Geography           // as Geometry
	Vector              // [1,2.5]
	HalfVector          // as Vector
	SparseVector        // {1:1,3:2.5}/5

	// The following formats are for the types of MySQL and MariaDB.
	TinyInt       // an integer of 8 bits
	Year          // 2024
	IntegerBool   // an integer, which is true unless it is 0
	Unsigned      // an integer of 64 bits with no sign
	BitField      // an integer of Size bits
	FloatAsDouble // a Float32 that is written as a double
	EnumSet       // labels, with commas between
	ZeroDate      // a date or a timestamp, whose -infinity is 0000-00-00
	DurationTime  // an Interval of hours, minutes and seconds that is written as a time
	PackedVector  // Bytes: floats of 32 bits, little-endian
	MySQLGeometry // Bytes: an SRID, little-endian, and well-known binary
	MySQLPoint    // Bytes: the same layout, of a point
)

// A formatSpec says how Debezium treats the columns of one Format.
type formatSpec struct {
	// newCodec returns the codec of a column. A Decoder has no hints, and goes by the column's Kind. So the codec may
	// call a value exact only if the Kind's own codec decodes it.
	newCodec func(*Style, Type, Hints) codec
	// since is the first release that maps the format. It is zero if every supported release does.
	since struct{ major, minor int }
	// requiredInArrays is set if Debezium declares that an array of the format has no NULLs.
	requiredInArrays bool
}

var since37 = struct{ major, minor int }{3, 7}

// formats has an entry for every Format. It is read when an encoder or a decoder is compiled, and never for a row.
var formats = map[Format]formatSpec{
	OfKind:  {newCodec: (*Style).kindCodec},
	Unknown: {newCodec: (*Style).unknownCodec},

	Bits:         {newCodec: func(_ *Style, _ Type, h Hints) codec { return bitsCodec(h.Size) }, requiredInArrays: true},
	Hstore:       {newCodec: func(s *Style, _ Type, _ Hints) codec { return s.hstoreCodec() }},
	Money:        {newCodec: func(s *Style, _ Type, h Hints) codec { return s.moneyCodec(h.Size) }},
	Enum:         {newCodec: (*Style).enumCodec, requiredInArrays: true},
	XML:          {newCodec: namedText("data.Xml")},
	Ltree:        {newCodec: namedText("data.Ltree")},
	TSVector:     {newCodec: namedText("data.Tsvector"), since: since37, requiredInArrays: true},
	Point:        {newCodec: (*Style).geometryCodec},
	Line:         {newCodec: (*Style).geometryCodec, since: since37},
	Segment:      {newCodec: (*Style).geometryCodec, since: since37},
	Box:          {newCodec: (*Style).geometryCodec, since: since37},
	Path:         {newCodec: (*Style).geometryCodec, since: since37},
	Polygon:      {newCodec: (*Style).geometryCodec, since: since37},
	Circle:       {newCodec: (*Style).geometryCodec, since: since37},
	Geometry:     {newCodec: (*Style).geometryCodec},
	Geography:    {newCodec: (*Style).geometryCodec},
	Vector:       {newCodec: withoutSettings(doubleVectorCodec), since: since37, requiredInArrays: true},
	HalfVector:   {newCodec: withoutSettings(floatVectorCodec), since: since37, requiredInArrays: true},
	SparseVector: {newCodec: withoutSettings(sparseVectorCodec), since: since37, requiredInArrays: true},

	TinyInt:       {newCodec: withoutSettings(tinyIntCodec)},
	Year:          {newCodec: withoutSettings(yearCodec)},
	IntegerBool:   {newCodec: withoutSettings(integerBoolCodec)},
	Unsigned:      {newCodec: (*Style).unsignedCodec},
	BitField:      {newCodec: func(_ *Style, _ Type, h Hints) codec { return bitFieldCodec(h.Size) }},
	FloatAsDouble: {newCodec: withoutSettings(floatAsDoubleCodec)},
	EnumSet:       {newCodec: (*Style).enumSetCodec},
	ZeroDate:      {newCodec: (*Style).zeroDateCodec},
	DurationTime:  {newCodec: (*Style).durationTimeCodec},
	PackedVector:  {newCodec: withoutSettings(packedVectorCodec)},
	MySQLGeometry: {newCodec: (*Style).mysqlGeometryCodec},
	MySQLPoint:    {newCodec: (*Style).mysqlGeometryCodec},
}

// withoutSettings adapts the constructor of a codec that depends on neither the style nor the column.
func withoutSettings(newCodec func() codec) func(*Style, Type, Hints) codec {
	return func(*Style, Type, Hints) codec { return newCodec() }
}

// namedText returns the constructor of a codec that writes text unchanged, as one of Debezium's logical types.
func namedText(name string) func(*Style, Type, Hints) codec {
	return func(s *Style, _ Type, _ Hints) codec { return s.textCodec(logical(schemas.TypeString, name)) }
}

// checkFormats fails if a column of the table has a Format that is not in formats.
func checkFormats(t *Table) error {
	for _, column := range t.Columns {
		if _, known := formats[column.Hints.Format]; !known {
			return fmt.Errorf("column %q of table %s has the unknown format %d", column.Name, t, column.Hints.Format)
		}
	}
	return nil
}

// knows reports whether the style's release of Debezium maps a format.
func (s *Style) knows(f Format) bool {
	since := formats[f].since
	return f != Unknown && (since.major == 0 || s.Release.Since(since.major, since.minor))
}
