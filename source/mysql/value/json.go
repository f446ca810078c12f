package value

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// The types of MySQL's binary JSON. The integers lie between jsonLiteral and jsonDouble, each signed before its unsigned.
const (
	jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray = 0, 1, 2, 3
	jsonLiteral, jsonInt16, jsonInt32, jsonInt64                     = 4, 5, 7, 9
	jsonDouble, jsonString, jsonOpaque                               = 11, 12, 15

	maxJSONDepth = 100 // as in the server
)

// A jsonPrinter prints binary JSON as text, in the server's layout or in Debezium's.
type jsonPrinter struct {
	out      []byte
	debezium bool
	depth    int
	damaged  bool
	// budget is how many more bytes of entries, keys and strings may be printed. These never overlap in a valid
	// document. In a damaged one, entries that point at the same bytes could double the text at each level.
	budget int
}

func appendJSON(dst, raw []byte, debezium bool) ([]byte, error) {
	if len(raw) == 0 { // A NOT NULL column without a default gets an empty value.
		return append(dst, "null"...), nil
	}
	p := jsonPrinter{out: dst, debezium: debezium, budget: len(raw)}
	p.value(raw[0], raw[1:])
	if p.damaged {
		return dst, valueError{errors.New("holds a damaged document")}
	}
	return p.out, checkUTF8(p.out[len(dst):])
}

// slice returns a part of data. If data is too short, it returns nil and marks the document as damaged.
func (p *jsonPrinter) slice(data []byte, at, size int) []byte {
	if at < 0 || size < 0 || at > len(data) || size > len(data)-at {
		p.damaged = true
		return nil
	}
	return data[at : at+size]
}

// consume is slice for bytes that count against the budget.
func (p *jsonPrinter) consume(data []byte, at, size int) []byte {
	field := p.slice(data, at, size)
	p.budget -= len(field)
	p.damaged = p.damaged || p.budget < 0
	return field
}

// lengthPrefixed returns the bytes that follow their own length, which is a varint.
func (p *jsonPrinter) lengthPrefixed(data []byte) []byte {
	size, used := binary.Uvarint(data)
	return p.consume(data, either(used > 0, used, -1), int(size))
}

func (p *jsonPrinter) value(kind byte, data []byte) {
	switch {
	case kind <= jsonLargeArray:
		small := kind == jsonSmallObject || kind == jsonSmallArray
		p.container(kind <= jsonLargeObject, either(small, 2, 4), data)
	case kind == jsonLiteral:
		literal := littleEndian(p.slice(data, 0, 1))
		p.damaged = p.damaged || literal > 2
		p.out = append(p.out, [...]string{"null", "true", "false"}[literal%3]...)
	case kind < jsonDouble:
		p.out = appendInteger(p.out, p.slice(data, 0, 2<<((kind-jsonInt16)/2)), kind%2 == 0)
	case kind == jsonDouble:
		p.double(math.Float64frombits(littleEndian(p.consume(data, 0, 8))))
	case kind == jsonString:
		p.quote(p.lengthPrefixed(data))
	case kind == jsonOpaque && len(data) > 0:
		p.opaque(data[0], p.lengthPrefixed(data[1:]))
	default:
		p.damaged = true
	}
}

// container prints an object or an array. It consists of a count, a size, an object's key entries, and then each
// value's type with its offset, or with the value itself if that is small. width is the size of each count and offset.
func (p *jsonPrinter) container(object bool, width int, data []byte) {
	number := func(at, size int) int { return int(littleEndian(p.slice(data, at, size))) }
	count, keys := number(0, width), 2*width
	values := keys + either(object, count*(width+2), 0)
	p.out = append(p.out, "[{"[either(object, 1, 0)])
	p.depth++
	p.damaged = p.damaged || p.depth > maxJSONDepth
	for i := 0; i < count && !p.damaged; i++ {
		if i > 0 {
			p.separate(',')
		}
		if at := keys + i*(width+2); object {
			p.quote(p.consume(data, number(at, width), number(at+width, 2)))
			p.separate(':')
		}
		at := values + i*(width+1)
		p.consume(data, at, 1+width)
		if kind := byte(number(at, 1)); jsonLiteral <= kind && int(kind) < either(width == 2, jsonInt32, jsonInt64) {
			p.value(kind, p.slice(data, at+1, width))
		} else {
			place := number(at+1, width)
			p.damaged = p.damaged || place <= at
			p.value(kind, p.slice(data, place, len(data)-place))
		}
	}
	p.depth--
	p.out = append(p.out, "]}"[either(object, 1, 0)])
}

func (p *jsonPrinter) separate(mark byte) {
	p.out = append(p.out, mark)
	if !p.debezium {
		p.out = append(p.out, ' ')
	}
}

func (p *jsonPrinter) quote(text []byte) {
	p.out = append(p.out, '"')
	for _, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			p.out = append(p.out, c)
		} else if i := strings.IndexByte("\"\\\b\f\n\r\t", c); i >= 0 {
			p.out = append(p.out, '\\', `"\bfnrt`[i])
		} else if p.debezium {
			p.out = fmt.Appendf(p.out, `\u%04X`, c)
		} else {
			p.out = fmt.Appendf(p.out, `\u%04x`, c)
		}
	}
	p.out = append(p.out, '"')
}

func (p *jsonPrinter) double(f float64) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		p.damaged = true
		return
	}
	var buf [32]byte
	digits, power, _ := bytes.Cut(strconv.AppendFloat(buf[:0], f, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	_, decimals, _ := bytes.Cut(digits, []byte("."))
	switch start := len(p.out); {
	case p.debezium && (exponent >= 7 || exponent < -3):
		p.out = appendExactDouble(p.out, f, exponent)
	case exponent < -15 || (exponent >= 15 && len(decimals) <= exponent):
		p.out = strconv.AppendInt(append(append(p.out, digits...), 'e'), int64(exponent), 10)
	default:
		if p.out = strconv.AppendFloat(p.out, f, 'f', -1, 64); bytes.IndexByte(p.out[start:], '.') < 0 {
			p.out = append(p.out, ".0"...)
		}
	}
}

// appendExactDouble appends every digit that a double has, as Java's BigDecimal does.
func appendExactDouble(dst []byte, f float64, exponent int) []byte {
	const most = 1100
	if exponent >= -6 {
		return trimFraction(strconv.AppendFloat(dst, f, 'f', most, 64))
	}
	digits, power, _ := bytes.Cut(strconv.AppendFloat(nil, f, 'e', most, 64), []byte("e-"))
	return append(append(append(dst, trimFraction(digits)...), "E-"...), bytes.TrimLeft(power, "0")...)
}

// opaque prints a value of one of SQL's own types.
func (p *jsonPrinter) opaque(code byte, data []byte) {
	if code == mysql.MYSQL_TYPE_NEWDECIMAL && len(data) > 2 {
		digits, scale := int(data[0]), int(data[1])
		out, err := appendDecimal(p.out, p.slice(data, 2, packedSize(digits-scale)+packedSize(scale)), digits, scale)
		p.out, p.damaged = out, p.damaged || err != nil
		return
	}
	p.out = append(p.out, '"')
	switch code {
	case mysql.MYSQL_TYPE_DATE:
		p.out = appendDatetime(p.out, littleEndian(data))[:len(p.out)+len("2006-01-02")]
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		p.out = appendDatetime(p.out, littleEndian(data))
	case mysql.MYSQL_TYPE_TIME:
		p.out = appendTime(p.out, int64(littleEndian(data)), 6)
	default:
		const line = 57 // the bytes that the server puts on each line of base64
		for p.out = fmt.Appendf(p.out, "base64:type%d:", code); len(data) > line; data = data[line:] {
			p.out = append(base64.StdEncoding.AppendEncode(p.out, data[:line]), `\n`...)
		}
		p.out = base64.StdEncoding.AppendEncode(p.out, data)
	}
	p.out = append(p.out, '"')
}
