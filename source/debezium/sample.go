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
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const (
	// sampleRecords is how many records are read from the end of each partition.
	sampleRecords = 100
	sampleTimeout = time.Minute
)

// Sample is what the last records of a topic show.
type Sample struct {
	Topic      string
	Partitions int
	// Table is nil if none of the records is a readable change.
	Table *envelope.Table
	// Fault is the error of a record that could be a change, or of any record if there is no Table.
	Fault error
	// Schemas holds the schema of each column's latest value. Bare is set if the records have no schemas, so that these
	// are the declared ones.
	Schemas map[string]*schemas.Schema
	Bare    bool

	table  *table
	latest time.Time
}

// Sample returns a sample of each topic, in order of name. It fails if there are no topics.
func (s *Source) Sample(ctx context.Context) ([]*Sample, error) {
	found, err := s.cfg.Topics.Find(ctx, s.client)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, s.cfg.noTopics()
	}
	samples, d := map[string]*Sample{}, newDecoder(s.cfg)
	for name, topic := range found {
		samples[name] = &Sample{Topic: name, Partitions: len(topic.Partitions), Schemas: map[string]*schemas.Schema{}}
	}
	err = s.readEnds(ctx, found, func(r *kgo.Record) error {
		sample := samples[r.Topic]
		switch changed, err := sample.take(ctx, d, r); {
		case errors.Is(err, converter.ErrUnavailable):
			return err
		case err != nil && (sample.Table == nil || !errors.Is(err, converter.ErrUnreadable)):
			sample.Fault = fmt.Errorf("%s: %w", kafka.RecordLocation(r), explain(err))
		case changed && errors.Is(sample.Fault, converter.ErrUnreadable):
			sample.Fault = nil
		}
		return nil
	})
	return slices.SortedFunc(maps.Values(samples), func(a, b *Sample) int { return cmp.Compare(a.Topic, b.Topic) }), err
}

// Describe returns the Sample of each topic that has a table. It fails for any
// Fault, and warns of a topic that has no change.
func Describe(ctx context.Context, cfg Config) (described []*Sample, err error) {
	cfg.deadLetters = "" // Open would create the topic.
	s, err := Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	samples, err := s.Sample(ctx)
	if err != nil {
		return nil, err
	}
	for _, sample := range samples {
		err = errors.Join(err, sample.Fault)
		if sample.Table != nil {
			described = append(described, sample)
		} else if sample.Fault == nil {
			cfg.Logger.WarnContext(ctx, "the topic is left out, since none of its last records is a change", "topic", sample.Topic)
		}
	}
	if err == nil && described == nil {
		err = check.Errorf("no topic has a change that shows its table").WithFix("let the connector take its snapshot first")
	}
	return described, err
}

// take adds what a record shows to the sample, and reports whether the record is the change of a row.
func (s *Sample) take(ctx context.Context, d *decoder, r *kgo.Record) (changed bool, err error) {
	m, err := d.read(ctx, r)
	if m == nil || m.op == envelope.Truncate || (s.table == nil && !m.showsTable()) {
		return false, err
	}
	t := s.table
	if t == nil {
		t = newTable(r.Topic, m, 1)
	}
	if _, t, err = d.decode(ctx, m, t); err != nil {
		return false, err
	}
	s.table, s.Table = t, t.entry
	s.note(d, m)
	return true, nil
}

// note records the schemas of a message that has been decoded.
func (s *Sample) note(d *decoder, m *message) {
	newer := !m.Timestamp.Before(s.latest)
	for name, field := range fields(m.row()) {
		if newer || s.Schemas[name] == nil {
			s.Schemas[name], s.Bare = cmp.Or(field.Schema, d.declared[[2]string{s.Table.String(), name}].Schema), field.Schema == nil
		}
	}
	for name, schema := range s.table.keySchemas {
		s.Schemas[name] = cmp.Or(s.Schemas[name], schema)
	}
	if newer {
		s.latest = m.Timestamp
	}
}

// readEnds calls visit for the last records of each partition of the topics.
func (s *Source) readEnds(ctx context.Context, topics kadm.TopicDetails, visit func(*kgo.Record) error) error {
	held, err := listBounds(ctx, s.client, topics.Names())
	if err != nil {
		return err
	}
	client, err := s.cfg.dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	type span struct{ next, end int64 }
	unread, offsets := map[partition]*span{}, map[string]map[int32]kgo.Offset{}
	for name, topic := range topics {
		offsets[name] = map[int32]kgo.Offset{}
		for number := range topic.Partitions {
			if start, end := held.of(name, number); start < end {
				start = max(start, end-sampleRecords)
				unread[partition{name, number}], offsets[name][number] = &span{start, end}, kgo.NewOffset().At(start)
			}
		}
	}
	client.AddConsumePartitions(offsets)
	for lastRead := time.Now(); len(unread) > 0; {
		wait, cancel := context.WithTimeout(ctx, kafka.VacancyWait)
		fetches := client.PollFetches(wait)
		cancel()
		for _, failure := range fetches.Errors() {
			if !errors.Is(failure.Err, context.DeadlineExceeded) || ctx.Err() != nil || time.Since(lastRead) > sampleTimeout {
				return kafka.Classify(fmt.Errorf("read the topics' last records: %w", failure.Err), kafka.Read.OnTopic(failure.Topic))
			}
		}
		for r := range fetches.RecordsAll() {
			p := partition{r.Topic, r.Partition}
			left := unread[p]
			if left == nil {
				continue
			}
			if r.Offset < left.end && !r.Attrs.IsControl() {
				if err := visit(r); err != nil {
					return err
				}
			}
			if left.next, lastRead = r.Offset+1, time.Now(); left.next >= left.end {
				delete(unread, p)
			}
		}
		for p, left := range unread {
			if time.Since(lastRead) < kafka.VacancyWait || !kafka.Vacant(ctx, s.client, p.topic, p.number, left.next, left.end) {
				break
			}
			delete(unread, p)
		}
	}
	return nil
}
