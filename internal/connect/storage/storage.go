// Package storage holds what the workers of a cluster share: the connectors, and
// how each is doing. It keeps them in Connect's config and status topics, in
// Connect's formats, or for a standalone worker in memory.
package storage

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// Topics say where a distributed worker's ledger is.
type Topics struct {
	Config, Status kafka.Compacted
	// TransactionalID, if any, fences off every earlier writer of the config topic.
	TransactionalID string
}

// Store is safe for concurrent use. What it returns must not be changed.
type Store struct {
	log *slog.Logger
	// These are nil in memory.
	topics         *Topics
	config, status *kafka.Follower

	// amending comes before mu.
	amending chan struct{}

	mu       sync.RWMutex
	configs  configs
	statuses statuses
	changed  chan struct{}
}

// InMemory returns a standalone worker's ledger.
func InMemory(log *slog.Logger) *Store {
	return &Store{log: log, amending: make(chan struct{}, 1), configs: newConfigs(), statuses: newStatuses(), changed: make(chan struct{})}
}

// Open makes the topics unless they exist, and reads them.
func Open(ctx context.Context, topics Topics, log *slog.Logger) (*Store, error) {
	client, err := topics.Config.Cluster.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	switch partitions, err := topics.Config.Ensure(ctx, client); {
	case err != nil:
		return nil, err
	case partitions != 1:
		return nil, fmt.Errorf("topic %s has %d partitions, and so no order; config.storage.topic needs exactly one", topics.Config.Name, partitions)
	}
	if _, err := topics.Status.Ensure(ctx, client); err != nil {
		return nil, err
	}

	l := InMemory(log)
	l.topics = &topics
	if l.config, err = topics.Config.Follow(ctx, l.takeConfig); err == nil {
		l.status, err = topics.Status.Follow(ctx, l.takeStatus)
	}
	if err == nil {
		err = l.SyncAll(ctx)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close stops following the topics.
func (l *Store) Close() {
	for _, follower := range []*kafka.Follower{l.config, l.status} {
		if follower != nil {
			follower.Close()
		}
	}
}

// Sync returns once the connectors are as any worker has left them before the call.
func (l *Store) Sync(ctx context.Context) error {
	if l.topics == nil {
		return nil
	}
	return l.config.Sync(ctx)
}

// SyncAll is Sync for the statuses too.
func (l *Store) SyncAll(ctx context.Context) error {
	if err := l.Sync(ctx); err != nil || l.topics == nil {
		return err
	}
	return l.status.Sync(ctx)
}

// Changed returns a channel that is closed at the next change to a connector.
// Ask for it before reading what it is to tell of.
func (l *Store) Changed() <-chan struct{} {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.changed
}

func (l *Store) takeConfig(r *kgo.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.passOverIf(l.configs.take(string(r.Key), r.Value), r)
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *Store) takeStatus(r *kgo.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.passOverIf(l.statuses.take(string(r.Key), r.Value), r)
}

// passOverIf does not log the cause, which may quote a password.
func (l *Store) passOverIf(err error, r *kgo.Record) {
	if err != nil {
		l.log.Warn("a record is not in Connect's format, and is passed over", "topic", r.Topic, "offset", r.Offset, "key", string(r.Key))
	}
}

// entry returns a record of either topic. For a nil value, that is a tombstone.
func entry(key string, value any) *kgo.Record {
	r := &kgo.Record{Key: []byte(key)}
	if value != nil {
		r.Value, _ = json.Marshal(value) // strings, numbers and booleans cannot fail
	}
	return r
}
