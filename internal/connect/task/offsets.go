package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/connect/storage/offsets"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// stores are where a source connector's offsets are kept: in the worker's store, and perhaps also in a topic of its
// own, which then takes precedence.
type stores struct {
	worker, own offsets.Store
	// topic is the name of the store that takes precedence, if that store is a topic.
	topic   string
	closers []func()
}

// openStores opens the connector's offset stores. As in Connect, a transaction's offsets go to the same cluster as its
// records.
func (c *sourceConnector) openStores(ctx context.Context, guard func() error) (*stores, error) {
	s, shared := &stores{worker: c.host.offsetFile}, c.host.offsetTopic
	open := func(topic kafka.Compacted) (offsets.Store, error) {
		topic.Cluster.Guard = guard
		store, err := offsets.OpenTopic(ctx, topic)
		if err != nil {
			s.close()
			return nil, err
		}
		s.topic, s.closers = topic.Name, append(s.closers, store.Close)
		return store, nil
	}
	var err error
	if c.host.offsetFile == nil {
		s.worker, err = open(shared)
	}
	if own, has := c.ownOffsetTopic(); err == nil && has {
		if c.host.offsetFile != nil { // A worker that uses a file has no settings for an offsets topic.
			own.Partitions, own.Replicas = -1, -1
		}
		s.own, err = open(own)
	}
	return s, err
}

func (c *sourceConnector) ownOffsetTopic() (own kafka.Compacted, has bool) {
	own, shared := c.host.offsetTopic, c.host.offsetTopic
	own.Name, own.Cluster = cmp.Or(c.offsetTopic, shared.Name), c.producer.cluster
	elsewhere := !slices.Equal(own.Cluster.Seeds, shared.Cluster.Seeds) && (c.host.exactlyOnce || c.offsetTopic != "")
	return own, elsewhere || own.Name != shared.Name
}

func (s *stores) close() {
	for _, closer := range s.closers {
		closer()
	}
}

func (s *stores) first() offsets.Store { return cmp.Or(s.own, s.worker) }

func (s *stores) load(ctx context.Context) (map[string][]byte, error) {
	all, err := s.worker.Load(ctx)
	if err != nil || s.own == nil {
		return all, err
	}
	own, err := s.own.Load(ctx)
	maps.Copy(all, own)
	return all, err
}

// Offset is one of a connector's offsets, in the form that Connect's API uses.
type Offset struct {
	Partition json.RawMessage `json:"partition"`
	// Offset is nil in a change that removes the offset.
	Offset json.RawMessage `json:"offset"`
}

// ErrBadOffset marks an offset that a connector could not resume from.
var ErrBadOffset = errors.New("the offset cannot be used")

// rejectedChangeError is an ErrBadOffset with a message of its own, which also suits the removal of an offset.
type rejectedChangeError struct{ error }

func (rejectedChangeError) Is(target error) bool { return target == ErrBadOffset }

func (c *sourceConnector) Offsets(ctx context.Context) ([]Offset, error) {
	s, err := c.openStores(ctx, nil)
	if err != nil {
		return nil, c.redact(err)
	}
	defer s.close()
	all, err := s.load(ctx)
	found := []Offset{}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if name, partition := offsets.SplitKey([]byte(key)); name == c.name && json.Valid(all[key]) {
			found = append(found, Offset{partition, all[key]})
		}
	}
	return found, c.redact(err)
}

func (c *sourceConnector) AlterOffsets(ctx context.Context, lease Lease, changes []Offset) error {
	for _, change := range changes {
		if err := c.source.CheckOffset(change.Offset); change.Offset != nil && err != nil {
			return fmt.Errorf("%w: %w", ErrBadOffset, err)
		}
	}
	s, err := c.openStores(ctx, lease.Check)
	if err != nil {
		return c.redact(err)
	}
	defer s.close()
	stored, err := s.load(ctx)
	if err != nil {
		return c.redact(err)
	}
	for _, change := range changes {
		if err := c.source.CheckReplacement(stored[string(offsets.Key(c.name, change.Partition))], change.Offset); err != nil {
			return rejectedChangeError{c.redact(err)}
		}
	}
	for _, change := range changes {
		// The worker's store is written first. Otherwise a crash between the two writes could bring a removed offset
		// back.
		for _, store := range []offsets.Store{s.worker, s.own} {
			if store != nil && err == nil {
				err = store.Save(ctx, offsets.Key(c.name, change.Partition), change.Offset)
			}
		}
	}
	return c.redact(err)
}

func (c *sourceConnector) Fence(ctx context.Context, lease Lease) error {
	if !c.host.exactlyOnce {
		return nil
	}
	client, err := c.dialProducer(ctx, lease)
	if err != nil {
		return c.redact(err)
	}
	defer client.Close()
	return c.redact(kafka.Fence(ctx, client))
}
