package converter

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var stringClass = properties.Class{
	Name: "org.apache.kafka.connect.storage.StringConverter",
	Definitions: properties.Definitions{
		{Name: "converter.encoding", Default: "UTF-8", Choices: slices.Sorted(maps.Keys(charsets))},
		{Name: "*.serializer.encoding", Support: properties.Rejected, Note: "Set converter.encoding instead."},
	},
	Note: "Bytes are written in base64, whereas Java writes their address or their length.",
}

// charset is a function that appends text in one character encoding.
type charset func(dst []byte, text string) []byte

// charsets holds the encodings that every JVM supports. UTF-8 is nil, because Go's strings need no conversion to it.
var charsets = map[string]charset{
	"UTF-8":      nil,
	"UTF8":       nil,
	"US-ASCII":   singleByte(unicode.MaxASCII),
	"ISO-8859-1": singleByte(unicode.MaxLatin1),
	"UTF-16":     doubleByte(binary.BigEndian, "\xFE\xFF"),
	"UTF-16BE":   doubleByte(binary.BigEndian, ""),
	"UTF-16LE":   doubleByte(binary.LittleEndian, ""),
}

func singleByte(last rune) charset {
	return func(dst []byte, text string) []byte {
		for _, r := range text {
			if r > last {
				r = '?'
			}
			dst = append(dst, byte(r))
		}
		return dst
	}
}

func doubleByte(order binary.AppendByteOrder, mark string) charset {
	return func(dst []byte, text string) []byte {
		if text != "" {
			dst = append(dst, mark...)
		}
		for _, unit := range utf16.Encode([]rune(text)) {
			dst = order.AppendUint16(dst, unit)
		}
		return dst
	}
}

// decodings holds the decoder of each charset whose bytes are not already UTF-8.
var decodings = map[string]encoding.Encoding{
	"ISO-8859-1": charmap.ISO8859_1,
	"UTF-16":     utf.UTF16(utf.BigEndian, utf.UseBOM),
	"UTF-16BE":   utf.UTF16(utf.BigEndian, utf.IgnoreBOM),
	"UTF-16LE":   utf.UTF16(utf.LittleEndian, utf.IgnoreBOM),
}

// text is Connect's StringConverter.
type text struct {
	recode   charset
	decoding encoding.Encoding
}

func newText(settings properties.Values) text {
	return text{charsets[settings.Text("converter.encoding")], decodings[settings.Text("converter.encoding")]}
}

func (c text) Append(_ context.Context, dst []byte, _ string, d record.Datum) ([]byte, error) {
	if d.Value == nil {
		return nil, nil
	}
	start := len(dst)
	dst = schemas.AppendJavaString(dst, d.Value)
	if c.recode != nil {
		dst = c.recode(dst[:start], string(dst[start:]))
	}
	return nonNil(dst), nil
}

var optionalString = &schemas.Schema{Type: schemas.TypeString, Optional: true}

func (c text) Read(_ context.Context, data []byte) (_ record.Datum, err error) {
	if data == nil {
		return record.Datum{Schema: optionalString}, nil
	}
	if c.decoding != nil {
		data, err = c.decoding.NewDecoder().Bytes(data)
	}
	if err != nil || !utf8.Valid(data) {
		return record.Datum{}, unreadable("it is not text in the converter's encoding").
			WithFix("for bytes, use ByteArrayConverter")
	}
	return record.Datum{Schema: optionalString, Value: string(data)}, nil
}
