// Package kafka writes a mirror's changes to Kafka as Debezium's records, with one topic for each table. It also writes
// the checkpoint records on the control topic that let source/kafka read the changes back exactly.
//
// Open, Config, and the Sink's Resume, Copy, Write, Cut and Close are promised, though Config may gain fields. The rest
// of the Go API is not promised.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
	"github.com/tailrace-cdc/tailrace/sink"
)

const (
	linger = 2 * time.Millisecond
	// maxBufferedBytes has to leave room for the largest record.
	maxBufferedBytes = kafka.MaxRecordBytes
)

// Config says where to write.
type Config struct {
	Brokers []string
	// Security has the TLS and SASL settings for the Brokers. Its own seeds are not used.
	Security kafka.Cluster
	// Prefix starts the name of every topic: Debezium's topic.prefix.
	Prefix string
	// Mirror identifies the mirror. Only one mirror may use a prefix.
	Mirror string
	// Encoding says how records are written. What it leaves empty stays as the topics have it.
	Encoding control.Encoding
	Logger   *slog.Logger
}

func (c Config) cluster() kafka.Cluster { return c.Security.At(c.Brokers) }

// Sink is a sink.Sink on Kafka.
type Sink struct {
	cfg     Config
	client  *kgo.Client
	control *control.Writer // nil until Resume
	limits  sync.Map        // topic → the int32 size of its largest batch
	// encoding is the Config's, with nothing left empty. Claim sets it.
	encoding  control.Encoding
	registrar registrar

	versions            map[*envelope.Table]*version
	listed              []*envelope.Table           // the tables of the last checkpoint
	checkpoint          control.Cut                 // the open checkpoint's record, as far as it is known
	truncates           map[string]control.Truncate // by lineage
	snapshotCheckpoints []int64                     // the offsets of the interrupted snapshot's checkpoints
	superseded          supersededKeys
	records             *kafka.RecordPool
	runID               []byte
	stamp               []byte
	acks                *acks
}

var _ sink.Sink = (*Sink)(nil)

// Open connects to the brokers. It writes nothing.
func Open(ctx context.Context, cfg Config) (*Sink, error) {
	s := &Sink{
		cfg: cfg, versions: map[*envelope.Table]*version{}, truncates: map[string]control.Truncate{},
		acks: newAcks(), runID: []byte(uuid.NewString()),
	}
	s.records = kafka.NewRecordPool(s.acks.note)
	var err error
	s.client, err = cfg.cluster().Dial(ctx,
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), // murmur2, as in Java
		kafka.LZ4(),
		kgo.ProducerLinger(linger),
		kgo.MaxBufferedRecords(kafka.BufferedRecords),
		kgo.MaxBufferedBytes(maxBufferedBytes),
		kgo.ProducerBatchMaxBytesFn(s.batchLimit),
		kgo.UnknownTopicRetries(20),
		kgo.StopProducerOnDataLossDetected(),
	)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Sink) batchLimit(topic string) int32 {
	if limit, ok := s.limits.Load(topic); ok {
		return limit.(int32)
	}
	return kafka.DefaultRecordBytes
}

// Close disconnects, and abandons the changes since the last checkpoint.
func (s *Sink) Close() {
	s.client.Close()
	s.superseded.reset()
	if s.control != nil {
		s.control.Close()
	}
}

// Epoch returns the offset of this sink's claim on the control topic. All the sink's checkpoint records come after that
// offset.
func (s *Sink) Epoch() int64 { return s.control.Epoch }

// Encoding returns how the sink writes its records. It is valid after Claim or Resume.
func (s *Sink) Encoding() control.Encoding { return s.encoding }

// UseRegistry gives the sink the schema registry that Avro needs. It must be called before the first Admit or Write.
func (s *Sink) UseRegistry(client *registry.Client) { s.registrar.client = client }

// Claim fences off earlier writers. It returns a checkpoint that holds only their last snapshot checkpoint, if that can
// be read. It is called in place of Resume when a new snapshot is wanted in any case.
func (s *Sink) Claim(ctx context.Context) (at envelope.Checkpoint, err error) {
	if s.control, err = control.Claim(ctx, s.cfg.cluster(), s.cfg.Prefix, s.cfg.Mirror); err != nil {
		return at, err
	}
	last, err := s.control.LastEncoding(ctx, s.control.Epoch)
	if err != nil && !errors.Is(err, envelope.ErrNeedsSnapshot) {
		return at, err
	}
	s.encoding = s.cfg.Encoding.After(last)
	s.checkpoint.Epoch, s.checkpoint.Encoding = s.control.Epoch, s.encoding
	if at.Draft, err = s.readSnapshotCheckpoint(ctx); errors.Is(err, envelope.ErrNeedsSnapshot) {
		return envelope.Checkpoint{}, nil
	}
	return at, err
}

// Resume implements sink.Sink.
func (s *Sink) Resume(ctx context.Context) (envelope.Checkpoint, error) {
	at, err := s.Claim(ctx)
	if err != nil {
		return at, err
	}
	last, err := s.control.LastCut(ctx, s.control.Epoch)
	if err != nil || last == nil {
		return at, err
	}
	tables, offsets, err := s.control.List(ctx, last.TablesAt)
	if err != nil {
		return envelope.Checkpoint{}, err
	}
	for i, t := range tables {
		s.versions[t] = &version{Table: t, offset: offsets[i]}
	}
	s.checkpoint.TablesAt, s.listed = last.TablesAt, tables
	return envelope.Checkpoint{Position: last.Position, Tables: tables, Draft: at.Draft}, nil
}

// Copy implements sink.Sink.
func (s *Sink) Copy(context.Context) error {
	s.checkpoint.Copy = true
	return nil
}

// Write implements sink.Sink.
func (s *Sink) Write(ctx context.Context, c *envelope.Change) (err error) {
	v := s.versions[c.Table]
	if v == nil || v.serializer == nil {
		if v, err = s.compile(ctx, c.Table); err != nil {
			return err
		}
	}
	s.checkpoint.NextSeq = max(s.checkpoint.NextSeq, c.Seq+1)
	if c.Op == envelope.Truncate {
		if v.Status != envelope.Unmirrored {
			s.truncates[v.Lineage()] = control.Truncate{Table: v.offset, Seq: c.Seq, Origin: c.Origin}
		}
		return nil
	}
	now := time.Now()
	records := v.serializer.encoder.Encode(c, now)
	for i := range records {
		to, encoded := v.topic, &records[i]
		if v.Status == envelope.Incoming {
			superseded, err := s.superseded.note(c, encoded.Key)
			if superseded {
				to, err = s.topic(ctx, control.SupersededKeysTopic(s.cfg.Prefix))
			}
			if err != nil {
				return err
			}
		}
		entry, err := s.serialize(ctx, v, encoded)
		if err != nil {
			return err
		}
		record, size := s.newRecord(v, to.name, control.Stamp{Epoch: s.checkpoint.Epoch, Seq: c.Seq, Table: entry}, encoded)
		if err := to.fits(c, size); err != nil {
			return err
		}
		record.Timestamp = now
		record.Send(ctx, s.client)
	}
	return s.acks.err()
}

// newRecord returns the Kafka record for an encoded record, and the total size of its key, value and own headers.
func (s *Sink) newRecord(v *version, topic string, stamp control.Stamp, encoded *envelope.Record) (*kafka.PooledRecord, int) {
	record := s.records.Get()
	record.Topic, record.Key, record.Value = topic, record.Clone(encoded.Key), record.Clone(encoded.Value)
	size := len(record.Key) + len(record.Value)
	header := func(key string, value []byte) {
		record.AddHeaders(kgo.RecordHeader{Key: key, Value: record.Clone(value)})
		size += len(value)
	}
	if encoded.NewKey != nil {
		header("__debezium.newkey", v.keyHeader(encoded.NewKey))
	}
	if encoded.OldKey != nil {
		header("__debezium.oldkey", v.keyHeader(encoded.OldKey))
	}
	if encoded.Exact != nil {
		header(envelope.ExactHeader, encoded.Exact)
	}
	record.AddHeaders(v.context...)
	if encoded.Residue != nil {
		stamp.Residue = encoded.Residue
		s.stamp = stamp.Append(s.stamp[:0])
		header(control.Header, s.stamp)
	}
	return record, size
}

// Cut implements sink.Sink.
func (s *Sink) Cut(ctx context.Context, at envelope.Checkpoint) error {
	checkpoint, err := s.endCheckpoint(ctx, at)
	if err != nil {
		return err
	}
	s.checkpoint.Copy, s.checkpoint.Drafts = false, nil
	return s.control.AppendCut(ctx, checkpoint)
}

// endCheckpoint waits until the broker has acknowledged all the records of the open checkpoint. It returns the
// checkpoint's record, and opens the next checkpoint.
func (s *Sink) endCheckpoint(ctx context.Context, at envelope.Checkpoint) (*control.Cut, error) {
	if s.checkpoint.Copy || !slices.Equal(at.Tables, s.listed) {
		if err := s.list(ctx, at.Tables); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(s.client.Flush(ctx), s.acks.err()); err != nil {
		return nil, err
	}
	checkpoint := s.checkpoint
	checkpoint.Position, checkpoint.Ranges = at.Position, s.acks.takeRanges()
	checkpoint.Truncates = slices.SortedFunc(maps.Values(s.truncates), func(a, b control.Truncate) int { return cmp.Compare(a.Seq, b.Seq) })
	clear(s.truncates)
	s.checkpoint.FirstSeq = checkpoint.NextSeq
	return &checkpoint, nil
}
