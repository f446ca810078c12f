// Package kafka reads back, as changes, the topics that sink/kafka wrote.
//
// Open, Config, and the Source's Finish, Read and Close are promised, though Config may gain fields. The rest of the Go
// API is not promised.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/source"
)

// idleInterval is how often a source that has nothing to read checks whether a commit is due.
const idleInterval = 200 * time.Millisecond

// Config says what to read.
type Config struct {
	Brokers []string
	// Security has the TLS and SASL settings for the Brokers. Its own seeds are not used.
	Security kafka.Cluster
	// Prefix is the topic prefix of the sink that wrote the topics.
	Prefix string
	// CopyAfter is the offset in the control topic from which Read looks for a snapshot, when it starts from the zero
	// checkpoint.
	CopyAfter int64
}

// Source follows a control topic, and delivers the changes of each checkpoint record as one transaction.
type Source struct {
	cfg     Config
	control *control.Reader
	ranges  *rangeReader
	end     atomic.Pointer[int64] // the offset at which Read returns; nil until Finish

	flushTurn sync.Mutex            // held by the Flush that waits
	flushing  atomic.Pointer[flush] // nil unless one does

	decoders cache.Cache[int64, *decoder]      // by the offset of their table's record
	avro     cache.Cache[int64, *control.Avro] // by the same offset; Read fills it in passing, which saves a seek for each
	seq      uint64                            // the Seq of the next checkpoint's first change

	reached  envelope.Checkpoint
	tablesAt int64 // the offset of the list of reached's tables, once a checkpoint record has given it
}

var _ source.Source = (*Source)(nil)

// Open connects to the brokers.
func Open(ctx context.Context, cfg Config) (*Source, error) {
	cluster := cfg.Security.At(cfg.Brokers)
	reader, err := control.NewReader(ctx, cluster, cfg.Prefix)
	if err != nil {
		return nil, err
	}
	ranges, err := newRangeReader(ctx, cluster)
	if err != nil {
		reader.Close()
		return nil, err
	}
	return &Source{cfg: cfg, control: reader, ranges: ranges}, nil
}

// Close disconnects.
func (s *Source) Close() {
	s.control.Close()
	s.ranges.client.Close()
}

// Finish makes Read return once it has delivered the checkpoints that have been written so far. It may be called while
// Read runs.
func (s *Source) Finish(ctx context.Context) error {
	end, err := s.control.End(ctx)
	if err == nil {
		s.end.Store(&end)
	}
	return err
}

// Confirm implements source.Source. It does nothing, since only retention removes records from a topic.
func (s *Source) Confirm(envelope.Position) {}

func (s *Source) identity() string { return "kafka:" + control.Topic(s.cfg.Prefix) }

// position returns the position of the checkpoint record at an offset. Its token holds the producer's own token beside
// the offset, which tells a control topic from one that was recreated under the same name.
func (s *Source) position(offset int64, checkpoint *control.Cut) envelope.Position {
	return envelope.Position{Source: s.identity(), Token: fmt.Sprintf("%d %s", offset, checkpoint.Position.Token)}
}

// Check returns an error if the topics cannot be read from a checkpoint.
func (s *Source) Check(ctx context.Context, from envelope.Checkpoint) error {
	_, err := s.resumePoint(ctx, from)
	return err
}

// Encoding returns how the topics were last written, or the zero Encoding if they have no checkpoint.
func (s *Source) Encoding(ctx context.Context) (control.Encoding, error) {
	end, err := s.control.End(ctx)
	if err != nil {
		return control.Encoding{}, err
	}
	return s.control.LastEncoding(ctx, end)
}

// Upstream returns the producer's own position at a checkpoint, and the number of changes that have been written since.
// The checkpoint must not be the zero one.
func (s *Source) Upstream(ctx context.Context, at envelope.Checkpoint) (upstream envelope.Position, later uint64, err error) {
	next, err := s.resumePoint(ctx, at)
	if err != nil {
		return upstream, 0, err
	}
	end, err := s.control.End(ctx)
	for offset := next - 1; offset < end && err == nil; offset++ {
		var entry control.Entry
		var valid bool
		switch entry, valid, err = s.control.At(ctx, offset); {
		case !valid || entry.Cut == nil:
		case offset < next:
			upstream = entry.Cut.Position
		default:
			later += entry.Cut.NextSeq - entry.Cut.FirstSeq
		}
	}
	return upstream, later, err
}

func (s *Source) resumePoint(ctx context.Context, from envelope.Checkpoint) (int64, error) {
	if from.IsZero() {
		return s.cfg.CopyAfter, nil
	}
	if from.Position.Source != s.identity() {
		return 0, fmt.Errorf("%w: its snapshot came from %s, and the source is now %s", envelope.ErrNeedsSnapshot, from.Position.Source, s.identity())
	}
	number, _, _ := strings.Cut(from.Position.Token, " ")
	offset, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("read the stored position: %w", err)
	}
	end, err := s.control.End(ctx)
	if err != nil {
		return 0, err
	}
	var entry control.Entry
	if offset < end {
		if entry, _, err = s.control.At(ctx, offset); err != nil {
			return 0, err
		}
	}
	if entry.Cut == nil || s.position(offset, entry.Cut) != from.Position {
		return 0, fmt.Errorf("%w: topic %s was deleted or replaced", envelope.ErrNeedsSnapshot, control.Topic(s.cfg.Prefix))
	}
	return offset + 1, nil
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) error {
	offset, err := s.resumePoint(ctx, from)
	if err != nil {
		return err
	}
	s.reached = from
	for end := s.end.Load(); end == nil || offset < *end; end = s.end.Load() {
		wait, cancel := context.WithTimeout(ctx, idleInterval)
		entry, valid, err := s.control.At(wait, offset)
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		case err != nil:
			return err
		case valid && entry.Avro != nil:
			_, _ = s.avro.Get(offset, func() (*control.Avro, error) { return entry.Avro, nil })
			offset++
		case valid && entry.Cut != nil:
			if err := s.follow(ctx, offset, entry.Cut, to); err != nil {
				return err
			}
			fallthrough
		default:
			offset++
		}
		if err := s.commitIfDue(ctx, offset, to); err != nil {
			return err
		}
	}
	return to.Commit(ctx, s.reached)
}

// follow delivers the changes of a checkpoint record. As the producer's own source did, it commits before and after a
// snapshot, and after the list of tables has changed.
func (s *Source) follow(ctx context.Context, offset int64, checkpoint *control.Cut, to source.Receiver) (err error) {
	if checkpoint.Copy {
		if err = to.Commit(ctx, s.reached); err == nil {
			err = to.Copy(ctx)
		}
	}
	for i := 0; i < len(checkpoint.Drafts) && err == nil; i++ {
		var partial *control.Cut
		if partial, err = s.control.Draft(ctx, checkpoint.Drafts[i]); err == nil {
			err = s.deliver(ctx, partial, to)
		}
	}
	if err == nil {
		err = s.deliver(ctx, checkpoint, to)
	}
	s.reached.Position = s.position(offset, checkpoint)
	if err != nil || checkpoint.TablesAt == s.tablesAt {
		return err
	}
	tables, _, err := s.control.List(ctx, checkpoint.TablesAt)
	if err != nil {
		return err
	}
	s.tablesAt = checkpoint.TablesAt
	if tables = withoutProgress(tables); !reflect.DeepEqual(tables, s.reached.Tables) {
		s.reached.Tables = tables
	} else if !checkpoint.Copy {
		return nil
	}
	return to.Commit(ctx, s.reached)
}

// withoutProgress returns tables without the progress of their re-snapshots, which only the producer needs, and which
// would make a batch of each of its checkpoints.
func withoutProgress(tables []*envelope.Table) []*envelope.Table {
	tables = slices.Clone(tables)
	for i, t := range tables {
		if t.Progress != nil {
			bare := *t
			bare.Progress, tables[i] = nil, &bare
		}
	}
	return tables
}

func (s *Source) deliver(ctx context.Context, checkpoint *control.Cut, to source.Receiver) error {
	base := s.seq - checkpoint.FirstSeq
	s.seq = base + checkpoint.NextSeq
	for _, t := range checkpoint.Truncates {
		table, err := s.control.Table(ctx, t.Table)
		if err == nil {
			err = to.Change(ctx, &envelope.Change{Table: table, Op: envelope.Truncate, Seq: base + t.Seq, Origin: t.Origin})
		}
		if err != nil {
			return err
		}
	}
	return s.ranges.read(ctx, checkpoint, func(stamp control.Stamp, value []byte) error {
		decoder, err := s.decoders.Get(stamp.Table, func() (*decoder, error) { return s.openDecoder(ctx, stamp.Table, value) })
		if err != nil {
			return err
		}
		change, err := decoder.decode(value, stamp.Residue)
		if err != nil {
			return err
		}
		change.Seq = base + stamp.Seq
		return to.Change(ctx, change)
	})
}
