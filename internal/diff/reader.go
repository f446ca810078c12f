package diff

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// A topic's partitions share topicFetchBytes. A broker sends a whole batch, however small a partition's share is.
	topicFetchBytes = 8 << 20
	minFetchBytes   = 16 << 10

	attempts   = 40
	retryPause = 250 * time.Millisecond
)

// A reader returns the committed records of one partition, up to the partition's end.
//
// It sends its own fetch requests. The client's consumer reads ahead in any partition, and cannot tell a slow broker
// from a partition whose last offsets hold no record.
type reader struct {
	*partition
	client     *kgo.Client
	fetchBytes int32
	offset     int64 // of the next fetch
	fetched    []*kgo.Record
	// lostRecords is set if records expired before they could be read.
	lostRecords bool
}

// next returns the next record, or nil at the end. A record keeps its whole fetch in memory.
func (r *reader) next(ctx context.Context) (*kgo.Record, error) {
	for len(r.fetched) == 0 && r.offset < r.end {
		if err := withRetries(ctx, func() error { return r.fetch(ctx) }); err != nil {
			return nil, fmt.Errorf("read topic %s, partition %d, at offset %d: %w", r.topic, r.number, r.offset, err)
		}
	}
	if len(r.fetched) == 0 || r.fetched[0].Offset >= r.end {
		return nil, nil
	}
	record := r.fetched[0]
	r.fetched = r.fetched[1:]
	return record, nil
}

// fetch advances the offset, or fails.
func (r *reader) fetch(ctx context.Context) error {
	place := kafka.Partition{Topic: r.topic, TopicID: r.topicID, Number: r.number, Leader: r.leader}
	switch fetched, err := place.Fetch(ctx, r.client, r.offset, 1, r.fetchBytes); {
	case errors.Is(err, kerr.OffsetOutOfRange):
		return r.skipExpired(ctx)
	case err != nil:
		r.findLeader(ctx)
		return kafka.NameRefusal(err, kafka.Read.OnTopic(r.topic))
	case fetched.Next > r.offset:
		r.fetched, r.offset = fetched.Records, fetched.Next
	case fetched.Empty && fetched.Stable >= r.end:
		r.offset = r.end // compaction has left nothing
	default:
		return kerr.OffsetNotAvailable
	}
	return nil
}

// findLeader looks up the partition's leader. It keeps the old leader if the lookup fails.
func (r *reader) findLeader(ctx context.Context) {
	topics, _ := kadm.NewClient(r.client).ListTopics(ctx, r.topic)
	if p, ok := topics[r.topic].Partitions[r.number]; ok {
		r.leader = p.Leader
	}
}

func (r *reader) skipExpired(ctx context.Context) error {
	starts, err := listOffsets(ctx, kadm.NewClient(r.client).ListStartOffsets, r.topic)
	if err != nil {
		return err
	}
	start := starts[r.topic][r.number].Offset
	if start <= r.offset {
		return kerr.OffsetOutOfRange
	}
	r.offset, r.lostRecords = start, true
	return nil
}

// withRetries calls try until it succeeds or fails permanently, for long enough to outlast the election of a leader.
func withRetries(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if attempt == attempts || !kerr.IsRetriable(err) && !errors.Is(err, kafka.ErrNoAnswer) {
			return err
		}
		if err := retry.Sleep(ctx, retryPause); err != nil {
			return err
		}
	}
}
