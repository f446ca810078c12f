package transform

import (
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
)

// tombstoneHeaders tracks the headers that a tombstone inherits from its delete event.
//
// In Debezium the two records share one list of headers. A transform that appends to the delete event's list therefore
// appends to the tombstone's too, unless an earlier transform has given the delete event a copy of the list. Consumers
// of tombstones see those headers.
type tombstoneHeaders struct {
	topic   string
	headers []record.Header
	// shared is set while the record in the chain would still have its original list in Debezium.
	shared bool
}

// startRecord is called as a record enters the chain. If the record is a tombstone, it gets the headers that were
// added to the previous record, since a tombstone always comes right after its delete event.
func (t *tombstoneHeaders) startRecord(r *record.Record) {
	tombstone := r.Value.Value == nil
	if tombstone && r.Topic == t.topic {
		r.Headers = append(r.Headers, t.headers...)
	}
	*t = tombstoneHeaders{topic: r.Topic, headers: t.headers[:0], shared: !tombstone}
}

// recordStep saves the headers that one transform added to the shared list, or notes that the list is no longer
// shared.
func (t *tombstoneHeaders) recordStep(list smt.HeaderList, before, after *record.Record) {
	switch {
	case !t.shared:
	case list == smt.SameList && len(after.Headers) >= len(before.Headers):
		t.headers = append(t.headers, after.Headers[len(before.Headers):]...)
	default:
		t.shared = list == smt.NewListIfRouted && after.Topic == before.Topic
	}
}
