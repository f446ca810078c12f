package kafka

import (
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
)

// acks collects the broker's acknowledgements into the offset ranges of the open checkpoint.
type acks struct {
	failure atomic.Pointer[error]

	mu     sync.Mutex
	ranges []control.Range
	last   int // the index of the range used last, since acknowledgements come in runs from one partition
	index  map[partition]int
}

type partition struct {
	topic  string
	number int32
}

func newAcks() *acks { return &acks{index: map[partition]int{}} }

func (a *acks) note(record *kgo.Record, err error) {
	if err != nil {
		a.failure.CompareAndSwap(nil, new(kafka.WriteError(record.Topic, err)))
		return
	}
	if n := len(record.Headers); n == 0 || record.Headers[n-1].Key != control.Header {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.last >= len(a.ranges) || a.ranges[a.last].Partition != record.Partition || a.ranges[a.last].Topic != record.Topic {
		key, known := partition{record.Topic, record.Partition}, false
		if a.last, known = a.index[key]; !known {
			a.last, a.index[key] = len(a.ranges), len(a.ranges)
			a.ranges = append(a.ranges, control.Range{Topic: record.Topic, Partition: record.Partition, First: record.Offset})
		}
	}
	r := &a.ranges[a.last]
	r.First, r.Last = min(r.First, record.Offset), max(r.Last, record.Offset)
	r.Changes++
}

// err returns the first failure.
func (a *acks) err() error {
	if failure := a.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (a *acks) takeRanges() []control.Range {
	a.mu.Lock()
	defer a.mu.Unlock()
	ranges := a.ranges
	a.ranges = nil
	clear(a.index)
	return ranges
}
