package debezium

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
)

// A message is a record that changes a table, together with its decoded value.
type message struct {
	*kgo.Record
	op envelope.Op
	// value is the record's value, and block is its source block. Both are nil in a tombstone.
	value, block any
	// oldKey is set on a create that takes over the row of another key.
	oldKey []string
	// hadColumns is how many of the table's columns are older than the record. If the record lacks one of those
	// columns, the column has been dropped.
	hadColumns int
}

// showsTable reports whether the message has a row, from which a table's columns can be derived.
func (m *message) showsTable() bool { return m.value != nil && m.op != envelope.Truncate }

// row returns the new row, or else the old one, or nil.
func (m *message) row() any {
	if after := event.Get[any](m.value, "after"); after != nil {
		return after
	}
	return event.Get[any](m.value, "before")
}

// exact returns the source's texts of the values that the two rows could not hold.
func (m *message) exact() (before, after map[string]any, err error) {
	i := slices.IndexFunc(m.Headers, func(h kgo.RecordHeader) bool { return h.Key == envelope.ExactHeader })
	if i < 0 {
		return nil, nil, nil
	}
	texts, err := event.ParseExact(m.Headers[i].Value)
	before, _ = texts["before"].(map[string]any)
	after, _ = texts["after"].(map[string]any)
	return before, after, err
}

// origin returns the message's Origin, in which the record's offset serves as the LSN and the CommitLSN.
func (m *message) origin() envelope.Origin {
	r, block := m.Record, m.block
	return envelope.Origin{
		LSN: uint64(r.Offset), CommitLSN: uint64(r.Offset), TxID: uint64(max(0, event.Get[int64](block, "txId"))),
		TimeMicros: cmp.Or(m.sourceTime(), r.Timestamp.UnixMicro()),
	}
}

// sourceTime returns the time of the change in the source in microseconds, or 0 if the record does not say.
func (m *message) sourceTime() int64 {
	return cmp.Or(event.Get[int64](m.block, "ts_us"), event.Get[int64](m.block, "ts_ms")*1000)
}
