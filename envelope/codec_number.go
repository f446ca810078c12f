package envelope

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/schemas"
)

func encodeInt(dst, text []byte) ([]byte, fidelity) { return append(dst, text...), exact }

func decodeNumber(dst []byte, d *jx.Decoder) ([]byte, error) {
	if d.Next() != jx.Number {
		return dst, errors.New("not a number")
	}
	raw, err := d.Raw()
	return append(dst, raw...), err
}

// finite reports whether a number's text is neither NaN nor an infinity.
func finite(text []byte) bool { return len(text) > 0 && text[len(text)-1] <= '9' }

// isNumber reports whether text is a finite float. An extension's type is recognized only by its name, so the text may
// come from an unrelated type of the same name.
func isNumber(text []byte) bool {
	_, err := strconv.ParseFloat(string(text), 64)
	return err == nil && finite(text) && text[0] != '+' && !bytes.ContainsAny(text, "xX_")
}

func floatCodec(t schemas.Type) codec {
	least, inJava := "5e-324", "4.9e-324" // Java prints two digits where one would do.
	if t == schemas.TypeFloat32 {
		least, inJava = "1e-45", "1.4e-45"
	}
	encode := func(dst, text []byte) ([]byte, fidelity) {
		if size := bytes.TrimPrefix(text, []byte("-")); string(size) == least {
			return schemas.AppendJSONFloat(append(dst, text[:len(text)-len(size)]...), []byte(inJava)), mapped
		}
		return encodeFloat(dst, text)
	}
	return codec{schema: schemas.Schema{Type: t}, encode: encode, decode: decodeNumber, zero: "0.0"}
}

func encodeFloat(dst, text []byte) ([]byte, fidelity) {
	if !finite(text) {
		return schemas.AppendJSONString(dst, text), mapped
	}
	return schemas.AppendJSONFloat(dst, text), exact
}

func (s *Style) decimalCodec(t Type) codec {
	switch {
	case s.Decimal == "double":
		return codec{schema: schemas.Schema{Type: schemas.TypeFloat64}, encode: encodeNearestDouble, zero: "0.0"}
	case s.Decimal == "string":
		c := s.textCodec(schemas.Schema{Type: schemas.TypeString})
		c.encode = encodeDecimalText
		return c.withZero(string(rescale(nil, []byte("0"), max(0, t.Scale))))
	case t.Precision == 0:
		schema := logical(schemas.TypeStruct, "data.VariableScaleDecimal",
			schemas.Required("scale", schemas.TypeInt32), schemas.Required("value", schemas.TypeBytes))
		schema.Doc = "Variable scaled decimal"
		return codec{schema: schema, encode: encodeVariableDecimal, decode: decodeVariableDecimal}.withZero("0")
	default:
		c := fixedDecimalCodec(t.Scale)
		c.schema.Parameters = append(c.schema.Parameters, schemas.Parameter{Name: "connect.decimal.precision", Value: strconv.Itoa(t.Precision)})
		return c
	}
}

func encodeNearestDouble(dst, text []byte) ([]byte, fidelity) {
	nearest, _ := strconv.ParseFloat(string(text), 64)
	switch {
	case !finite(text):
		return encodeFloat(dst, text)
	case math.IsInf(nearest, 0):
		return dst, lost
	}
	var buf [32]byte
	return schemas.AppendJSONFloat(dst, strconv.AppendFloat(buf[:0], nearest, 'e', -1, 64)), mapped
}

func encodeDecimalText(dst, text []byte) ([]byte, fidelity) {
	switch string(text) {
	case "NaN":
		return append(dst, `"NAN"`...), mapped
	case "Infinity":
		return append(dst, `"POSITIVE_INFINITY"`...), mapped
	case "-Infinity":
		return append(dst, `"NEGATIVE_INFINITY"`...), mapped
	default:
		return encodeText(dst, text)
	}
}

func fixedDecimalCodec(scale int) codec {
	return codec{
		schema: schemas.Schema{
			Type: schemas.TypeBytes, Name: schemas.DecimalName, Version: 1,
			Parameters: []schemas.Parameter{{Name: "scale", Value: strconv.Itoa(scale)}},
		},
		encode: func(dst, text []byte) ([]byte, fidelity) {
			if !finite(text) {
				return dst, lost
			}
			if scale < 0 && len(text) > -scale { // The text has the zeros that the scale implies.
				text = text[:len(text)+scale]
			}
			return schemas.AppendJSONDecimal(dst, text), exactIf(scale >= 0)
		},
		decode: func(dst []byte, d *jx.Decoder) ([]byte, error) { return decodeDecimal(dst, d, scale) },
		zero:   `"AA=="`,
	}
}

func decodeDecimal(dst []byte, d *jx.Decoder, scale int) ([]byte, error) {
	encoded, err := d.StrBytes()
	if err != nil {
		return dst, err
	}
	return schemas.AppendDecimalText(dst, encoded, scale)
}

func encodeVariableDecimal(dst, text []byte) ([]byte, fidelity) {
	if !finite(text) {
		return dst, lost
	}
	written := len(text)
	if bytes.IndexByte(text, '.') >= 0 {
		text = bytes.TrimRight(text, "0")
	}
	_, fraction, _ := bytes.Cut(text, []byte("."))
	dst = strconv.AppendInt(append(dst, `{"scale":`...), int64(len(fraction)), 10)
	return append(schemas.AppendJSONDecimal(append(dst, `,"value":`...), text), '}'), exactIf(len(text) == written)
}

func decodeVariableDecimal(dst []byte, d *jx.Decoder) ([]byte, error) {
	scale := 0
	err := d.ObjBytes(func(d *jx.Decoder, field []byte) (err error) {
		if string(field) == "scale" {
			scale, err = d.Int()
		} else {
			dst, err = decodeDecimal(dst, d, scale)
		}
		return err
	})
	return dst, err
}
