package kafka

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// BufferedRecords is how many unacknowledged records a producer may have. It bounds the memory of its RecordPool.
	BufferedRecords = 8 << 10
	// keptBytes is the size of the largest buffer that is reused.
	keptBytes = 16 << 10
)

// A PooledRecord is a record with a buffer for its bytes. It is reused once the broker has answered, so a steady stream
// of records makes no garbage.
type PooledRecord struct {
	kgo.Record
	// Bytes is the buffer that the record's slices point into.
	Bytes   []byte
	headers []kgo.RecordHeader
	promise func(*kgo.Record, error) // bound once, since binding allocates
}

// RecordPool reuses records and their buffers.
type RecordPool struct{ pool sync.Pool }

// NewRecordPool returns a pool that calls onProduced with the result of each record. onProduced must not keep the
// record.
func NewRecordPool(onProduced func(*kgo.Record, error)) *RecordPool {
	all := new(RecordPool)
	all.pool.New = func() any {
		p := &PooledRecord{Bytes: []byte{}}
		p.promise = func(r *kgo.Record, err error) {
			onProduced(r, err)
			if cap(p.Bytes) <= keptBytes {
				all.pool.Put(p)
			}
		}
		return p
	}
	return all
}

// Get returns an empty record.
func (all *RecordPool) Get() *PooledRecord {
	p := all.pool.Get().(*PooledRecord)
	p.Record, p.Bytes, p.headers = kgo.Record{}, p.Bytes[:0], p.headers[:0]
	return p
}

// Clone copies b into the record's buffer. It keeps nil as nil, which Kafka distinguishes from empty.
func (p *PooledRecord) Clone(b []byte) []byte {
	if b == nil {
		return nil
	}
	return p.Keep(append(p.Bytes, b...))
}

// Keep adopts extended, which is Bytes with something appended, as the buffer. It returns the appended part.
func (p *PooledRecord) Keep(extended []byte) []byte {
	added := extended[len(p.Bytes):len(extended):len(extended)]
	p.Bytes = extended
	return added
}

// AddHeaders appends headers to the record. It does not copy their values.
func (p *PooledRecord) AddHeaders(headers ...kgo.RecordHeader) {
	p.headers = append(p.headers, headers...)
	p.Headers = p.headers
}

// Send produces the record. The caller must not use it afterwards.
func (p *PooledRecord) Send(ctx context.Context, client *kgo.Client) {
	client.Produce(ctx, &p.Record, p.promise)
}
