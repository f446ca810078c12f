package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
)

const (
	// fetchBytes is small, since it limits a fetch before decompression, and Debezium's records compress tenfold.
	fetchBytes = 512 << 10
	// fetchWait is short, since only records known to exist are fetched.
	fetchWait = 20 * time.Millisecond
	// stallTimeout is how long a range may yield nothing before its partition is examined.
	stallTimeout = 10 * time.Second
)

// A rangeReader reads the records of one checkpoint after another. It consumes a partition only while the current
// checkpoint has records left in it. So it never has to hold back the records of a later checkpoint, whatever the
// number of partitions.
type rangeReader struct{ client *kgo.Client }

func newRangeReader(ctx context.Context, cluster kafka.Cluster) (*rangeReader, error) {
	client, err := cluster.Dial(ctx, kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxWait(fetchWait),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.MaxConcurrentFetches(2), kgo.DisableFetchSessions())
	if err != nil {
		return nil, err
	}
	return &rangeReader{client: client}, nil
}

type partition struct {
	topic  string
	number int32
}

// progress is how far a range has been read.
type progress struct {
	control.Range
	// next is the offset after the last record that has been read.
	next    int64
	found   int64
	nextSeq uint64
}

// read calls visit once for each change of a checkpoint, in order within each partition.
func (r *rangeReader) read(ctx context.Context, checkpoint *control.Cut, visit func(control.Stamp, []byte) error) error {
	open := make(map[partition]*progress, len(checkpoint.Ranges))
	starts := map[string]map[int32]kgo.Offset{}
	for _, span := range checkpoint.Ranges {
		open[partition{span.Topic, span.Partition}] = &progress{Range: span, next: span.First, nextSeq: checkpoint.FirstSeq}
		if starts[span.Topic] == nil {
			starts[span.Topic] = map[int32]kgo.Offset{}
		}
		starts[span.Topic][span.Partition] = kgo.NewOffset().At(span.First)
	}
	r.client.AddConsumePartitions(starts)

	for len(open) > 0 {
		wait, cancel := context.WithTimeout(ctx, stallTimeout)
		fetches := r.client.PollFetches(wait)
		cancel()
		if err := r.check(ctx, fetches, open); err != nil {
			return err
		}
		finished := map[string][]int32{}
		for records := fetches.RecordIter(); !records.Done(); {
			record := records.Next()
			key := partition{record.Topic, record.Partition}
			p := open[key]
			if p == nil {
				continue
			}
			p.next = record.Offset + 1
			if err := p.take(checkpoint, record, visit); err != nil {
				return err
			}
			if record.Offset >= p.Last {
				if p.found != p.Changes {
					return p.missingChanges()
				}
				delete(open, key)
				finished[key.topic] = append(finished[key.topic], key.number)
			}
		}
		r.client.RemoveConsumePartitions(finished)
	}
	return nil
}

// take calls visit for a record of the checkpoint. It skips other producers' records, and duplicates.
func (p *progress) take(checkpoint *control.Cut, record *kgo.Record, visit func(control.Stamp, []byte) error) error {
	stamp, ok := control.StampOf(record)
	if !ok || stamp.Epoch != checkpoint.Epoch || stamp.Seq < p.nextSeq || stamp.Seq >= checkpoint.NextSeq || record.Offset > p.Last {
		return nil
	}
	p.found, p.nextSeq = p.found+1, stamp.Seq+1
	return visit(stamp, record.Value)
}

// missingChanges returns the error for a range that holds fewer changes than were written to it.
func (p *progress) missingChanges() error {
	return check.Errorf("%w: topic %s, partition %d, holds %d of the %d changes written at offsets %d to %d",
		envelope.ErrNeedsSnapshot, p.Topic, p.Partition, p.found, p.Changes, p.First, p.Last).
		WithFix("the topic must not be compacted or deleted, and its retention must outlast any pause of the mirror")
}

// check returns the error that a poll's failures amount to. A broker that is unreachable is not an error, and the
// reader keeps waiting for it.
func (r *rangeReader) check(ctx context.Context, fetches kgo.Fetches, open map[partition]*progress) error {
	for _, failure := range fetches.Errors() {
		p := open[partition{failure.Topic, failure.Partition}]
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(failure.Err, context.DeadlineExceeded):
			return r.findLost(ctx, open)
		case p != nil && (errors.Is(failure.Err, kerr.OffsetOutOfRange) || gone(failure.Err)):
			return p.missingChanges()
		case p != nil:
			return kafka.ReadError(failure.Topic, failure.Err)
		}
	}
	return nil
}

// findLost fails if a range is waiting for records that will never come.
func (r *rangeReader) findLost(ctx context.Context, open map[partition]*progress) error {
	for _, p := range open {
		ends, err := kadm.NewClient(r.client).ListEndOffsets(ctx, p.Topic)
		end, listed := ends.Lookup(p.Topic, p.Partition)
		if answered := err == nil; answered && (gone(ends.Error()) || !listed || (end.Err == nil && end.Offset <= p.Last)) {
			return p.missingChanges()
		}
		if kafka.Vacant(ctx, r.client, p.Topic, p.Partition, p.next, p.Last+1) {
			return p.missingChanges()
		}
	}
	return nil
}

func gone(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}
