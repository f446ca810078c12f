package debezium

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
)

// Debezium writes an update of a key as a delete, a tombstone and a create. The create has a placeholder for each large
// value that the update left unchanged, and only the deleted row has that value. So the delete waits for the next
// record, and the two are joined into one update again. This needs a topic of one partition, where the records are
// adjacent. A replayed pair is not joined, since the old key may belong to another row by then.

func (m *message) hasHeader(name string) bool {
	return slices.ContainsFunc(m.Headers, func(h kgo.RecordHeader) bool { return h.Key == name })
}

// lsn returns the position of the change in Postgres's WAL, or 0 if the record has none.
func (m *message) lsn() int64 { return event.Get[int64](m.block, "lsn") }

// startsKeyChange reports whether a message is the delete of a key change, and is not a replay.
func (m *message) startsKeyChange(at *topicProgress) bool {
	return m.op == envelope.Delete && len(at.Next) == 1 && m.hasHeader("__debezium.newkey") && m.lsn() > at.KeyChangeLSN
}

// release delivers the delete that has been waiting, now that the next message has arrived. It reports whether it has
// handled the next message too.
func (r *reader) release(ctx context.Context, deletion, next *message) (done bool, err error) {
	if next.value == nil && bytes.Equal(next.Key, deletion.Key) { // The next message is the delete's tombstone.
		return true, nil
	}
	if next.oldKey = r.keyLeftBy(ctx, deletion, next); next.oldKey == nil {
		err = r.dispatch(ctx, deletion)
	} else {
		err = r.dispatch(ctx, next)
	}
	if err != nil {
		return false, err
	}
	delete(r.waiting, deletion.Topic)
	r.at.Topics[deletion.Topic].KeyChangeLSN = deletion.lsn()
	return next.oldKey != nil, nil
}

// keyLeftBy returns the deleted row's key if the create belongs to the same update and lacks a value, and otherwise
// nil. It also returns nil for a record that cannot be decoded, whose error is reported when the record is delivered
// alone.
func (r *reader) keyLeftBy(ctx context.Context, deletion, create *message) []string {
	if create.op != envelope.Create || !create.hasHeader("__debezium.oldkey") ||
		create.lsn() != deletion.lsn() || create.source() != deletion.source() {
		return nil
	}
	tables, err := r.route(deletion)
	if err != nil || tables[0].entry.Key == nil {
		return nil
	}
	if c, _, err := r.decode(ctx, create, tables[0]); err != nil || isWhole(c.After) {
		return nil
	}
	c, _, err := r.decode(ctx, deletion, tables[0])
	if err != nil {
		return nil
	}
	return keyOf(c)
}

// token returns the position to store, which is before every delete that is still waiting.
func (r *reader) token() string {
	stored := r.at
	stored.Topics = maps.Clone(stored.Topics)
	for topic, deletion := range r.waiting {
		before := *stored.Topics[topic]
		before.Next = []int64{deletion.Offset}
		stored.Topics[topic] = &before
	}
	return stored.token()
}
