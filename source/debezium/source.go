// Package debezium is the mirror source that reads, as changes, the topics that any of Debezium's connectors has
// written.
//
// A topic becomes one table, or one table in each schema that is routed to it. Only the offsets within a partition
// order the changes, so the guarantee is that each key ends up as its last record says.
//
// Its Go API is not promised.
package debezium

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/deadletter"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/logclock"
)

const (
	// idleInterval is how often a source that has nothing to read checks whether a commit is due.
	idleInterval = 200 * time.Millisecond
	// discoveryInterval is how often the source looks for new topics and partitions.
	discoveryInterval = 5 * time.Second
)

// Source is a connection to the cluster that has the topics.
type Source struct {
	cfg         Config
	client      *kgo.Client
	identity    string
	deadLetters *deadletter.Queue // nil if there is no dead-letter topic
}

var _ source.Source = (*Source)(nil)

// Open connects to the cluster, and creates the dead-letter topic if the config names one.
func Open(ctx context.Context, cfg Config) (*Source, error) {
	client, err := cfg.dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &Source{cfg: cfg, client: client}
	metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
	s.identity = "topics:" + metadata.Cluster
	if err == nil && cfg.deadLetters != "" {
		s.deadLetters, err = deadletter.Open(ctx, cfg.deadLetterQueue())
	}
	if err != nil {
		client.Close()
		return nil, kafka.Classify(err)
	}
	return s, nil
}

func (c *Config) deadLetterQueue() deadletter.Config {
	return deadletter.Config{Cluster: c.cluster, Topic: c.deadLetters, ContextHeaders: true, Connector: c.Name}
}

func (c *Config) dial(ctx context.Context) (*kgo.Client, error) {
	return c.cluster.Dial(ctx, append(kafka.BoundedFetches(), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
}

// Close disconnects.
func (s *Source) Close() {
	s.client.Close()
	if s.deadLetters != nil {
		s.deadLetters.Close()
	}
}

// Confirm implements source.Source. It does nothing, since only retention removes records from a topic.
func (s *Source) Confirm(envelope.Position) {}

// A reader holds the state of one call of Read.
type reader struct {
	*Source
	*decoder
	to source.Receiver
	at position
	// tables holds the mirror tables, by topic and then by schema.
	tables map[string]map[string]*table
	// waiting has, by topic, the delete of a key change whose create has not come yet.
	waiting map[string]*message
	// behind holds the end offset that each partition had at the start, until the reader reaches it.
	behind map[partition]int64
	// advancedAt is when the reader last moved in one of those partitions, or last looked whether it could.
	advancedAt time.Time
	following  map[string]bool
	// misplaced holds the topics for which checkPlacement has logged its warning.
	misplaced map[string]bool
	// replaced holds the tables that a re-snapshot replaces, until the re-snapshot is complete.
	replaced map[string]*envelope.Table
	// quarantined holds the quarantined topics, and marked the last entry with that status of each table, by its ID.
	quarantined map[string]quarantine
	marked      map[string]*envelope.Table
	// unfit has the ID of each topic that has failed its rehearsal, or the zero ID if there was no such topic.
	unfit map[string]kadm.TopicID
	// changed holds the topics that have had a change since the last commit.
	changed map[string]bool
	// admissions has the check of each table's latest entry, by the table's ID.
	admissions  map[string]admission
	isRehearsal bool
	clock       logclock.Clock
	seq         uint64
}

type partition struct {
	topic  string
	number int32
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) error {
	r, err := s.resume(ctx, from, to)
	if err == nil {
		err = r.discover(ctx, true)
	}
	if err == nil && from.IsZero() {
		err = to.Copy(ctx)
	}
	begun := !from.IsZero()
	for discoveredAt := time.Now(); err == nil && (!s.cfg.Once || len(r.behind) > 0); {
		var hasRead bool
		hasRead, err = r.poll(ctx)
		begun = begun || hasRead
		if err == nil && time.Since(discoveredAt) > discoveryInterval {
			err, discoveredAt = r.discover(ctx, false), time.Now()
		}
		shown := len(r.behind) == 0 || (begun && len(r.replaced) == 0)
		if stopped := errors.Is(err, source.ErrStopped); shown && (stopped || (err == nil && to.Due())) {
			err = cmp.Or(r.commit(ctx), err)
		}
	}
	if err != nil {
		return err
	}
	return r.commit(ctx)
}

// poll waits briefly for records, delivers them, and reports whether there were any.
func (r *reader) poll(ctx context.Context) (hasRead bool, err error) {
	wait, cancel := context.WithTimeout(ctx, idleInterval)
	fetches := r.client.PollFetches(wait)
	cancel()
	if err = r.take(ctx, fetches); err == nil && time.Since(r.advancedAt) > kafka.VacancyWait {
		r.skipVacant(ctx)
	}
	return fetches.NumRecords() > 0, err
}

// emptyReplaced truncates each table whose topic has been read again and has had no change.
func (r *reader) emptyReplaced(ctx context.Context) error {
	for id, entry := range r.replaced {
		topic := topicOf(entry)
		delete(r.replaced, id)
		if r.tables[topic][entry.Schema] != nil || r.at.Topics[topic] == nil {
			continue
		}
		t, err := resumeTable(entry)
		if err != nil {
			return err
		}
		r.at.MaxVersion++
		t = t.revised(func(e *envelope.Table) { e.Version, e.Copy = r.at.MaxVersion, r.at.MaxVersion })
		r.put(t)
		r.at.Topics[topic].sourcesOf(t) // The empty entry records that the table has no sources.
		if err := r.send(ctx, &envelope.Change{Table: t.entry, Op: envelope.Truncate}); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) take(ctx context.Context, fetches kgo.Fetches) error {
	advanced := false
	for record := range fetches.RecordsAll() {
		if r.following[record.Topic] && !record.Attrs.IsControl() {
			if err := r.isolate(ctx, r.deliver(ctx, record)); err != nil {
				return err
			}
		}
		if !r.following[record.Topic] {
			continue
		}
		r.lift(ctx, record.Topic)
		p := partition{record.Topic, record.Partition}
		r.at.Topics[p.topic].Next[p.number] = record.Offset + 1
		if end, awaited := r.behind[p]; awaited {
			if advanced = true; record.Offset+1 >= end {
				delete(r.behind, p)
			}
		}
	}
	if advanced {
		r.advancedAt = time.Now()
	}
	for _, failure := range fetches.Errors() {
		switch err := failure.Err; {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, context.DeadlineExceeded), r.isBarred(failure.Topic):
		case errors.Is(err, kerr.OffsetOutOfRange):
			next := r.at.Topics[failure.Topic].Next[failure.Partition]
			if err := r.isolate(ctx, expired(failure.Topic, failure.Partition, next)); err != nil {
				return err
			}
		default:
			return kafka.ReadError(failure.Topic, err)
		}
	}
	return nil
}

// skipVacant moves to the end that a partition had at the start, if no record is left before that.
func (r *reader) skipVacant(ctx context.Context) {
	for p, end := range r.behind {
		next := &r.at.Topics[p.topic].Next[p.number]
		if !kafka.Vacant(ctx, r.client, p.topic, p.number, *next, end) {
			break
		}
		*next = end
		delete(r.behind, p)
		r.lift(ctx, p.topic)
	}
	r.advancedAt = time.Now()
}

func (r *reader) commit(ctx context.Context) error {
	if err := r.emptyReplaced(ctx); err != nil {
		return err
	}
	if r.deadLetters != nil {
		if err := r.deadLetters.Flush(ctx); err != nil {
			return err
		}
	}
	at := envelope.Checkpoint{Position: envelope.Position{Source: r.identity, Token: r.token()}, Tables: r.list(r.changed)}
	at.CompleteUntil = r.clock.CompleteUntil(r.logEnd(ctx))
	if err := r.to.Commit(ctx, at); err != nil {
		return err
	}
	// A sink takes a table's new columns and lineage only while it is followed. So a topic that was quarantined after
	// some changes gets that status in a checkpoint of its own.
	clear(r.changed)
	if listed := r.list(nil); !slices.Equal(listed, at.Tables) {
		at.Tables = listed
		return r.to.Commit(ctx, at)
	}
	return nil
}
