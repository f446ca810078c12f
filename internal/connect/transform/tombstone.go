package transform

import (
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
)

// bequest is the headers that a delete leaves to its tombstone.
//
// In Debezium the two records share one list of headers. A transform that adds
// to the delete's list in place thus adds to the tombstone's, unless an earlier
// one has given the delete a copy. Consumers of tombstones see those headers.
type bequest struct {
	topic   string
	headers []record.Header
	// shared holds while the record in the chain still has its original list.
	shared bool
}

// enter starts on a record. A tombstone always comes right after its delete.
func (b *bequest) enter(r *record.Record) {
	tombstone := r.Value.Value == nil
	if tombstone && r.Topic == b.topic {
		r.Headers = append(r.Headers, b.headers...)
	}
	*b = bequest{topic: r.Topic, headers: b.headers[:0], shared: !tombstone}
}

// follow notes what one transform did to the record.
func (b *bequest) follow(list smt.HeaderList, before, after *record.Record) {
	switch {
	case !b.shared:
	case list == smt.SameList && len(after.Headers) >= len(before.Headers):
		b.headers = append(b.headers, after.Headers[len(before.Headers):]...)
	default:
		b.shared = list == smt.NewListIfRouted && after.Topic == before.Topic
	}
}
