package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/schemas"
)

func (s *Style) bytesCodec() codec {
	c := s.binaryCodec(func(buf, text []byte) []byte {
		buf, _ = hex.AppendDecode(buf, bytes.TrimPrefix(text, []byte(`\x`)))
		return buf
	})
	c.decode = decodeBytes
	return c
}

// binaryCodec writes bytes as the style's Binary mode says. The function read extracts the bytes from a value's text,
// and may append them to buf.
func (s *Style) binaryCodec(read func(buf, text []byte) []byte) codec {
	c := codec{schema: schemas.Schema{Type: schemas.TypeString}, zero: `""`}
	appendEncoded := base64.StdEncoding.AppendEncode
	switch s.Binary {
	case "base64":
	case "base64-url-safe":
		appendEncoded = base64.URLEncoding.AppendEncode
	case "hex":
		appendEncoded, c.absent = hex.AppendEncode, quote(s.placeholder())
	default:
		c.schema.Type, c.absent = schemas.TypeBytes, string(appendBase64(nil, []byte(s.placeholder())))
	}
	var raw []byte
	c.encode = func(dst, text []byte) ([]byte, fidelity) {
		raw = read(raw[:0], text)
		return append(appendEncoded(append(dst, '"'), raw), '"'), exact
	}
	return c
}

func appendBase64(dst, raw []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw), '"')
}

func decodeBytes(dst []byte, d *jx.Decoder) ([]byte, error) {
	var buf [256]byte
	encoded, err := d.StrBytes()
	if err != nil {
		return dst, err
	}
	raw, err := base64.StdEncoding.AppendDecode(buf[:0], encoded)
	return hex.AppendEncode(append(dst, `\x`...), raw), err
}

// bitsCodec writes a single bit as a boolean, and a longer bit string as a little-endian number without its leading
// zeros.
func bitsCodec(size int) codec {
	if size == 1 {
		return codec{schema: schemas.Schema{Type: schemas.TypeBoolean}, zero: "false", encode: func(dst, text []byte) ([]byte, fidelity) {
			return strconv.AppendBool(dst, string(text) == "1"), mapped
		}}
	}
	if size == 0 {
		size = math.MaxInt32
	}
	schema := logical(schemas.TypeBytes, "data.Bits")
	schema.Parameters = []schemas.Parameter{{Name: "length", Value: strconv.Itoa(size)}}
	var packed []byte
	return codec{schema: schema, zero: `""`, encode: func(dst, text []byte) ([]byte, fidelity) {
		losesLength := len(text) != size && bytes.HasPrefix(text, []byte("0"))
		text, packed = bytes.TrimLeft(text, "0"), packed[:0]
		for bit := range text {
			if bit%8 == 0 {
				packed = append(packed, 0)
			}
			packed[bit/8] |= text[len(text)-1-bit] & 1 << (bit % 8)
		}
		return appendBase64(dst, packed), inexactIf(losesLength)
	}}
}

func appendRaw(buf, text []byte) []byte { return append(buf, text...) }
