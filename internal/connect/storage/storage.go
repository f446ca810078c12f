// Package storage holds what the workers of a cluster share: the connectors' configs and statuses. It keeps them in
// Connect's config and status topics, in Connect's formats, or in memory on a standalone worker.
package storage

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// Topics are the config and status topics of a distributed worker.
type Topics struct {
	Config, Status kafka.Compacted
	// TransactionalID, if any, fences off every earlier writer of the config topic.
	TransactionalID string
}

// Store is the config store and the status store. It is safe for concurrent use. The values that it returns must not be
// changed.
type Store struct {
	log *slog.Logger
	// These fields are nil on a standalone worker.
	topics         *Topics
	config, status *kafka.Follower

	// updating admits one Update at a time. It is acquired before mu.
	updating chan struct{}

	mu       sync.RWMutex
	configs  configs
	statuses statuses
	changed  chan struct{}
}

// InMemory returns the Store of a standalone worker.
func InMemory(log *slog.Logger) *Store {
	return &Store{log: log, updating: make(chan struct{}, 1), configs: newConfigs(), statuses: newStatuses(), changed: make(chan struct{})}
}

// Open returns the Store of a distributed worker. It creates the topics if they do not exist, and reads them.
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
		return nil, check.Errorf("topic %s has %d partitions, so its records have no order", topics.Config.Name, partitions).
			WithFix("config.storage.topic needs exactly one")
	}
	if _, err := topics.Status.Ensure(ctx, client); err != nil {
		return nil, err
	}

	s := InMemory(log)
	s.topics = &topics
	if s.config, err = topics.Config.Follow(ctx, s.applyConfig); err == nil {
		s.status, err = topics.Status.Follow(ctx, s.applyStatus)
	}
	if err == nil {
		err = s.SyncAll(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close stops following the topics.
func (s *Store) Close() {
	for _, follower := range []*kafka.Follower{s.config, s.status} {
		if follower != nil {
			follower.Close()
		}
	}
}

// Sync returns once the Store has every config change that any worker made before the call.
func (s *Store) Sync(ctx context.Context) error {
	if s.topics == nil {
		return nil
	}
	return s.config.Sync(ctx)
}

// SyncAll is like Sync, and also waits for the statuses.
func (s *Store) SyncAll(ctx context.Context) error {
	if err := s.Sync(ctx); err != nil || s.topics == nil {
		return err
	}
	return s.status.Sync(ctx)
}

// Changed returns a channel that is closed at the next change to a connector. Call it before reading the connectors, or
// a change may be missed.
func (s *Store) Changed() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.changed
}

func (s *Store) applyConfig(r *kgo.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnIfSkipped(s.configs.apply(string(r.Key), r.Value), r)
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Store) applyStatus(r *kgo.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnIfSkipped(s.statuses.apply(string(r.Key), r.Value), r)
}

// warnIfSkipped logs a record that could not be applied. It leaves out the error, which may quote a password.
func (s *Store) warnIfSkipped(err error, r *kgo.Record) {
	if err != nil {
		s.log.Warn("a record is not in Connect's format, and is skipped", "topic", r.Topic, "offset", r.Offset, "key", string(r.Key))
	}
}

// newRecord returns a record for the config or status topic. A nil value makes a tombstone.
func newRecord(key string, value any) *kgo.Record {
	r := &kgo.Record{Key: []byte(key)}
	if value != nil {
		r.Value, _ = json.Marshal(value) // Marshalling strings, numbers and booleans cannot fail.
	}
	return r
}
