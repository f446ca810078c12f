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

// Debezium writes an update of a key as a delete, a tombstone and a create. The create
// has a placeholder for each large value that the update left as it was, and only the
// deleted row has that value. So the delete waits for the next record, and the two become
// one update again. That takes a topic of one partition, where they are neighbours. A
// replayed pair is not joined, since the old key may belong to another row by then.

func (m *message) hasHeader(name string) bool {
	return slices.ContainsFunc(m.Headers, func(h kgo.RecordHeader) bool { return h.Key == name })
}

// lsn is the position of the change in the log of Postgres, or 0.
func (m *message) lsn() int64 { return event.Get[int64](m.block, "lsn") }

// startsKeyChange reports whether a message is the delete of an update of a key, and no replay.
func (m *message) startsKeyChange(at *place) bool {
	return m.op == envelope.Delete && len(at.Next) == 1 && m.hasHeader("__debezium.newkey") && m.lsn() > at.KeyChangeLSN
}

// release hands on the delete that has waited, now that the next message has come. It reports whether that is dealt with too.
func (r *reading) release(ctx context.Context, deletion, next *message) (done bool, err error) {
	if next.value == nil && bytes.Equal(next.Key, deletion.Key) { // its tombstone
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

// keyLeftBy returns the deleted row's key, if the create is of the same update and lacks a value.
// A record that cannot be decoded gets nil here, and its error when it is handed on alone.
func (r *reading) keyLeftBy(ctx context.Context, deletion, create *message) []string {
	if create.op != envelope.Create || !create.hasHeader("__debezium.oldkey") || create.lsn() != deletion.lsn() || create.source() != deletion.source() {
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

// token returns the position, which is before each delete that still waits.
func (r *reading) token() string {
	stored := r.at
	stored.Topics = maps.Clone(stored.Topics)
	for topic, deletion := range r.waiting {
		before := *stored.Topics[topic]
		before.Next = []int64{deletion.Offset}
		stored.Topics[topic] = &before
	}
	return stored.token()
}
