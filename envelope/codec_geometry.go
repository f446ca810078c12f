package envelope

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// The geometry types of well-known binary (WKB), and the flag with which PostGIS marks a geometry that has an SRID.
const (
	wkbPoint      = 1
	wkbLineString = 2
	wkbPolygon    = 3
	wkbHasSRID    = 1 << 29
)

func (s *Style) geometryCodec(_ Type, hints Hints) codec {
	format := hints.Format
	g := &geometryWriter{extensions: s.Release.Since(3, 7)}
	shape := func(zero string, encode func(dst []byte) []byte) codec {
		count := strings.Count(zero, ",") + 1
		return codec{schema: g.schema("Geometry"), encode: func(dst, text []byte) ([]byte, fidelity) {
			ok := g.read(text)
			if format == Path || format == Polygon { // These shapes have any number of points.
				count = len(g.numbers) &^ 1
			}
			if !ok || len(g.numbers) != count {
				return dst, lost
			}
			return encode(dst), mapped
		}}.withZero(zero)
	}
	var c codec
	switch format {
	case Point:
		c = shape("(0,0)", g.appendPoint)
		c.schema = pointSchema()
	case Line:
		c = shape("{0,1,0}", g.appendLine)
		c.schema = geometrySchema("Line", "Geometry (LINE)", double("a"), double("b"), double("c"))
	case Circle:
		c = shape("<(0,0),0>", g.appendCircle)
		c.schema = geometrySchema("Circle", "Geometry (CIRCLE)", schemas.Field{Name: "center", Schema: new(pointSchema())}, double("radius"))
	case Segment:
		c = shape("[(0,0),(1,0)]", func(dst []byte) []byte { return g.appendShape(dst, wkbLineString, `{"type":"lseg"}`) })
	case Box:
		c = shape("(0,0),(1,1)", g.appendBox)
	case Polygon:
		c = shape("((0,0),(1,0),(0,1))", g.appendPolygon)
	case Path:
		c = shape("[(0,0),(1,0)]", g.appendPath)
		c.zero = string(g.appendShape(nil, wkbLineString, `{"type":"path"}`))
	case Geometry, Geography:
		c = codec{schema: g.schema("Geometry"), encode: g.encodeExtended}
		if format == Geography {
			g.extensions = false
			c.schema = g.schema("Geography")
			c.schema.Optional = false
		}
		c = c.withZero("010700000000000000") // an empty collection
	}
	return c
}

func double(name string) schemas.Field { return schemas.Required(name, schemas.TypeFloat64) }

func geometrySchema(name, doc string, fields ...schemas.Field) schemas.Schema {
	schema := logical(schemas.TypeStruct, "data.geometry."+name, fields...)
	schema.Doc, schema.Optional = doc, true
	return schema
}

func pointSchema() schemas.Schema {
	schema := geometrySchema("Point", "Geometry (POINT)", double("x"), double("y"),
		schemas.Optional("wkb", schemas.TypeBytes), schemas.Optional("srid", schemas.TypeInt32))
	schema.Optional = false
	return schema
}

// A geometryWriter parses the text of a shape, and then writes that shape as JSON.
type geometryWriter struct {
	extensions bool // whether a Geometry has the field "extensions"

	numbers [][]byte
	open    bool
	wkb     []byte
}

func (g *geometryWriter) schema(name string) schemas.Schema {
	schema := geometrySchema(name, name, schemas.Required("wkb", schemas.TypeBytes), schemas.Optional("srid", schemas.TypeInt32))
	if g.extensions {
		extensions := mapSchema(schemas.TypeString, schemas.TypeString)
		extensions.Optional = true
		schema.Version, schema.Fields = 2, append(schema.Fields, schemas.Field{Name: "extensions", Schema: &extensions})
	}
	return schema
}

func (g *geometryWriter) read(text []byte) (ok bool) {
	g.numbers, g.open = g.numbers[:0], bytes.HasPrefix(text, []byte("["))
	for number := range bytes.SplitSeq(text, []byte(",")) {
		number = bytes.Trim(number, "([{<>}])")
		if word := string(number); word != "NaN" && word != "Infinity" && word != "-Infinity" && !isNumber(number) {
			return false
		}
		g.numbers = append(g.numbers, number)
	}
	return true
}

func (g *geometryWriter) float(i int) float64 {
	f, _ := strconv.ParseFloat(string(g.numbers[i]), 64)
	if math.IsNaN(f) {
		return math.Float64frombits(0x7FF8 << 48) // Java's NaN has other bits than Go's
	}
	return f
}

// appendNumber appends the JSON in before, and then the shape's number at index i.
func (g *geometryWriter) appendNumber(dst []byte, before string, i int) []byte {
	dst, _ = encodeFloat(append(dst, before...), g.numbers[i])
	return dst
}

// appendWKB appends, in base64, the first count numbers as one little-endian shape.
func (g *geometryWriter) appendWKB(dst []byte, kind uint32, count int) []byte {
	g.wkb = binary.LittleEndian.AppendUint32(append(g.wkb[:0], 1), kind)
	if kind == wkbPolygon {
		g.wkb = binary.LittleEndian.AppendUint32(g.wkb, 1) // rings
	}
	if kind != wkbPoint {
		g.wkb = binary.LittleEndian.AppendUint32(g.wkb, uint32(count/2))
	}
	for i := range count {
		g.wkb = binary.LittleEndian.AppendUint64(g.wkb, math.Float64bits(g.float(i)))
	}
	return appendBase64(dst, g.wkb)
}

func (g *geometryWriter) appendPoint(dst []byte) []byte {
	dst = g.appendNumber(g.appendNumber(dst, `{"x":`, 0), `,"y":`, 1)
	return append(g.appendWKB(append(dst, `,"wkb":`...), wkbPoint, 2), `,"srid":null}`...)
}

func (g *geometryWriter) appendLine(dst []byte) []byte {
	return append(g.appendNumber(g.appendNumber(g.appendNumber(dst, `{"a":`, 0), `,"b":`, 1), `,"c":`, 2), '}')
}

func (g *geometryWriter) appendCircle(dst []byte) []byte {
	return append(g.appendNumber(g.appendPoint(append(dst, `{"center":`...)), `,"radius":`, 2), '}')
}

func (g *geometryWriter) appendShape(dst []byte, kind uint32, extensions string) []byte {
	dst = g.appendWKB(append(dst, `{"wkb":`...), kind, len(g.numbers))
	return append(append(append(dst, `,"srid":null,"extensions":`...), extensions...), '}')
}

func (g *geometryWriter) appendBox(dst []byte) []byte {
	x1, y1, x2, y2 := g.numbers[0], g.numbers[1], g.numbers[2], g.numbers[3]
	g.numbers = append(g.numbers[:2], x1, y2, x2, y2, x2, y1, x1, y1)
	return g.appendShape(dst, wkbPolygon, `{"type":"box"}`)
}

func (g *geometryWriter) appendPolygon(dst []byte) []byte {
	if last := len(g.numbers) - 2; last > 0 && (g.float(0) != g.float(last) || g.float(1) != g.float(last+1)) {
		g.numbers = append(g.numbers, g.numbers[0], g.numbers[1])
	}
	return g.appendShape(dst, wkbPolygon, `{"type":"polygon"}`)
}

func (g *geometryWriter) appendPath(dst []byte) []byte {
	if g.open {
		return g.appendShape(dst, wkbLineString, `{"type":"path","closed":"false"}`)
	}
	return g.appendShape(dst, wkbLineString, `{"type":"path","closed":"true"}`)
}

// encodeExtended keeps PostGIS's binary as it is, and repeats the SRID from it.
func (g *geometryWriter) encodeExtended(dst, text []byte) ([]byte, fidelity) {
	const header = 1 + 4 + 4
	var err error
	if g.wkb, err = hex.AppendDecode(g.wkb[:0], text); err != nil || len(g.wkb) < header {
		return dst, lost
	}
	var order binary.ByteOrder = binary.LittleEndian
	if g.wkb[0] == 0 {
		order = binary.BigEndian
	}
	dst = append(appendBase64(append(dst, `{"wkb":`...), g.wkb), `,"srid":`...)
	if order.Uint32(g.wkb[1:])&wkbHasSRID != 0 {
		dst = strconv.AppendInt(dst, int64(int32(order.Uint32(g.wkb[5:]))), 10)
	} else {
		dst = append(dst, "null"...)
	}
	if g.extensions {
		dst = append(dst, `,"extensions":null`...)
	}
	return append(dst, '}'), mapped
}
