package binlog

import (
	"context"
	"hash/maphash"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/semaphore"
)

const (
	// A rowBatch is full at batchBytes, and a connection waits for the receiver once its batches take queueBytes.
	batchBytes, queueBytes = 128 << 10, 3 << 20
	// valueBytes is the size of a mysql.FieldValue.
	valueBytes = 40
)

// A rowBatch carries rows of a query from one goroutine to another.
type rowBatch struct {
	rows   int
	values []mysql.FieldValue
	text   []byte // If it grows, earlier values keep the old array.
}

var spareBatches = sync.Pool{New: func() any { return new(rowBatch) }}

func newRowBatch() *rowBatch { return spareBatches.Get().(*rowBatch) }

// free keeps a batch's memory for another, unless a large row has made it grow.
func (b *rowBatch) free() {
	if b.reset(); cap(b.text) <= 2*batchBytes {
		spareBatches.Put(b)
	}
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

func (b *rowBatch) size() int64 { return int64(len(b.text) + valueBytes*len(b.values)) }

func (b *rowBatch) isFull() bool { return b.size() >= batchBytes }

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

// A batchBuffer bounds the bytes of one connection's batches that wait for the receiver. A row that is larger than the
// buffer waits alone.
type batchBuffer struct{ room *semaphore.Weighted }

func newBatchBuffer() batchBuffer { return batchBuffer{semaphore.NewWeighted(queueBytes)} }

// newQueue returns a channel that takes every batch for which the buffer has room.
func (batchBuffer) newQueue() chan *rowBatch { return make(chan *rowBatch, queueBytes/batchBytes) }

// reserve waits for room for a batch. It reports false if ctx has ended.
func (q batchBuffer) reserve(ctx context.Context, b *rowBatch) bool {
	return ctx.Err() == nil && q.room.Acquire(ctx, b.weight()) == nil
}

// recycle takes back a batch that the receiver is done with.
func (q batchBuffer) recycle(b *rowBatch) {
	q.room.Release(b.weight())
	b.free()
}

func (b *rowBatch) weight() int64 { return min(max(b.size(), batchBytes), queueBytes) }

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
