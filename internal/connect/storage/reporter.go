package storage

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// rewritePause is the pause before statuses are written again after a failure.
const rewritePause = 2 * time.Second

// Reporter writes to the status topic, in order and without waiting. It is safe for concurrent use.
type Reporter struct {
	store   *Store
	client  *kgo.Client // nil in memory
	failure atomic.Pointer[error]
	// rewriting is set from a failed write until the next attempt.
	rewriting atomic.Bool

	mu sync.Mutex
	// current holds, by key, the statuses of the connectors and tasks that this worker owns.
	current map[string]Status
}

// NewReporter returns a Reporter that writes nothing once guard fails.
func (s *Store) NewReporter(ctx context.Context, guard func() error) (_ *Reporter, err error) {
	r := &Reporter{store: s, current: map[string]Status{}}
	if s.topics != nil {
		cluster := s.topics.Status.Cluster
		cluster.Guard = guard
		r.client, err = cluster.Dial(ctx, kgo.DefaultProduceTopic(s.topics.Status.Name), kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.ProducerLinger(0))
	}
	return r, err
}

// Close waits until pending statuses are written or ctx ends, and disconnects.
func (r *Reporter) Close(ctx context.Context) error {
	if r.client == nil {
		return nil
	}
	defer r.client.Close()
	r.mu.Lock()
	clear(r.current)
	r.mu.Unlock()
	return cmp.Or(r.client.Flush(ctx), r.Err())
}

// Err returns the error of the latest write, or nil.
func (r *Reporter) Err() error {
	if failure := r.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (r *Reporter) send(record *kgo.Record) {
	if r.client == nil {
		r.store.applyStatus(record)
		return
	}
	r.client.TryProduce(context.Background(), record, r.onProduced)
}

// onProduced handles the result of a write, and schedules a rewrite after a failure.
func (r *Reporter) onProduced(record *kgo.Record, err error) {
	switch {
	case err == nil:
		r.failure.Store(nil)
	case !errors.Is(err, kgo.ErrClientClosed):
		r.store.applyStatus(record) // This worker, at least, shows the true status.
		err = kafka.WriteError(record.Topic, err)
		if r.failure.Swap(&err) == nil {
			r.store.log.Error("a status cannot be written, so other workers show an older one meanwhile", "cause", err)
		}
		if !r.rewriting.Swap(true) {
			time.AfterFunc(rewritePause, r.rewrite)
		}
	}
}

// rewrite writes every current status again, since the topic may have been deleted and created again.
func (r *Reporter) rewrite() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rewriting.Store(false)
	if len(r.current) == 0 {
		r.failure.Store(nil)
		return
	}
	r.client.PurgeTopicsFromProducing(r.store.topics.Status.Name)
	for key, status := range r.current {
		r.send(newRecord(key, status))
	}
}

// Connector reports a connector's status. The zero Status removes the stored one.
func (r *Reporter) Connector(name string, status Status) { r.status(connectorStatusKey+name, status) }

// Task reports a task's status. The zero Status removes the stored one.
func (r *Reporter) Task(connector string, task int, status Status) {
	r.status(taskStatusKey+connector+"-"+strconv.Itoa(task), status)
}

func (r *Reporter) status(key string, status Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current[key] = status
	if status.State == "" || status.State == Unassigned {
		delete(r.current, key) // Another worker may own it next.
	}
	if status.State == "" {
		r.send(newRecord(key, nil))
	} else {
		r.send(newRecord(key, status))
	}
}

// Topic records that a connector uses a topic, unless that is already recorded.
func (r *Reporter) Topic(connector, topic string) {
	r.store.mu.RLock()
	known := r.store.statuses.topics[connector][topic]
	r.store.mu.RUnlock()
	if known {
		return
	}
	var value topicValue
	value.Topic.Name, value.Topic.Connector, value.Topic.SinceMs = topic, connector, time.Now().UnixMilli()
	record := newRecord(topicStatusKey+topic+topicUserKey+connector, value)
	r.store.applyStatus(record) // Otherwise the record would be resent until it is read back.
	r.send(record)
}

// ForgetTopics removes the records of every topic that a connector has used.
func (r *Reporter) ForgetTopics(connector string) {
	for _, topic := range r.store.Topics(connector) {
		r.send(newRecord(topicStatusKey+topic+topicUserKey+connector, nil))
	}
}
