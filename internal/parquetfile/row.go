// Package parquetfile writes flat Parquet files in little memory, and erases columns from them.
//
// Unless a column asks for Deltas, the files use only what every reader has: version 1 data pages, PLAIN values and
// zstd. They have no statistics and no dictionaries, so a value is nowhere but in its own column's pages.
//
// A row is the concatenation of one value for each column, as the Append functions write them: a byte that says whether
// the value is NULL, and then its PLAIN encoding. So the rows of many tables can wait in one buffer, and a page is built
// by copying.
package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// Type is the type of a Column.
type Type byte

// The types.
const (
	Boolean Type = iota
	Int64
	Double
	Decimal
	String
	Binary
)

// Column is an optional column. Only a Decimal has a Precision and a Scale.
type Column struct {
	Name             string
	Type             Type
	Precision, Scale int
	// Deltas has an Int64 stored as DELTA_BINARY_PACKED, which takes far less time than to compress its PLAIN values.
	Deltas bool
}

const (
	null, present = 0, 1
	// A Decimal of up to int64Digits is an INT64, and a longer one takes decimalBytes.
	int64Digits, decimalBytes = 18, 16
	noFieldID, noLength       = -1, -1
)

func (c Column) node() (schema.Node, error) {
	var logical schema.LogicalType = schema.NoLogicalType{}
	physical, length := parquet.Types.Int64, noLength
	switch c.Type {
	case Boolean:
		physical = parquet.Types.Boolean
	case Double:
		physical = parquet.Types.Double
	case Decimal:
		logical = schema.NewDecimalLogicalType(int32(c.Precision), int32(c.Scale))
		if c.Precision > int64Digits {
			physical, length = parquet.Types.FixedLenByteArray, decimalBytes
		}
	case String:
		physical, logical = parquet.Types.ByteArray, schema.StringLogicalType{}
	case Binary:
		physical = parquet.Types.ByteArray
	}
	return schema.NewPrimitiveNodeLogical(c.Name, parquet.Repetitions.Optional, logical, physical, length, noFieldID)
}

// plainLength returns the length of the value that a row goes on with.
func plainLength(physical parquet.Type, rest []byte) int {
	switch physical {
	case parquet.Types.Boolean:
		return 1
	case parquet.Types.FixedLenByteArray:
		return decimalBytes
	case parquet.Types.ByteArray:
		return 4 + int(binary.LittleEndian.Uint32(rest))
	default:
		return 8
	}
}

// AppendNull appends a NULL of any type to a row.
func AppendNull(row []byte) []byte { return append(row, null) }

// AppendBoolean appends a Boolean to a row.
func AppendBoolean(row []byte, value bool) []byte {
	if value {
		return append(row, present, 1)
	}
	return append(row, present, 0)
}

// AppendInt64 appends an Int64 to a row.
func AppendInt64(row []byte, value int64) []byte {
	return binary.LittleEndian.AppendUint64(append(row, present), uint64(value))
}

// AppendDouble appends a Double to a row.
func AppendDouble(row []byte, value float64) []byte {
	return AppendInt64(row, int64(math.Float64bits(value)))
}

// AppendDecimal appends a Decimal, which must fit the column's precision, to a row.
func AppendDecimal(row []byte, unscaled decimal128.Num, precision int) []byte {
	if precision <= int64Digits {
		return AppendInt64(row, int64(unscaled.LowBits()))
	}
	row = binary.BigEndian.AppendUint64(append(row, present), uint64(unscaled.HighBits()))
	return binary.BigEndian.AppendUint64(row, unscaled.LowBits())
}

// AppendBytes appends a String or a Binary to a row.
func AppendBytes(row, value []byte) []byte { return append(AppendLength(row, len(value)), value...) }

// AppendLength begins a String or a Binary, whose bytes the caller appends.
func AppendLength(row []byte, length int) []byte {
	return binary.LittleEndian.AppendUint32(append(row, present), uint32(length))
}

var errNotDecimal = errors.New("it is not a number of that precision and scale")

// ParseDecimal returns the unscaled value of a number. It works digit by digit, since Arrow's own parser goes through a
// float.
func ParseDecimal(text []byte, precision, scale int) (n decimal128.Num, err error) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	if whole = bytes.TrimLeft(whole, "0"); len(digits) == 0 || len(whole) > precision-scale || len(fraction) > scale {
		return n, errNotDecimal
	}
	for _, part := range [][]byte{whole, fraction} {
		for _, digit := range part {
			if digit-'0' > 9 {
				return n, errNotDecimal
			}
			n = n.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(uint64(digit - '0')))
		}
	}
	if n = n.Mul(decimal128.GetScaleMultiplier(scale - len(fraction))); negative {
		n = n.Negate()
	}
	return n, nil
}
