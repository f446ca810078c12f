package storage

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// ConfigUpdate gathers records for the config topic.
type ConfigUpdate struct{ records []*kgo.Record }

func (a *ConfigUpdate) add(key string, value any) { a.records = append(a.records, entry(key, value)) }

// Configure creates a connector, or replaces its config.
func (a *ConfigUpdate) Configure(name string, config properties.Set) {
	a.add(connectorKey+name, propertiesValue{config})
}

// SetTasks writes what a JVM worker would start the tasks with.
func (a *ConfigUpdate) SetTasks(name string, tasks []properties.Set) {
	for i, config := range tasks {
		a.add(taskKey+name+"-"+strconv.Itoa(i), propertiesValue{config})
	}
	a.add(commitKey+name, commitValue{len(tasks)})
}

// SetTarget may come before the connector's first config.
func (a *ConfigUpdate) SetTarget(name string, target Target) {
	value := targetValue{State: target, StateV2: target}
	if target == Stop {
		value.State = Pause
	}
	a.add(targetKey+name, value)
}

// Restart asks whoever runs a connector to restart it.
func (a *ConfigUpdate) Restart(name string, request Restart) { a.add(restartKey+name, request) }

// Delete leaves the connector's offsets.
func (a *ConfigUpdate) Delete(name string) {
	a.add(connectorKey+name, nil)
	a.add(targetKey+name, nil)
}

// SetLevel tells every worker a logger's level.
func (a *ConfigUpdate) SetLevel(logger, level string) { a.add(loggerKey+logger, loggerValue{level}) }

// Update has decide look at a ledger that is up to date, and then writes what it
// asks for. A worker amends one at a time, and writes nothing once guard fails.
func (l *Store) Update(ctx context.Context, guard func() error, decide func(*ConfigUpdate) error) (err error) {
	select {
	case l.amending <- struct{}{}:
		defer func() { <-l.amending }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var writer *kgo.Client
	if l.topics != nil {
		if writer, err = l.openWriter(ctx, guard); err != nil {
			return err
		}
		defer writer.Close() // so that nothing of a failed amendment is written later
	}
	var a ConfigUpdate
	if err := l.Sync(ctx); err != nil {
		return err
	}
	if err := decide(&a); err != nil || a.records == nil {
		return err
	}
	if writer == nil {
		for _, r := range a.records {
			l.takeConfig(r)
		}
		return nil
	}
	if err := l.write(ctx, writer, a.records); err != nil {
		return kafka.Classify(fmt.Errorf("write to topic %s: %w", l.topics.Config.Name, err))
	}
	return l.Sync(ctx)
}

func (l *Store) openWriter(ctx context.Context, guard func() error) (*kgo.Client, error) {
	cluster, opts := l.topics.Config.Cluster, []kgo.Opt{kgo.DefaultProduceTopic(l.topics.Config.Name)}
	cluster.Guard = guard
	if l.topics.TransactionalID == "" {
		return cluster.Dial(ctx, opts...)
	}
	client, err := cluster.Dial(ctx, append(opts, kgo.TransactionalID(l.topics.TransactionalID))...)
	if err != nil {
		return nil, err
	}
	if err := kafka.Fence(ctx, client); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

func (l *Store) write(ctx context.Context, writer *kgo.Client, records []*kgo.Record) error {
	defer context.AfterFunc(ctx, writer.Close)() // a record in flight heeds no context
	if l.topics.TransactionalID == "" {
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
