package kafka

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// BufferedRecords is how many a producer may have unanswered. It bounds the memory of its Parcels.
	BufferedRecords = 8 << 10
	// keptBytes is the largest buffer that is used again.
	keptBytes = 16 << 10
)

// A PooledRecord is a record with room for its bytes. It is used again once the
// broker has answered, so a steady stream of records makes no garbage.
type PooledRecord struct {
	kgo.Record
	// Bytes are those that the record's slices point into.
	Bytes   []byte
	headers []kgo.RecordHeader
	promise func(*kgo.Record, error) // bound once, since binding allocates
}

// RecordPool hands them out.
type RecordPool struct{ pool sync.Pool }

// NewRecordPool tells settle the fate of each record, which it may not keep.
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

// Get returns an empty one.
func (all *RecordPool) Get() *PooledRecord {
	p := all.pool.Get().(*PooledRecord)
	p.Record, p.Bytes, p.headers = kgo.Record{}, p.Bytes[:0], p.headers[:0]
	return p
}

// Clone keeps nil as nil, which Kafka tells from empty.
func (p *PooledRecord) Clone(b []byte) []byte {
	if b == nil {
		return nil
	}
	return p.Keep(append(p.Bytes, b...))
}

// Keep takes Bytes as something has appended to them, and returns what it has added.
func (p *PooledRecord) Keep(extended []byte) []byte {
	added := extended[len(p.Bytes):len(extended):len(extended)]
	p.Bytes = extended
	return added
}

// AddHeaders does not copy their values.
func (p *PooledRecord) AddHeaders(headers ...kgo.RecordHeader) {
	p.headers = append(p.headers, headers...)
	p.Headers = p.headers
}

// Send gives the parcel away.
func (p *PooledRecord) Send(ctx context.Context, client *kgo.Client) {
	client.Produce(ctx, &p.Record, p.promise)
}
