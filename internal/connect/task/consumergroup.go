package task

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// A commit that fails because of a rebalance is tried this many times, with this pause.
	commitAttempts, commitPause = 10, 100 * time.Millisecond
	leaveTimeout                = 2 * time.Second
)

// callbacks returns the client options that track the partitions which the group assigns to the task and revokes.
func (t *sinkTask) callbacks() []kgo.Opt {
	revoke := func(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for topic, numbers := range lost {
			for _, number := range numbers {
				p := plugin.Partition{Topic: topic, Number: number}
				t.writer.Revoke(p)
				t.commitMetadata.Delete(p)
				delete(t.started, p)
			}
		}
	}
	return []kgo.Opt{
		kgo.OnPartitionsRevoked(revoke), kgo.OnPartitionsLost(revoke),
		kgo.OnOffsetsFetched(func(_ context.Context, _ *kgo.Client, fetched *kmsg.OffsetFetchResponse) error {
			for _, topic := range fetched.Topics {
				for _, p := range topic.Partitions {
					if p.Metadata != nil {
						t.commitMetadata.Store(plugin.Partition{Topic: topic.Topic, Number: p.Partition}, *p.Metadata)
					}
				}
			}
			return nil
		}),
	}
}

func (t *sinkTask) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	t.client.AllowRebalance()
	_ = t.client.LeaveGroupContext(ctx) // If this fails, the session times out.
	t.client.Close()
}

// isStale reports whether an error means that the group has rebalanced, or is rebalancing.
func isStale(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.UnknownMemberID)
}

// commit flushes the dead-letter queue, and commits offsets to the group. It cannot succeed for a partition that has
// moved to another task, since the task does not rejoin the group in the middle of a step.
func (t *sinkTask) commit(ctx context.Context, moved map[plugin.Partition]plugin.Progress) error {
	if t.deadLetters != nil {
		if err := t.deadLetters.Flush(ctx); err != nil {
			return err
		}
	}
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for p, at := range moved {
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[p.Topic][p.Number] = kgo.EpochOffset{Epoch: -1, Offset: at.Offset}
	}
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(moved[plugin.Partition{Topic: topic.Topic, Number: p.Partition}].Note)
			}
		}
		return nil
	})
	for attempt := 1; ; attempt++ {
		switch err := t.commitOnce(ctx, offsets); {
		case err == nil:
			return nil
		case !isStale(err):
			return kafka.Classify(fmt.Errorf("commit to consumer group %s: %w", t.consumer.group, err), t.consumer.groupACL())
		case attempt == commitAttempts:
			return fmt.Errorf("%w: consumer group %s has rebalanced without this task", errDropped, t.consumer.group)
		}
		time.Sleep(commitPause)
	}
}

var errDropped = retry.Transient(errors.New("the offsets were not committed"))

func (t *sinkTask) commitOnce(ctx context.Context, offsets map[string]map[int32]kgo.EpochOffset) (err error) {
	t.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		for i := 0; failure == nil && i < len(response.Topics); i++ {
			topic := response.Topics[i].Topic
			for _, p := range response.Topics[i].Partitions {
				if p.ErrorCode != 0 {
					failure = kafka.NameRefusal(kerr.ErrorForCode(p.ErrorCode), kafka.Read.OnTopic(topic))
				}
			}
		}
		err = failure
	})
	return err
}
