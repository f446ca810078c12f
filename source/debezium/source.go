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
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/deadletter"
	"github.com/tailrace-cdc/tailrace/source"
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
	seq      uint64
}

type partition struct {
	topic  string
	number int32
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) error {
	r, err := s.resume(from, to)
	if err == nil {
		err = r.discover(ctx, true)
	}
	if err == nil && from.IsZero() {
		err = to.Copy(ctx)
	}
	begun := !from.IsZero()
	for discoveredAt := time.Now(); err == nil && (!s.cfg.Once || len(r.behind) > 0); {
		wait, cancel := context.WithTimeout(ctx, idleInterval)
		fetches := s.client.PollFetches(wait)
		cancel()
		err, begun = r.take(ctx, fetches), begun || fetches.NumRecords() > 0
		if err == nil && time.Since(discoveredAt) > discoveryInterval {
			err, discoveredAt = r.discover(ctx, false), time.Now()
		}
		if err == nil && time.Since(r.advancedAt) > kafka.VacancyWait {
			r.skipVacant(ctx)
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

func (s *Source) resume(from envelope.Checkpoint, to source.Receiver) (r *reader, err error) {
	if !from.IsZero() && from.Position.Source != s.identity {
		return nil, fmt.Errorf("%w: its snapshot came from %s, and the source is now %s", envelope.ErrNeedsSnapshot, from.Position.Source, s.identity)
	}
	r = &reader{
		Source: s, decoder: newDecoder(s.cfg), to: to, waiting: map[string]*message{},
		behind: map[partition]int64{}, following: map[string]bool{}, misplaced: map[string]bool{}, advancedAt: time.Now(),
	}
	if r.at, err = parsePosition(from); err != nil {
		return nil, err
	}
	r.tables, r.replaced = map[string]map[string]*table{}, map[string]*envelope.Table{}
	for _, entry := range from.Tables {
		named, err := s.cfg.resnapshotTopics.Has(topicOf(entry))
		switch {
		case err != nil:
		case from.IsZero() || (named && s.cfg.Recopy):
			r.replaced[entry.ID] = entry
			delete(r.at.Topics, topicOf(entry))
		default:
			err = r.continueTable(entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// continueTable resumes a table where the checkpoint left it.
func (r *reader) continueTable(entry *envelope.Table) error {
	t, err := resumeTable(entry)
	if err != nil {
		return err
	}
	r.put(t)
	if at := r.at.Topics[topicOf(entry)]; at != nil && at.Sources == nil {
		at.Sources, at.Merged = map[string]map[string]int64{entry.ID: {unknownSource: 0}}, true
	}
	return nil
}

// emptyReplaced truncates each table whose topic has been read again and has had no change.
func (r *reader) emptyReplaced(ctx context.Context) error {
	for id, entry := range r.replaced {
		topic := topicOf(entry)
		delete(r.replaced, id)
		if r.tables[topic][entry.Schema] != nil || !r.following[topic] {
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
		if !record.Attrs.IsControl() {
			if err := r.deliver(ctx, record); err != nil {
				return err
			}
		}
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
		case errors.Is(err, context.DeadlineExceeded):
		case errors.Is(err, kerr.OffsetOutOfRange):
			return expired(failure.Topic, failure.Partition, r.at.Topics[failure.Topic].Next[failure.Partition])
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
	var listed []*envelope.Table
	for _, topic := range slices.Sorted(maps.Keys(r.tables)) {
		for _, t := range r.tablesOf(topic) {
			listed = append(listed, t.entry)
		}
	}
	return r.to.Commit(ctx, envelope.Checkpoint{Position: envelope.Position{Source: r.identity, Token: r.token()}, Tables: listed})
}
