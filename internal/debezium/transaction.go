package debezium

import (
	"context"
	"slices"
	"strconv"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// transaction counts the records of the open transaction.
type transaction struct {
	open bool
	// withLSN is set for the Debezium releases in which a transaction's ID ends in the LSN of the record that carries
	// the ID.
	withLSN bool
	// collection is what the next record is about.
	collection string
	total      int64
	counts     []count
	// widest is the largest number of counts that any transaction has had. Debezium keeps one hash map for all
	// transactions, so that number decides the order of the counts.
	widest int
}

type count struct {
	collection string
	records    int64
}

func (t *transaction) appendID(dst []byte, o *envelope.Origin) []byte {
	if o.Binlog != nil {
		return o.Binlog.AppendTransaction(dst)
	}
	dst = strconv.AppendUint(dst, o.TxID, 10)
	if t.withLSN {
		dst = strconv.AppendUint(append(dst, ':'), o.LSN, 10)
	}
	return dst
}

func (t *transaction) appendBlock(dst []byte, o *envelope.Origin) []byte {
	if !t.open {
		return append(dst, "null"...)
	}
	i := slices.IndexFunc(t.counts, func(c count) bool { return c.collection == t.collection })
	if i < 0 {
		i, t.counts = len(t.counts), append(t.counts, count{collection: t.collection})
	}
	t.total++
	t.counts[i].records++
	dst = strconv.AppendInt(append(t.appendID(append(dst, `{"id":"`...), o), `","total_order":`...), t.total, 10)
	return append(strconv.AppendInt(append(dst, `,"data_collection_order":`...), t.counts[i].records, 10), '}')
}

// Begin opens a transaction, and sends its BEGIN record. It does nothing without provide.transaction.metadata.
func (e *Emitter) Begin(ctx context.Context, origin *envelope.Origin) error {
	if !e.settings.transactions {
		return nil
	}
	t := &e.transaction
	t.open, t.withLSN, t.total, t.counts = true, e.options.Release.Since(2, 0), 0, t.counts[:0]
	return e.sendBoundary(ctx, "BEGIN", origin, nil, nil)
}

// Commit closes the open transaction, and sends its END record.
func (e *Emitter) Commit(ctx context.Context, origin *envelope.Origin) error {
	t := &e.transaction
	if !t.open {
		return nil
	}
	t.open, t.widest = false, max(t.widest, len(t.counts))
	buckets := 16
	for t.widest > buckets*3/4 {
		buckets *= 2
	}
	java.BucketOrder(t.counts, buckets, func(c count) int32 { return java.StringHash(c.collection) })
	collections := make([]any, len(t.counts))
	for i, c := range t.counts {
		collections[i] = &schemas.Struct{Schema: e.metadata.collection, Values: []any{c.collection, c.records}}
	}
	return e.sendBoundary(ctx, "END", origin, t.total, collections)
}

func (e *Emitter) sendBoundary(ctx context.Context, status string, origin *envelope.Origin, total, collections any) error {
	id := string(e.transaction.appendID(nil, origin))
	values := []any{status, id, total, collections, origin.TimeMicros / 1000}
	return e.send(ctx, &plugin.Message{
		Topic: e.settings.naming.transaction, Partition: record.AnyPartition,
		Key: structPayload(e.metadata.transactionKey, id), Value: structPayload(e.metadata.transaction, values[:len(e.metadata.transaction.Fields)]...),
	})
}
