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
	// idleInterval paces the flushes of a task that has nothing to read.
	idleInterval = 200 * time.Millisecond
	// eagerLookInterval paces the search for topics while one is missing.
	eagerLookInterval = time.Second
)

// consumption is one run of one of a sink's tasks.
type consumption struct {
	*sinkJob
	watcher     Watcher
	hop         *metrics.StageCounter
	client      *kgo.Client
	deadLetters *deadletter.Queue // or nil

	subscribed, missing []string
	nextLook            time.Time

	// mu is held through each step, and by the group's callbacks.
	mu     sync.Mutex
	writer plugin.SinkWriter
	// started has the partitions that the writer has.
	started map[plugin.Partition]bool
	// unread has what the latest fetch of each of them left in its topic.
	unread map[plugin.Partition]int64
	notes  sync.Map // connector.Partition → the string committed with its offset
}

func (j *sinkJob) Run(ctx context.Context, task int, lease Lease, watcher Watcher) error {
	j.measure(watcher.Meter())
	c := &consumption{sinkJob: j, watcher: watcher, hop: watcher.Meter().StageCounter(metrics.StoreStage), started: map[plugin.Partition]bool{}, unread: map[plugin.Partition]int64{}}
	return j.redact(c.run(ctx, task, lease))
}

func (c *consumption) run(ctx context.Context, task int, lease Lease) (err error) {
	stored := func() {
		c.watcher.Alive()
		c.watcher.Stored()
		c.hop.Stored()
	}
	if c.writer, err = c.sink.Open(ctx, plugin.SinkTask{Commit: c.commit, Stored: stored, Logger: c.log}); err != nil {
		return err
	}
	defer c.writer.Close()
	if letters := c.sinkJob.deadLetters; letters.Topic != "" {
		letters.Task, letters.Cluster.Guard = task, lease.Check
		if c.deadLetters, err = deadletter.Open(ctx, letters); err != nil {
			return err
		}
		defer c.deadLetters.Close()
	}
	cluster := c.consumer.cluster
	cluster.Guard = lease.Check
	if c.client, err = cluster.Dial(ctx, append(c.callbacks(), c.consumer.options...)...); err != nil {
		return err
	}
	defer c.leave(ctx)

	work, abandon := retry.WithGrace(ctx)
	defer abandon()
	for stopping := false; err == nil && !stopping; {
		var fetches kgo.Fetches
		if err = c.look(work); err == nil {
			wait, cancel := context.WithTimeout(ctx, idleInterval)
			fetches = c.client.PollRecords(wait, c.sink.Step())
			cancel()
			stopping = ctx.Err() != nil
			err = c.step(work, fetches, stopping)
			c.client.AllowRebalance()
		}
	}
	return err
}

// A halt is a failure that leaves the writer in order.
type halt struct{ error }

func (h halt) Unwrap() error { return h.error }

// step stores all that came before a halt, so that whoever moves the offset past its cause loses nothing else.
func (c *consumption) step(ctx context.Context, fetches kgo.Fetches, last bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.take(ctx, fetches)
	c.count(fetches)
	if _, halted := errors.AsType[halt](err); err != nil && !halted {
		return err
	}
	if flushErr := c.writer.Flush(ctx, last || (err != nil && !retry.IsTransient(err))); flushErr != nil {
		return flushErr
	}
	c.watcher.Alive()
	return err
}

func (c *consumption) take(ctx context.Context, fetches kgo.Fetches) error {
	topic := ""
	for r := range fetches.RecordsAll() {
		p := plugin.Partition{Topic: r.Topic, Number: r.Partition}
		if !c.started[p] {
			note, _ := c.notes.LoadOrStore(p, "")
			c.writer.Assign(p, note.(string))
			c.started[p] = true
		}
		if r.Topic != topic {
			topic = r.Topic
			c.watcher.Uses(topic)
		}
		if err := c.deliver(ctx, p, r); err != nil {
			return err
		}
	}
	for _, failure := range fetches.Errors() {
		if err := c.explain(ctx, failure); err != nil {
			return halt{err}
		}
	}
	return nil
}

func (c *consumption) count(fetches kgo.Fetches) {
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if n := len(p.Records); n > 0 {
			c.hop.Records(p.Topic, n, p.Records[0].Timestamp, p.Records[n-1].Timestamp)
			c.unread[plugin.Partition{Topic: p.Topic, Number: p.Partition}] = p.HighWatermark - p.Records[n-1].Offset - 1
		}
	})
	var unread int64
	for p, n := range c.unread {
		unread += n
		if n <= 0 || !c.started[p] {
			delete(c.unread, p)
		}
	}
	c.watcher.Meter().Unread(uint64(max(0, unread)))
}

// explain returns nil for what the client gets over by itself.
func (c *consumption) explain(ctx context.Context, failure kgo.FetchError) error {
	p := plugin.Partition{Topic: failure.Topic, Number: failure.Partition}
	_, ofGroup := errors.AsType[*kgo.ErrGroupSession](failure.Err)
	switch err := failure.Err; {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return nil
	case errors.Is(err, kerr.OffsetOutOfRange):
		return check.Errorf("%s no longer has the next offset to store, so records have expired or were removed", p).
			WithFix("to go on without them, stop the connector and reset that offset")
	case ofGroup && isStale(err):
		c.log.WarnContext(ctx, "joining the consumer group again", "because", err)
		return nil
	case ofGroup:
		return kafka.Classify(fmt.Errorf("take part in consumer group %s: %w", c.consumer.group, err))
	default:
		return kafka.Classify(fmt.Errorf("read %s: %w", p, err))
	}
}

// look subscribes to the topics that have appeared. It also shows that the brokers are there.
func (c *consumption) look(ctx context.Context) error {
	if time.Now().Before(c.nextLook) {
		return nil
	}
	found, err := c.topics.Find(ctx, c.client)
	if err != nil {
		return err
	}
	names, missing := found.Names(), c.topics.Missing(found)
	c.client.PurgeTopicsFromConsuming(slices.DeleteFunc(c.subscribed, found.Has)...)
	c.client.AddConsumeTopics(names...)
	if missing != nil && !slices.Equal(missing, c.missing) {
		c.log.WarnContext(ctx, "waiting for topics that do not exist, or that this client may not see", "topics", missing)
	}
	if c.nextLook.IsZero() {
		c.watcher.Started()
	}
	c.subscribed, c.missing, c.nextLook = names, missing, time.Now().Add(c.consumer.lookInterval)
	if missing != nil {
		c.nextLook = time.Now().Add(min(c.consumer.lookInterval, eagerLookInterval))
	}
	return nil
}
