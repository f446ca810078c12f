package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage/offsets"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// copyTimeout bounds the copy of an offset to the worker's store.
const copyTimeout = 5 * time.Second

// output is the plugin.Output of one run of a source connector. It writes records and offsets to Kafka.
type output struct {
	*sourceConnector
	watcher       Watcher
	serializer    serializer
	client, admin *kgo.Client
	transactions  *transactions // nil unless delivery is exactly once
	limits        sync.Map      // topic → the int32 size of its largest batch, or 0 if that cannot be read
	last          struct {
		topic string
		limit int
	}
	failure atomic.Pointer[error]

	offsets   *stores
	offsetKey []byte
	sent      bool
	close     func()
}

func (c *sourceConnector) openOutput(ctx context.Context, lease Lease, watcher Watcher) (_ *output, err error) {
	o := &output{
		sourceConnector: c, watcher: watcher, serializer: serializer{sourceConnector: c},
		offsetKey: offsets.Key(c.name, offsets.Partition(c.source.Profile().Server)),
	}
	o.serializer.pool = kafka.NewRecordPool(o.onProduced)
	if o.offsets, err = c.openStores(ctx, lease.Check); err != nil {
		return nil, err
	}
	closers := []func(){o.offsets.close}
	if o.client, err = c.dialProducer(ctx, lease, kgo.ProducerBatchMaxBytesFn(o.batchLimit)); err == nil {
		o.admin, closers = o.client, append(closers, o.client.Close)
	}
	if err == nil && c.admin != nil {
		if o.admin, err = c.admin.Dial(ctx); err == nil {
			closers = append(closers, o.admin.Close)
		}
	}
	closeClients := sync.OnceFunc(func() {
		for _, closer := range closers {
			closer()
		}
	})
	if err != nil {
		closeClients()
		return nil, err
	}
	if c.host.exactlyOnce {
		o.transactions = &transactions{output: o}
	}
	unwatch := context.AfterFunc(lease.Context(), closeClients) // Otherwise the clients would keep trying to write.
	o.close = func() {
		if unwatch() && o.transactions != nil {
			o.transactions.abort()
		}
		closeClients()
	}
	return o, nil
}

// onProduced receives the result of each record. errors.tolerance does not cover a failure here, because a broker
// rejects whole batches, and good records would be skipped too.
func (o *output) onProduced(r *kgo.Record, err error) {
	if err != nil {
		o.failure.CompareAndSwap(nil, new(kafka.WriteError(r.Topic, err, o.transactionACL())))
	}
}

func (o *output) batchLimit(topic string) int32 {
	if limit, ok := o.limits.Load(topic); ok {
		return min(cmp.Or(limit.(int32), int32(o.producer.maxBytes)), kafka.MaxRecordBytes)
	}
	return kafka.DefaultRecordBytes
}

func (o *output) err() error {
	if failure := o.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Resume implements plugin.Output.
func (o *output) Resume(ctx context.Context) ([]byte, error) {
	if o.transactions != nil {
		if err := kafka.Fence(ctx, o.client); err != nil {
			return nil, err
		}
	}
	all, err := o.offsets.load(ctx)
	return all[string(o.offsetKey)], err
}

// Send implements plugin.Output.
func (o *output) Send(ctx context.Context, m *plugin.Message) error {
	o.watcher.Alive()
	r, err := o.serializer.serialize(ctx, m)
	switch {
	case errors.Is(err, converter.ErrUnavailable) || (err != nil && ctx.Err() != nil):
		return fmt.Errorf("%s: %w", describe(m), err)
	case err != nil:
		return o.unlessTolerated(fmt.Errorf("%s: %w", describe(m), err))
	case r == nil:
		return nil
	}
	if r.Topic != o.last.topic {
		if o.last.limit, err = o.limitOf(ctx, r.Topic); err != nil {
			return err
		}
		o.last.topic = r.Topic
		o.watcher.Uses(r.Topic)
	}
	if size := batchSize(&r.Record); size > o.last.limit {
		return o.unlessTolerated(o.tooLarge(m, r.Topic, size))
	}
	o.sent = true
	if o.transactions != nil {
		return cmp.Or(o.transactions.produce(ctx, r), o.err())
	}
	r.Send(ctx, o.client)
	return o.err()
}

// tooLarge returns the error for a record that is over its topic's limit, or over the limit that is assumed in its place.
func (o *output) tooLarge(m *plugin.Message, topic string, size int) error {
	if limit, _ := o.limits.Load(topic); limit == int32(0) {
		return check.Errorf("%s makes a record of %d bytes, and max.request.size allows %d for topic %s", describe(m), size, o.last.limit, topic).
			WithFix("if the topic takes more, %s, or raise producer.override.max.request.size; or exclude the large column",
				kafka.DescribeConfigs.OnTopic(topic).Fix())
	}
	return check.Errorf("%s makes a record of %d bytes, and topic %s takes %d", describe(m), size, topic, o.last.limit).
		WithFix("raise its max.message.bytes (up to %d is used), or exclude the large column", kafka.MaxRecordBytes)
}

func (o *output) unlessTolerated(err error) error {
	if !o.tolerant {
		return err
	}
	o.log.Error("a record is skipped, as errors.tolerance asks", "cause", o.redact(err))
	return nil
}

// describe names a message in an error.
func describe(m *plugin.Message) string {
	if m.About == nil {
		return "a record for topic " + m.Topic
	}
	return m.About.String()
}

// batchSize returns an upper bound on the size of a batch that holds only this record.
func batchSize(r *kgo.Record) int {
	const batchFraming, headerFraming = 128, 10
	size := batchFraming + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerFraming + len(h.Key) + len(h.Value)
	}
	return size
}

// limitOf returns the size of the largest batch that a topic accepts. On first use it prepares the topic.
func (o *output) limitOf(ctx context.Context, topic string) (int, error) {
	if _, known := o.limits.Load(topic); !known {
		limit, err := o.prepareTopic(ctx, topic)
		if err != nil {
			return 0, err
		}
		o.limits.Store(topic, limit)
	}
	return int(o.batchLimit(topic)), nil
}

// Store implements plugin.Output.
func (o *output) Store(ctx context.Context, offset []byte) (err error) {
	if o.transactions != nil {
		last := o.serializer.pool.Get()
		last.Record = kgo.Record{Topic: o.offsets.topic, Partition: record.AnyPartition, Key: o.offsetKey, Value: offset}
		err = o.transactions.finish(ctx, last)
	} else if err = cmp.Or(o.client.Flush(ctx), o.err()); err == nil {
		err = o.offsets.first().Save(ctx, o.offsetKey, offset)
	}
	if err != nil {
		return err
	}
	// The copy in the worker's store lets the connector give up its own topic later.
	if o.offsets.own != nil {
		ctx, cancel := context.WithTimeout(ctx, copyTimeout)
		defer cancel()
		if err := o.offsets.worker.Save(ctx, o.offsetKey, offset); err != nil {
			o.log.WarnContext(ctx, "the offset is stored, but was not copied to the worker's offset store", "cause", err)
		}
	}
	if o.sent {
		o.watcher.Stored()
	}
	o.sent, o.last.topic = false, ""
	return nil
}

// Holding implements plugin.Output.
func (o *output) Holding() bool { return o.transactions != nil && o.transactions.open.Load() }

// Overdue implements plugin.Output.
func (o *output) Overdue() bool { return o.transactions != nil && o.transactions.overdue.Load() }

// Unresumable implements plugin.Output.
func (o *output) Unresumable() {
	if o.transactions != nil {
		o.transactions.unresumable.Store(true)
	}
}
