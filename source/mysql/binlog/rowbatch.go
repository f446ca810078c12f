package binlog

import (
	"hash/maphash"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// A rowBatch is full at either of these sizes.
const batchBytes, batchValues = 128 << 10, 4 << 10

// A rowBatch carries rows of a query from one goroutine to another.
type rowBatch struct {
	rows   int
	values []mysql.FieldValue
	text   []byte // If it grows, earlier values keep the old array.
}

// add copies a row.
func (b *rowBatch) add(row []mysql.FieldValue) {
	for _, value := range row {
		if value.Type == mysql.FieldValueTypeString {
			start := len(b.text)
			b.text = append(b.text, value.AsString()...)
			value = mysql.NewFieldValue(value.Type, 0, b.text[start:len(b.text):len(b.text)])
		}
		b.values = append(b.values, value)
	}
	b.rows++
}

func (b *rowBatch) isFull() bool { return len(b.text) >= batchBytes || len(b.values) >= batchValues }

func (b *rowBatch) reset() { b.rows, b.values, b.text = 0, b.values[:0], b.text[:0] }

func (b *rowBatch) each(take func([]mysql.FieldValue) error) error {
	for i := range b.rows {
		width := len(b.values) / b.rows
		if err := take(b.values[i*width:][:width]); err != nil {
			return err
		}
	}
	return nil
}

var rowSeed = maphash.MakeSeed()

func hashRow(row []mysql.FieldValue) uint64 {
	var h maphash.Hash
	h.SetSeed(rowSeed)
	for i := range row {
		switch maphash.WriteComparable(&h, row[i].Type); row[i].Type {
		case mysql.FieldValueTypeNull:
		case mysql.FieldValueTypeString:
			maphash.WriteComparable(&h, maphash.Bytes(rowSeed, row[i].AsString()))
		default:
			maphash.WriteComparable(&h, row[i].AsUint64())
		}
	}
	return h.Sum64()
}
