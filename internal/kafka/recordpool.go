package kafka

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// BufferedRecords is how many unacknowledged records a producer may have.
const BufferedRecords = 8 << 10

const (
	// A slab takes records until it has slabRecords, or less than recordRoom of its slabBytes is left. A record that needs
	// more than what is left gets memory of its own.
	slabRecords, slabBytes, recordRoom = 256, 128 << 10, 16 << 10
	// maxSlabs holds as much as a producer may buffer. It matters when one slow partition has a record in every slab.
	maxSlabs = MaxRecordBytes / (slabBytes - recordRoom)
)

// A PooledRecord is a record with a buffer for its bytes. The zero PooledRecord belongs to no pool, and cannot be sent.
type PooledRecord struct {
	kgo.Record
	// Bytes is the buffer that the record's slices point into.
	Bytes   []byte
	headers []kgo.RecordHeader
	slab    *slab
}

// RecordPool hands out records from slabs, each of which is reused once the broker has answered for all its records. So
// a steady stream of records makes no garbage. It also passes through memory in order, which matters because the
// client's goroutines touch each record on other cores. One goroutine at a time may get and send records.
type RecordPool struct {
	onProduced func(*kgo.Record, error)
	current    *slab
	free       sync.Pool
	inUse      atomic.Int32
}

type slab struct {
	// records and bytes hold what has been sent, and their spare capacity is for the rest.
	records []PooledRecord
	bytes   []byte
	// unanswered counts down from the capacity for records. The places that stay empty count when the slab is left.
	unanswered atomic.Int32
	promise    func(*kgo.Record, error) // bound once, since binding allocates
	// pool is nil for a slab of one record, which is not reused.
	pool *RecordPool
}

// NewRecordPool returns a pool that calls onProduced with the result of each record. onProduced must not keep the
// record.
func NewRecordPool(onProduced func(*kgo.Record, error)) *RecordPool {
	all := &RecordPool{onProduced: onProduced}
	all.free.New = func() any {
		s := &slab{records: make([]PooledRecord, 0, slabRecords), bytes: make([]byte, 0, slabBytes), pool: all}
		s.promise = func(r *kgo.Record, err error) {
			onProduced(r, err)
			s.release(1)
		}
		return s
	}
	return all
}

// Get returns an empty record. If that is not sent, the next call takes it back.
func (all *RecordPool) Get() *PooledRecord {
	if all.current == nil {
		all.current = all.newSlab()
	}
	s := all.current
	if s.pool == nil {
		all.current = nil
	}
	p := &s.records[:len(s.records)+1][len(s.records)]
	p.Record, p.Bytes, p.headers, p.slab = kgo.Record{}, s.bytes[len(s.bytes):], p.headers[:0], s
	return p
}

func (all *RecordPool) newSlab() *slab {
	if all.inUse.Load() >= maxSlabs {
		return &slab{records: make([]PooledRecord, 0, 1), bytes: []byte{}, promise: all.onProduced}
	}
	all.inUse.Add(1)
	s := all.free.Get().(*slab)
	s.unanswered.Store(slabRecords)
	return s
}

// take marks the next record and its bytes as used, and leaves the slab if it is then full.
func (s *slab) take(bytes int) {
	s.records, s.bytes = s.records[:len(s.records)+1], s.bytes[:min(len(s.bytes)+bytes, slabBytes)]
	if empty := slabRecords - len(s.records); empty == 0 || slabBytes-len(s.bytes) < recordRoom {
		s.pool.current = nil
		s.release(empty)
	}
}

func (s *slab) release(records int) {
	if s.unanswered.Add(-int32(records)) > 0 {
		return
	}
	// Only the last record can have outgrown the slab, and its memory must not stay.
	s.records[len(s.records)-1] = PooledRecord{}
	s.records, s.bytes = s.records[:0], s.bytes[:0]
	s.pool.inUse.Add(-1)
	s.pool.free.Put(s)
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
	s := p.slab
	if s.pool != nil {
		s.take(len(p.Bytes))
	}
	client.Produce(ctx, &p.Record, s.promise)
}
