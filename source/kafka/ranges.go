package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
)

const (
	// A fetch is sized before decompression, and Debezium's records shrink tenfold.
	fetchBytes = 512 << 10
	// fetchWait is short, since only records known to exist are fetched.
	fetchWait = 20 * time.Millisecond
	// stallTimeout is how long a range may yield nothing before its partition is examined.
	stallTimeout = 10 * time.Second
)

// rangeReader reads the records of one cut after another. It consumes a
// partition only while the open cut has records left in it, so it never holds
// back those of a later cut, whatever the number of partitions.
type rangeReader struct{ client *kgo.Client }

func newRangeReader(ctx context.Context, seeds []string) (*rangeReader, error) {
	client, err := kafka.Dial(ctx, seeds, kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxWait(fetchWait),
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
	found   int64
	nextSeq uint64
}

// read calls visit once for each change of the cut, in order within a partition.
func (r *rangeReader) read(ctx context.Context, cut *control.Cut, visit func(control.Stamp, []byte) error) error {
	open := make(map[partition]*progress, len(cut.Ranges))
	starts := map[string]map[int32]kgo.Offset{}
	for _, span := range cut.Ranges {
		open[partition{span.Topic, span.Partition}] = &progress{Range: span, nextSeq: cut.FirstSeq}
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
			if err := p.take(cut, record, visit); err != nil {
				return err
			}
			if record.Offset >= p.Last {
				if p.found != p.Changes {
					return p.short()
				}
				delete(open, key)
				finished[key.topic] = append(finished[key.topic], key.number)
			}
		}
		r.client.RemoveConsumePartitions(finished)
	}
	return nil
}

// take passes over other producers' records, and over any that come twice.
func (p *progress) take(cut *control.Cut, record *kgo.Record, visit func(control.Stamp, []byte) error) error {
	stamp, ok := control.StampOf(record)
	if !ok || stamp.Epoch != cut.Epoch || stamp.Seq < p.nextSeq || stamp.Seq >= cut.NextSeq || record.Offset > p.Last {
		return nil
	}
	p.found, p.nextSeq = p.found+1, stamp.Seq+1
	return visit(stamp, record.Value)
}

func (p *progress) short() error {
	return fmt.Errorf("%w: topic %s, partition %d, holds %d of the %d changes written at offsets %d to %d; "+
		"the topic must not be compacted or deleted, and its retention must outlast any pause of the mirror",
		envelope.ErrNeedsSnapshot, p.Topic, p.Partition, p.found, p.Changes, p.First, p.Last)
}

// check turns a poll's errors into ours. A broker that is away is waited for.
func (r *rangeReader) check(ctx context.Context, fetches kgo.Fetches, open map[partition]*progress) error {
	for _, failure := range fetches.Errors() {
		p := open[partition{failure.Topic, failure.Partition}]
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(failure.Err, context.DeadlineExceeded):
			return r.findLost(ctx, open)
		case p != nil && (errors.Is(failure.Err, kerr.OffsetOutOfRange) || gone(failure.Err)):
			return p.short()
		case p != nil:
			return fmt.Errorf("read topic %s: %w", failure.Topic, failure.Err)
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
			return p.short()
		}
	}
	return nil
}

func gone(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}
