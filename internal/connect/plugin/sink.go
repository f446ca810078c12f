package plugin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Sink is a configured sink connector, which writes records to a store.
type Sink interface {
	// Probe connects to the store, changes nothing, and reports any problem as an error of the config.
	Probe(ctx context.Context, config properties.Section)
	// Address names the store for a person.
	Address() string
	// RetryWait returns the longest pause before another attempt.
	RetryWait() time.Duration
	// Step returns the largest number of records that a writer may be given between two flushes.
	Step() int
	// Open starts one run of one of the sink's tasks.
	Open(ctx context.Context, task SinkTask) (SinkWriter, error)
}

// SinkTask is what a worker gives one run of one of a sink's tasks.
type SinkTask struct {
	// Commit stores how far partitions have come. It fails if they may have been given to another task.
	Commit func(context.Context, map[Partition]Progress) error
	// Stored is to be called whenever records have become durable.
	Stored func()
	Logger *slog.Logger
}

// SinkWriter takes each of a partition's offsets once and in order, through Put or Skip. Its methods are called one at
// a time.
type SinkWriter interface {
	// Assign starts a partition, with the note that was last committed for it.
	Assign(p Partition, note string)
	// Revoke discards the records of a partition that have not been stored.
	Revoke(p Partition)
	// Put takes a record, which it borrows for the call. A call that returns ErrUnrepresentable has had no effect.
	Put(r *Consumed) error
	// Skip goes past an offset that has nothing to store.
	Skip(p Partition, offset int64)
	// Flush stores and commits the records that are due, or all records if all is set. After an error, the writer can
	// only be closed.
	Flush(ctx context.Context, all bool) error
	Close()
}

// ErrUnrepresentable marks a failure whose cause is the record itself, and not the store.
var ErrUnrepresentable = errors.New("cannot be stored")

// Partition is a partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("topic %s, partition %d", p.Topic, p.Number) }

// Progress is what is committed for a partition: the next offset to read, and a note for the task that resumes there.
type Progress struct {
	Offset int64
	Note   string
}

// Consumed is a record after converters and transforms.
type Consumed struct {
	record.Record
	From Partition
	// Produced is the record's timestamp in the topic. Checksum covers its key and value as the topic has them.
	Produced time.Time
	Checksum uint32
}
