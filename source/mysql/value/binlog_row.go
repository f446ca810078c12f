package value

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

var (
	// ErrSchemaMismatch means that the binlog's rows are not those of the definition.
	ErrSchemaMismatch = errors.New("the table's rows in the binlog do not match its definition")
	// ErrPartial means that a row in the binlog lacks some columns.
	ErrPartial = errors.New("the binlog has only a part of its rows")

	errTruncated = errors.New("a row in the binlog is cut short")
)

// These are the column types of a table map that go-mysql has no name for.
const (
	compressedBlob, compressedVarchar = 140, 141
	vector                            = 242
)

// A binlogColumn describes how the binlog encodes one column.
type binlogColumn struct {
	code byte
	// size is the size of a value in bytes. For a value of variable size, prefix is the size of the length before it.
	size, prefix int
	// digits is a decimal's precision. scale is the number of digits after its point, or after a time's second.
	digits, scale int
}

var codes = map[string]byte{
	"tinyint": mysql.MYSQL_TYPE_TINY, "smallint": mysql.MYSQL_TYPE_SHORT, "mediumint": mysql.MYSQL_TYPE_INT24, "int": mysql.MYSQL_TYPE_LONG,
	"bigint": mysql.MYSQL_TYPE_LONGLONG, "float": mysql.MYSQL_TYPE_FLOAT, "double": mysql.MYSQL_TYPE_DOUBLE, "decimal": mysql.MYSQL_TYPE_NEWDECIMAL,
	"bit": mysql.MYSQL_TYPE_BIT, "year": mysql.MYSQL_TYPE_YEAR, "date": mysql.MYSQL_TYPE_DATE, "time": mysql.MYSQL_TYPE_TIME2,
	"datetime": mysql.MYSQL_TYPE_DATETIME2, "timestamp": mysql.MYSQL_TYPE_TIMESTAMP2, "enum": mysql.MYSQL_TYPE_ENUM, "set": mysql.MYSQL_TYPE_SET,
	"char": mysql.MYSQL_TYPE_STRING, "binary": mysql.MYSQL_TYPE_STRING, "uuid": mysql.MYSQL_TYPE_STRING, "inet4": mysql.MYSQL_TYPE_STRING,
	"inet6": mysql.MYSQL_TYPE_STRING, "varchar": mysql.MYSQL_TYPE_VARCHAR, "varbinary": mysql.MYSQL_TYPE_VARCHAR, "json": mysql.MYSQL_TYPE_JSON, "vector": vector,
}

var fixedSizes = map[byte]int{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_INT24: 3, mysql.MYSQL_TYPE_LONG: 4, mysql.MYSQL_TYPE_LONGLONG: 8,
	mysql.MYSQL_TYPE_YEAR: 1, mysql.MYSQL_TYPE_DATE: 3,
}

// parseColumnType reads a column's type and up to two bytes of its metadata, and returns how many of those it used.
func parseColumnType(code, first, second byte) (l binlogColumn, used int, known bool) {
	l.code = code
	switch a, b := int(first), int(second); code {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		l.size, used = a, 1
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		l.digits, l.scale, l.size, used = a, b, packedSize(a-b)+packedSize(b), 2
	case mysql.MYSQL_TYPE_BIT:
		l.size, used = b+(a+7)/8, 2
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_TIMESTAMP2, mysql.MYSQL_TYPE_DATETIME2:
		whole := either(code == mysql.MYSQL_TYPE_TIME2, 3, either(code == mysql.MYSQL_TYPE_TIMESTAMP2, 4, 5))
		l.scale, l.size, used = a, whole+(a+1)/2, 1
	case mysql.MYSQL_TYPE_VARCHAR, compressedVarchar:
		l.prefix, used = either(b > 0, 2, 1), 2
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_JSON, compressedBlob, vector:
		l.prefix, used = a, 1
	case mysql.MYSQL_TYPE_STRING: // Two bits of the real type hold the highest bits of the length, inverted.
		l.code, used = first|0x30, 2
		if l.code == mysql.MYSQL_TYPE_STRING {
			l.prefix = either(first&0x30 != 0x30, 2, 1)
		} else {
			l.size = b
		}
	default:
		l.size, known = fixedSizes[code]
		return l, 0, known
	}
	return l, used, l.scale <= 38
}

// hasValidSize reports whether the metadata gives a size that the type can have.
func (l binlogColumn) hasValidSize() bool {
	switch l.code {
	case mysql.MYSQL_TYPE_FLOAT:
		return l.size == 4
	case mysql.MYSQL_TYPE_DOUBLE:
		return l.size == 8
	case mysql.MYSQL_TYPE_BIT, mysql.MYSQL_TYPE_ENUM, mysql.MYSQL_TYPE_SET:
		return 1 <= l.size && l.size <= 8
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_TIMESTAMP2, mysql.MYSQL_TYPE_DATETIME2:
		return l.scale <= 6
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_JSON, compressedBlob, vector:
		return 1 <= l.prefix && l.prefix <= 4
	default:
		return true
	}
}

// matches reports whether the binlog's column can be read as a column of the definition.
func (l binlogColumn) matches(c *ddl.Column) bool {
	switch {
	case !l.hasValidSize(), c.HoldsText() && c.Charset == "":
		return false
	case c.Type == "decimal" && (l.digits != c.Length || l.scale != c.Scale):
		return false
	case l.code == mysql.MYSQL_TYPE_BLOB || l.code == compressedBlob:
		return strings.HasSuffix(c.Type, "blob") || strings.HasSuffix(c.Type, "text") || c.Type == "json"
	case l.code == mysql.MYSQL_TYPE_GEOMETRY:
		return c.IsSpatial()
	case l.code == compressedVarchar || l.code == mysql.MYSQL_TYPE_VARCHAR:
		return strings.HasPrefix(c.Type, "var") || c.Type == "vector"
	default:
		return l.code == codes[c.Type]
	}
}

// Bind prepares the Reader for the rows of a table map, and checks its types and metadata against the definition.
func (r *Reader) Bind(types, metadata []byte) error {
	columns := r.table.Columns
	if len(types) < len(columns) || (len(types) > len(columns) && !r.table.Hidden) {
		return ErrSchemaMismatch
	}
	r.layout = r.layout[:0]
	for i, code := range types {
		var pair [2]byte
		copy(pair[:], metadata)
		l, used, known := parseColumnType(code, pair[0], pair[1])
		switch {
		case !known:
			return check.Errorf("column %d has the type %d in the binlog, which is not known", i+1, code).
				WithFix("for a time of an old server's format, run ALTER TABLE ... FORCE")
		case used > len(metadata) || (i < len(columns) && !l.matches(&columns[i])):
			return ErrSchemaMismatch
		}
		r.layout, metadata = append(r.layout, l), metadata[used:]
	}
	return nil
}

func has(bitmap []byte, i int) bool { return bitmap[i/8]>>(i%8)&1 != 0 }

// DecodeBinlogRow reads the first row image in an event's data, which has the columns in bitmap, and returns the rest
// of the data. With an *UnrepresentableError, the row has the other values.
func (r *Reader) DecodeBinlogRow(data, bitmap []byte) (_ envelope.Row, rest []byte, failure error) {
	if len(bitmap)*8 < len(r.layout) {
		return nil, nil, errTruncated
	}
	sent := 0
	for i := range r.layout {
		if has(bitmap, i) {
			sent++
		} else if i < len(r.rowIndexes) && r.rowIndexes[i] >= 0 {
			return nil, nil, ErrPartial
		}
	}
	if sent == 0 || len(data) < (sent+7)/8 {
		return nil, nil, errTruncated
	}
	nulls, data, n := data[:(sent+7)/8], data[(sent+7)/8:], -1
	row, text := r.next()
	for i := range r.layout {
		if !has(bitmap, i) {
			continue
		}
		n++
		if has(nulls, n) {
			continue
		}
		l, size := &r.layout[i], r.layout[i].size
		if l.prefix > 0 && l.prefix <= len(data) {
			size, data = int(littleEndian(data[:l.prefix])), data[l.prefix:]
		} else if l.prefix > 0 {
			size = -1
		}
		if size < 0 || size > len(data) {
			return nil, nil, errTruncated
		}
		raw := data[:size]
		data = data[size:]
		if i >= len(r.rowIndexes) || r.rowIndexes[i] < 0 {
			continue
		}
		start, err := len(text), error(nil)
		if text, err = r.appendBinlogValue(text, &r.table.Columns[i], l, raw); err != nil {
			failure = r.firstError(failure, i, err)
		}
		row[r.rowIndexes[i]] = envelope.Value{State: envelope.Present, Text: text[start:]}
	}
	r.texts[r.current] = text
	return r.hash(row), data, failure
}

func (r *Reader) appendBinlogValue(dst []byte, c *ddl.Column, l *binlogColumn, raw []byte) ([]byte, error) {
	switch l.code {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		return appendInteger(dst, raw, c.Unsigned), nil
	case mysql.MYSQL_TYPE_FLOAT:
		return appendFloat(dst, float64(math.Float32frombits(uint32(littleEndian(raw)))), true), nil
	case mysql.MYSQL_TYPE_DOUBLE:
		return appendFloat(dst, math.Float64frombits(littleEndian(raw)), false), nil
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		return appendDecimal(dst, raw, l.digits, l.scale)
	case mysql.MYSQL_TYPE_BIT:
		return strconv.AppendUint(dst, bigEndian(raw), 10), nil
	case mysql.MYSQL_TYPE_YEAR:
		return strconv.AppendInt(dst, int64(either(raw[0] == 0, 0, 1900+int(raw[0]))), 10), nil
	case mysql.MYSQL_TYPE_ENUM, mysql.MYSQL_TYPE_SET:
		return appendLabels(dst, c, littleEndian(raw))
	case mysql.MYSQL_TYPE_TIME2:
		return appendTime(dst, unpackTime(raw), l.scale), nil
	case mysql.MYSQL_TYPE_DATE:
		n := littleEndian(raw)
		return r.finishDateTime(appendDate(dst, n>>9, n>>5&15, n&31), len(dst), false)
	case mysql.MYSQL_TYPE_DATETIME2:
		return r.finishDateTime(appendDatetime(dst, (bigEndian(raw[:5])-1<<39)<<24|fraction(raw[5:])), len(dst), false)
	case mysql.MYSQL_TYPE_TIMESTAMP2:
		return appendTimestamp(dst, bigEndian(raw[:4]), fraction(raw[4:])), nil
	case mysql.MYSQL_TYPE_JSON:
		return appendJSON(dst, raw, r.opts.Debezium)
	case compressedBlob, compressedVarchar:
		plain, err := inflateColumn(raw)
		if err != nil {
			return dst, err
		}
		return r.appendStored(dst, c, plain)
	default:
		return r.appendStored(dst, c, raw)
	}
}

func appendInteger(dst, raw []byte, unsigned bool) []byte {
	if unsigned {
		return strconv.AppendUint(dst, littleEndian(raw), 10)
	}
	unused := 64 - 8*len(raw)
	return strconv.AppendInt(dst, int64(littleEndian(raw))<<unused>>unused, 10)
}
