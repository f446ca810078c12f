package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrNoAnswer says that a fetch did not reach a partition's leader.
var ErrNoAnswer = errors.New("the partition's leader does not answer")

var decompressor = kgo.DefaultDecompressor()

// Partition says where a partition is. Unlike the client's consumer, it shows the position that a fetch leads to, which
// moves on over offsets that hold no record.
type Partition struct {
	Topic string
	// TopicID is zero if the brokers give topics no id.
	TopicID        [16]byte
	Number, Leader int32
}

// Fetched is the result of one fetch.
type Fetched struct {
	// Records are the committed records, without the markers of transactions.
	Records []*kgo.Record
	// Next is the offset of the next fetch.
	Next int64
	// Empty is set if the broker sent no batch. Stable is the offset of the first open transaction, or else the end.
	Empty  bool
	Stable int64
}

// Fetch sends one fetch request, for which the broker waits briefly until it has minBytes. The broker sends a whole batch,
// however small maxBytes is.
func (p Partition) Fetch(ctx context.Context, client *kgo.Client, offset int64, minBytes, maxBytes int32) (Fetched, error) {
	const readCommitted = 1
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.Number, offset, maxBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MinBytes, request.MaxWaitMillis = readCommitted, minBytes, int32(fetchWait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.Topic, TopicID: p.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}

	response, err := request.RequestWith(ctx, client.Broker(int(p.Leader)))
	switch {
	case err != nil:
		return Fetched{}, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	case response.ErrorCode != 0:
		return Fetched{}, kerr.ErrorForCode(response.ErrorCode)
	case len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0:
		return Fetched{}, kerr.ThrottlingQuotaExceeded
	}
	answer := &response.Topics[0].Partitions[0]
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Topic: p.Topic, Partition: p.Number, Offset: offset, IsolationLevel: kgo.ReadCommitted(),
	}, answer, decompressor, nil)
	return Fetched{Records: fetched.Records, Next: next, Empty: len(answer.RecordBatches) == 0, Stable: answer.LastStableOffset}, fetched.Err
}

// probeBytes is the size of a fetch whose records are not wanted.
const probeBytes = 16 << 10

func locate(ctx context.Context, client *kgo.Client, topic string, number int32) (Partition, error) {
	found, err := LookUp(ctx, client, topic)
	for _, listed := range found.Partitions {
		if listed.Partition == number {
			return Partition{Topic: topic, TopicID: found.TopicID, Number: number, Leader: listed.Leader}, err
		}
	}
	return Partition{}, cmp.Or[error](err, kerr.UnknownTopicOrPartition)
}

// TryReading fails if the client may not read a topic. A client that finds its topic empty would otherwise be refused
// only at its next start.
func TryReading(ctx context.Context, client *kgo.Client, topic string) error {
	err := Retry(ctx, func() error {
		p, err := locate(ctx, client, topic, 0)
		if err == nil {
			_, err = p.Fetch(ctx, client, 0, 0, probeBytes)
		}
		return err
	})
	if !IsRefusal(err) {
		return nil
	}
	return ReadError(topic, err)
}

// VacancyWait is how long a consumer waits for a record before it asks Vacant.
const VacancyWait = time.Second

// Vacant reports whether the offsets from start up to end are known to hold no committed record.
//
// A consumer that waits for the record at a partition's last offset asks this when nothing arrives. Redpanda's
// compaction can remove that record, and leaves an empty batch which the client's consumer passes without a word. Only
// a fetch position that reaches the end counts, since a busy broker may also answer with nothing. Any failure gives
// false, and is left for the consumer to meet.
func Vacant(ctx context.Context, client *kgo.Client, topic string, number int32, start, end int64) bool {
	p, err := locate(ctx, client, topic, number)
	if err != nil {
		return false
	}
	for start < end {
		fetched, err := p.Fetch(ctx, client, start, 1, probeBytes)
		if err != nil || fetched.Next <= start || (len(fetched.Records) > 0 && fetched.Records[0].Offset < end) {
			return false
		}
		start = fetched.Next
	}
	return true
}
