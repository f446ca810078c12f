package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/deadletter"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// idleInterval is how often a task that has nothing to read flushes its writer.
	idleInterval = 200 * time.Millisecond
	// missingTopicInterval is how often topics are listed while one is missing.
	missingTopicInterval = time.Second
)

// sinkTask is one run of one task of a sink connector.
type sinkTask struct {
	*sinkConnector
	watcher     Watcher
	counter     *metrics.StageCounter
	client      *kgo.Client
	deadLetters *deadletter.Queue // or nil

	subscribed, missing []string
	nextRefresh         time.Time

	// mu is held through each step, and by the group's callbacks.
	mu     sync.Mutex
	writer plugin.SinkWriter
	// started holds the partitions that have been assigned to the writer.
	started map[plugin.Partition]bool
	// unread holds, for each partition, how many offsets remained after the latest fetch.
	unread         map[plugin.Partition]int64
	commitMetadata sync.Map // plugin.Partition → the string committed with its offset
}

func (c *sinkConnector) Run(ctx context.Context, task int, lease Lease, watcher Watcher) error {
	c.attachMeter(watcher.Meter())
	t := &sinkTask{
		sinkConnector: c, watcher: watcher, counter: watcher.Meter().StageCounter(metrics.StoreStage),
		started: map[plugin.Partition]bool{}, unread: map[plugin.Partition]int64{},
	}
	return c.redact(t.run(ctx, task, lease))
}

func (t *sinkTask) run(ctx context.Context, task int, lease Lease) (err error) {
	stored := func() {
		t.watcher.Alive()
		t.watcher.Stored()
		t.counter.Stored()
	}
	if t.writer, err = t.sink.Open(ctx, plugin.SinkTask{Commit: t.commit, Stored: stored, Logger: t.log}); err != nil {
		return err
	}
	defer t.writer.Close()
	if cfg := t.sinkConnector.deadLetters; cfg.Topic != "" {
		cfg.Task, cfg.Cluster.Guard = task, lease.Check
		if t.deadLetters, err = deadletter.Open(ctx, cfg); err != nil {
			return err
		}
		defer t.deadLetters.Close()
	}
	cluster := t.consumer.cluster
	cluster.Guard = lease.Check
	if t.client, err = cluster.Dial(ctx, append(t.callbacks(), t.consumer.options...)...); err != nil {
		return err
	}
	defer t.leave(ctx)

	work, abandon := retry.WithGrace(ctx)
	defer abandon()
	for stopping := false; err == nil && !stopping; {
		var fetches kgo.Fetches
		if err = t.refreshTopics(work); err == nil {
			wait, cancel := context.WithTimeout(ctx, idleInterval)
			fetches = t.client.PollRecords(wait, t.sink.Step())
			cancel()
			stopping = ctx.Err() != nil
			err = t.step(work, fetches, stopping)
			t.client.AllowRebalance()
		}
	}
	return err
}

// A readError is a failure to fetch or convert a record. The writer is still usable after it.
type readError struct{ error }

func (h readError) Unwrap() error { return h.error }

// step delivers the fetched records and flushes the writer. After a readError it still stores every earlier record, so
// that a user who moves the offset past the bad record loses nothing else.
func (t *sinkTask) step(ctx context.Context, fetches kgo.Fetches, last bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.deliverAll(ctx, fetches)
	t.count(fetches)
	if _, ofRead := errors.AsType[readError](err); err != nil && !ofRead {
		return err
	}
	if flushErr := t.writer.Flush(ctx, last || (err != nil && !retry.IsTransient(err))); flushErr != nil {
		return flushErr
	}
	t.watcher.Alive()
	return err
}

func (t *sinkTask) deliverAll(ctx context.Context, fetches kgo.Fetches) error {
	topic := ""
	for r := range fetches.RecordsAll() {
		p := plugin.Partition{Topic: r.Topic, Number: r.Partition}
		if !t.started[p] {
			note, _ := t.commitMetadata.LoadOrStore(p, "")
			t.writer.Assign(p, note.(string))
			t.started[p] = true
		}
		if r.Topic != topic {
			topic = r.Topic
			t.watcher.Uses(topic)
		}
		if err := t.deliver(ctx, p, r); err != nil {
			return err
		}
	}
	for _, failure := range fetches.Errors() {
		if err := t.fetchError(ctx, failure); err != nil {
			return readError{err}
		}
	}
	return nil
}

// count updates the task's metrics.
func (t *sinkTask) count(fetches kgo.Fetches) {
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if n := len(p.Records); n > 0 {
			t.counter.Records(p.Topic, n, p.Records[0].Timestamp, p.Records[n-1].Timestamp)
			t.unread[plugin.Partition{Topic: p.Topic, Number: p.Partition}] = p.HighWatermark - p.Records[n-1].Offset - 1
		}
	})
	var unread int64
	for p, n := range t.unread {
		unread += n
		if n <= 0 || !t.started[p] {
			delete(t.unread, p)
		}
	}
	t.watcher.Meter().Unread(uint64(max(0, unread)))
}

// fetchError explains the failure of a fetch. It returns nil if the client recovers from the failure by itself.
func (t *sinkTask) fetchError(ctx context.Context, failure kgo.FetchError) error {
	p := plugin.Partition{Topic: failure.Topic, Number: failure.Partition}
	_, ofGroup := errors.AsType[*kgo.ErrGroupSession](failure.Err)
	switch err := failure.Err; {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return nil
	case errors.Is(err, kerr.OffsetOutOfRange):
		return check.Errorf("%s no longer has the next offset to store, so records have expired or were removed", p).
			WithFix("to go on without them, stop the connector and reset that offset")
	case ofGroup && isStale(err):
		t.log.WarnContext(ctx, "joining the consumer group again", "because", err)
		return nil
	case ofGroup:
		return kafka.Classify(fmt.Errorf("take part in consumer group %s: %w", t.consumer.group, err), t.consumer.groupACL())
	default:
		return kafka.Classify(fmt.Errorf("read %s: %w", p, err), kafka.Read.OnTopic(p.Topic))
	}
}

// refreshTopics subscribes to topics that have appeared, and drops those that are gone. It also proves that the brokers
// are reachable.
func (t *sinkTask) refreshTopics(ctx context.Context) error {
	if time.Now().Before(t.nextRefresh) {
		return nil
	}
	found, err := t.topics.Find(ctx, t.client)
	if err != nil {
		return err
	}
	names, missing := found.Names(), t.topics.Missing(found)
	t.client.PurgeTopicsFromConsuming(slices.DeleteFunc(t.subscribed, found.Has)...)
	t.client.AddConsumeTopics(names...)
	if missing != nil && !slices.Equal(missing, t.missing) {
		t.log.WarnContext(ctx, "waiting for topics that do not exist, or on which this client lacks the ACL Read", "topics", missing)
	}
	if t.nextRefresh.IsZero() {
		t.watcher.Started()
	}
	t.subscribed, t.missing, t.nextRefresh = names, missing, time.Now().Add(t.consumer.refreshInterval)
	if missing != nil {
		t.nextRefresh = time.Now().Add(min(t.consumer.refreshInterval, missingTopicInterval))
	}
	return nil
}
