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

// Sink is a configured store of records.
type Sink interface {
	// Probe connects to the store, changes nothing, and reports why it cannot serve.
	Probe(ctx context.Context, config properties.Section)
	// Address names the store for a person.
	Address() string
	// RetryWait is the longest pause before another attempt.
	RetryWait() time.Duration
	// Step is the most records to give a writer between two flushes.
	Step() int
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

// SinkWriter takes each of a partition's offsets once and in order, through Put or Pass.
// Its methods are called one at a time.
type SinkWriter interface {
	// Assign starts a partition, with the note that was last committed for it.
	Assign(p Partition, note string)
	// Revoke forgets all of a partition that has not been stored.
	Revoke(p Partition)
	// Put takes a record, which it borrows. After an ErrUnrepresentable, it is as if it had not been called.
	Put(r *Consumed) error
	// Skip goes past an offset that has nothing to store.
	Skip(p Partition, offset int64)
	// Flush stores and commits what is due, or else all. After an error the writer is only fit to be closed.
	Flush(ctx context.Context, all bool) error
	Close()
}

// ErrUnrepresentable marks a record that is itself the cause of a sink's refusal.
var ErrUnrepresentable = errors.New("cannot be stored")

// Partition is one of a topic.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("topic %s, partition %d", p.Topic, p.Number) }

// Progress is the next offset to read, and a note for whoever reads on from there.
type Progress struct {
	Offset int64
	Note   string
}

// Consumed is a record after converters and transforms.
type Consumed struct {
	record.Record
	From Partition
	// Produced is its time in the topic, and Checksum that of its key and value there.
	Produced time.Time
	Checksum uint32
}
