package storage

import (
	"context"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// ConfigUpdate collects the records of one change to the config topic.
type ConfigUpdate struct{ records []*kgo.Record }

func (u *ConfigUpdate) add(key string, value any) {
	u.records = append(u.records, newRecord(key, value))
}

// Configure creates a connector, or replaces its config.
func (u *ConfigUpdate) Configure(name string, config properties.Set) {
	u.add(connectorKey+name, propertiesValue{config})
}

// SetTasks writes the task configs, with which a JVM worker would start the tasks.
func (u *ConfigUpdate) SetTasks(name string, tasks []properties.Set) {
	for i, config := range tasks {
		u.add(taskKey+name+"-"+strconv.Itoa(i), propertiesValue{config})
	}
	u.add(commitKey+name, commitValue{len(tasks)})
}

// SetTarget sets a connector's target state. It may come before the connector's first config.
func (u *ConfigUpdate) SetTarget(name string, target TargetState) {
	value := targetValue{State: target, StateV2: target}
	if target == Stop {
		value.State = Pause
	}
	u.add(targetKey+name, value)
}

// Restart asks the worker that runs a connector to restart it.
func (u *ConfigUpdate) Restart(name string, request Restart) { u.add(restartKey+name, request) }

// Delete removes a connector. Its offsets are kept.
func (u *ConfigUpdate) Delete(name string) {
	u.add(connectorKey+name, nil)
	u.add(targetKey+name, nil)
}

// SetLevel tells every worker a logger's level.
func (u *ConfigUpdate) SetLevel(logger, level string) { u.add(loggerKey+logger, loggerValue{level}) }

// Update catches up with the config topic, calls decide, and writes the records that decide adds. A worker runs one
// update at a time, and writes nothing once guard fails.
func (s *Store) Update(ctx context.Context, guard func() error, decide func(*ConfigUpdate) error) (err error) {
	select {
	case s.updating <- struct{}{}:
		defer func() { <-s.updating }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var writer *kgo.Client
	if s.topics != nil {
		if writer, err = s.openWriter(ctx, guard); err != nil {
			return err
		}
		defer writer.Close() // No record of a failed update may be written later.
	}
	var u ConfigUpdate
	if err := s.Sync(ctx); err != nil {
		return err
	}
	if err := decide(&u); err != nil || u.records == nil {
		return err
	}
	if writer == nil {
		for _, r := range u.records {
			s.applyConfig(r)
		}
		return nil
	}
	if err := s.write(ctx, writer, u.records); err != nil {
		return kafka.WriteError(s.topics.Config.Name, err, kafka.Write.OnTransactionalID(s.topics.TransactionalID))
	}
	return s.Sync(ctx)
}

func (s *Store) openWriter(ctx context.Context, guard func() error) (*kgo.Client, error) {
	cluster, opts := s.topics.Config.Cluster, []kgo.Opt{kgo.DefaultProduceTopic(s.topics.Config.Name)}
	cluster.Guard = guard
	if s.topics.TransactionalID == "" {
		return cluster.Dial(ctx, opts...)
	}
	client, err := cluster.Dial(ctx, append(opts, kgo.TransactionalID(s.topics.TransactionalID))...)
	if err != nil {
		return nil, err
	}
	if err := kafka.Fence(ctx, client); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

func (s *Store) write(ctx context.Context, writer *kgo.Client, records []*kgo.Record) error {
	defer context.AfterFunc(ctx, writer.Close)() // A record in flight ignores its context.
	if s.topics.TransactionalID == "" {
		return writer.ProduceSync(ctx, records...).FirstErr()
	}
	if err := writer.BeginTransaction(); err != nil {
		return err
	}
	if err := writer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return errors.Join(err, writer.EndTransaction(ctx, kgo.TryAbort))
	}
	return writer.EndTransaction(ctx, kgo.TryCommit)
}
