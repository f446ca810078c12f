package task

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/deadletter"
)

// stages are Connect's names for the work of each converter.
var stages = [...]string{converter.Key: "KEY_CONVERTER", converter.Value: "VALUE_CONVERTER", converter.Header: "HEADER_CONVERTER"}

// deliver passes a record through the converters and transforms to the writer. A bad record fails the task, is skipped
// or goes to the dead-letter queue, as the config says.
func (t *sinkTask) deliver(ctx context.Context, from plugin.Partition, r *kgo.Record) error {
	stored, fault, err := false, (*deadletter.Fault)(nil), error(nil)
	if !r.Attrs.IsControl() {
		stored, fault, err = t.store(ctx, from, r)
	}
	switch {
	case err != nil || stored:
		return err
	case fault == nil:
	case !t.tolerant:
		return readError{check.Errorf("%s: %w. All before it is stored", kafka.RecordLocation(r), fault.Err).
			WithFix("to send such records to a dead-letter queue, set errors.tolerance=all and errors.deadletterqueue.topic.name")}
	case t.deadLetters == nil:
		t.log.WarnContext(ctx, "a record is skipped", "at", kafka.RecordLocation(r), "cause", t.redact(fault.Err))
	default:
		fault.Err = t.redact(fault.Err)
		t.log.WarnContext(ctx, "a record goes to the dead-letter topic", "at", kafka.RecordLocation(r), "cause", fault.Err)
		t.deadLetters.Send(ctx, r, *fault)
	}
	t.writer.Skip(from, r.Offset)
	return nil
}

// store converts, transforms and writes one record. It returns a fault if the record is the cause of a failure, and an
// error if anything else is.
func (t *sinkTask) store(ctx context.Context, from plugin.Partition, r *kgo.Record) (stored bool, fault *deadletter.Fault, err error) {
	read := func(role converter.Role, data []byte) (d record.Datum) {
		if fault != nil || err != nil {
			return d
		}
		d, failure := t.converters[role].Read(ctx, data)
		if errors.Is(failure, converter.ErrUnreadable) {
			fault = &deadletter.Fault{Stage: stages[role], Class: t.config.Set[converterKeys[role]], Err: fmt.Errorf("its %s %w", role, failure)}
		} else if failure != nil {
			err = readError{fmt.Errorf("%s: its %s %w", kafka.RecordLocation(r), role, failure)}
		}
		return d
	}
	consumed := plugin.Consumed{
		Record: record.Record{
			Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp,
			Key: read(converter.Key, r.Key), Value: read(converter.Value, r.Value),
		},
		From: from, Produced: r.Timestamp, Checksum: crc32.Update(crc32.ChecksumIEEE(r.Key), crc32.IEEETable, r.Value),
	}
	for _, h := range r.Headers {
		consumed.Headers = append(consumed.Headers, record.Header{Name: h.Key, Datum: read(converter.Header, h.Value)})
	}
	if fault != nil || err != nil {
		return false, fault, err
	}
	if keep, err := t.chain.Apply(&consumed.Record); err != nil {
		return false, &deadletter.Fault{Stage: "TRANSFORMATION", Class: "org.apache.kafka.connect.transforms.Transformation", Err: err}, nil
	} else if !keep {
		return false, nil, nil
	}
	if err = t.writer.Put(&consumed); errors.Is(err, plugin.ErrUnrepresentable) {
		return false, &deadletter.Fault{Stage: "TASK_PUT", Class: "org.apache.kafka.connect.sink.SinkTask", Err: fmt.Errorf("it %w", err)}, nil
	}
	return err == nil, nil, err
}
