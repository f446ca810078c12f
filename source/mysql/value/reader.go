package value

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Options say which columns a Reader returns, and in what form.
type Options struct {
	// Columns has, for each column of a row, its index in the definition, or -1 if it is always NULL.
	Columns  []int
	Charsets *Charsets
	// Debezium selects Debezium's layout for the JSON in the binlog, and turns an invalid date into the zero date.
	Debezium bool
	// Hashed has the places in a row whose values Hash replaces. No error shows such a value.
	Hashed []int
	Hash   func(text []byte) []byte
}

// Reader decodes the rows of one table definition. A row stays valid while the next is read. It is not safe for
// concurrent use.
type Reader struct {
	opts       Options
	table      *ddl.Table
	rowIndexes []int // the index in a row of each of the definition's columns, or -1
	layout     []binlogColumn

	current int
	rows    [2]envelope.Row
	texts   [2][]byte
}

// NewReader returns a Reader that is ready for the rows of queries. Bind prepares it for the binlog.
func NewReader(t *ddl.Table, opts Options) *Reader {
	r := &Reader{opts: opts, table: t, rowIndexes: make([]int, len(t.Columns))}
	for i := range r.rowIndexes {
		r.rowIndexes[i] = -1
	}
	for place, i := range opts.Columns {
		if i >= 0 {
			r.rowIndexes[i] = place
		}
	}
	r.rows = [2]envelope.Row{make(envelope.Row, len(opts.Columns)), make(envelope.Row, len(opts.Columns))}
	return r
}

// Table returns the definition whose rows the Reader decodes.
func (r *Reader) Table() *ddl.Table { return r.table }

// Place returns the index in a row of one of the definition's columns, or -1 if the Reader leaves it out.
func (r *Reader) Place(column int) int { return r.rowIndexes[column] }

// next returns the row to fill, and its empty buffer. If that grows, earlier values keep the old array.
func (r *Reader) next() (envelope.Row, []byte) {
	r.current ^= 1
	clear(r.rows[r.current])
	return r.rows[r.current], r.texts[r.current][:0]
}

// hash replaces the values of a row's hashed columns, and returns the row.
func (r *Reader) hash(row envelope.Row) envelope.Row {
	for _, place := range r.opts.Hashed {
		if row[place].State == envelope.Present {
			row[place].Text = r.opts.Hash(row[place].Text)
		}
	}
	return row
}

func appendFloat(dst []byte, f float64, single bool) []byte {
	// The float Kinds use Postgres's notation.
	bits, digits := either(single, 32, 64), either(single, 6, 15)
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= math.Pow10(digits)) {
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// appendStored appends a value that the server stores as a string of bytes. It restores the trailing zeros of a value
// of fixed size, which the binlog drops.
func (r *Reader) appendStored(dst []byte, c *ddl.Column, raw []byte) ([]byte, error) {
	var fixed [16]byte
	copy(fixed[:], raw)
	switch {
	case c.Charset != "":
		return r.opts.Charsets.Append(dst, c.Charset, raw)
	case c.Type == "json": // MariaDB stores JSON as text.
		return append(dst, raw...), checkUTF8(raw)
	case c.Type == "uuid":
		return append(dst, uuid.UUID(fixed).String()...), nil
	case c.Type == "inet6":
		return netip.AddrFrom16(fixed).AppendTo(dst), nil
	case c.Type == "inet4":
		return netip.AddrFrom4([4]byte(fixed[:])).AppendTo(dst), nil
	}
	dst = hex.AppendEncode(append(dst, `\x`...), raw)
	for n := len(raw); c.Type == "binary" && n < max(1, c.Length); n++ {
		dst = append(dst, "00"...)
	}
	return dst, nil
}

// appendLabels appends the label of an ENUM's number, or the labels of a SET's bits.
func appendLabels(dst []byte, c *ddl.Column, n uint64) ([]byte, error) {
	start, rest := len(dst), n
	if c.Type == "enum" && n > 0 && n <= uint64(len(c.Labels)) {
		dst, rest = append(dst, c.Labels[n-1]...), 0
	}
	for i := 0; c.Type == "set" && i < len(c.Labels); i++ {
		if rest>>i&1 != 0 {
			rest &^= 1 << i
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = append(dst, c.Labels[i]...)
		}
	}
	if rest != 0 {
		return dst, fmt.Errorf("%w: column %s holds a label that the definition lacks", ErrSchemaMismatch, c.Name)
	}
	return dst, nil
}

// CheckLabels returns an error for an ENUM or SET column whose labels may be wrong in its definition. SHOW CREATE TABLE
// puts a question mark for each character of a label that takes four bytes.
func CheckLabels(c *ddl.Column) error {
	wide := c.Charset == "utf8mb4" || c.Charset == "gb18030" || c.Charset == "binary" || strings.HasPrefix(c.Charset, "utf16") || c.Charset == "utf32"
	if wide && strings.Contains(strings.Join(c.Labels, ""), "?") {
		return check.Errorf("column %s has a label with a question mark, which may stand for any emoji", c.Name).
			WithFix("make it a VARCHAR, give it the character set utf8mb3, or exclude it")
	}
	return nil
}

func littleEndian(b []byte) uint64 {
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}

func bigEndian(b []byte) (n uint64) {
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}
