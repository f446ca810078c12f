package debezium

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/deadletter"
	"github.com/tailrace-cdc/tailrace/source"
)

// deliver passes a record's change to the receiver, if the record is a change.
func (r *reader) deliver(ctx context.Context, record *kgo.Record) error {
	at := r.at.Topics[record.Topic]
	if deleted, follows := at.Deleted[record.Partition]; follows && record.Value == nil && deleted == hash(record.Key) {
		delete(at.Deleted, record.Partition)
		return nil
	}
	m, err := r.read(ctx, record)
	if err != nil {
		return r.reject(ctx, record, err)
	}
	if m == nil {
		return nil
	}
	if at.Trimmed {
		if err := r.checkTrimmed(ctx, record.Topic); err != nil {
			return err
		}
	}
	if deletion := r.waiting[record.Topic]; deletion != nil {
		if done, err := r.release(ctx, deletion, m); done || err != nil {
			return err
		}
	}
	if m.startsKeyChange(at) {
		r.waiting[record.Topic] = m
		delete(at.Deleted, record.Partition)
		return nil
	}
	return r.dispatch(ctx, m)
}

// dispatch applies a message to each table that it changes.
func (r *reader) dispatch(ctx context.Context, m *message) error {
	tables, err := r.route(m)
	if err != nil {
		return faultAt(m.Record, err)
	}
	for _, t := range tables {
		if m.op == envelope.Truncate {
			err = r.truncate(ctx, m, t)
		} else {
			err = r.apply(ctx, m, t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// apply passes the change of one row to the receiver.
func (r *reader) apply(ctx context.Context, m *message, before *table) error {
	at, record := r.at.Topics[m.Topic], m.Record
	m.hadColumns = at.columnsBefore(m, before)
	change, t, err := r.decode(ctx, m, before)
	if err != nil {
		return r.reject(ctx, record, err)
	}
	if err := r.checkWidening(before.entry, t.entry); err != nil {
		return faultAt(record, err)
	}
	if err := r.admit(change); err != nil {
		return faultAt(record, err)
	}
	form := keyForm(record.Key)
	if len(at.Next) > 1 && at.KeyForm != 0 && form != at.KeyForm {
		return faultAt(record, check.Errorf("the schema of its key is not that of earlier records, "+
			"so a key may have moved to another partition, out of order").WithFix(startOver))
	}
	at.KeyForm = form
	at.noteDigits(change)
	r.put(t)
	if before.entry.Key == nil {
		r.cfg.Logger.InfoContext(ctx, "following a topic", "topic", record.Topic, "table", t.entry.String())
		err = r.send(ctx, &envelope.Change{Table: t.entry, Op: envelope.Truncate, Origin: change.Origin})
	} else {
		r.announce(ctx, before.entry, t.entry)
		r.announceWidening(ctx, before.entry, t.entry)
	}
	if m.showsTable() {
		r.noteSource(ctx, m, t)
		at.noteWidth(m, t)
	}
	delete(at.Deleted, record.Partition)
	if change.Op == envelope.Delete && record.Value != nil {
		if at.Deleted == nil {
			at.Deleted = map[int32]uint64{}
		}
		at.Deleted[record.Partition] = hash(record.Key)
	}
	if err == nil {
		r.checkPlacement(ctx, t, record, len(at.Next))
		err = r.send(ctx, change)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", kafka.RecordLocation(record), err)
	}
	return nil
}

// An admission is the mirror's check of the changes of one entry.
type admission struct {
	entry *envelope.Table
	check func(*envelope.Change) error
}

// admit fails for a change of a row that the mirror cannot store.
func (r *reader) admit(c *envelope.Change) error {
	if r.cfg.mirror == nil || r.cfg.mirror.Admit == nil {
		return nil
	}
	known := r.admissions[c.Table.ID]
	if known.entry != c.Table {
		known = admission{c.Table, r.cfg.mirror.Admit(c.Table)}
		r.admissions[c.Table.ID] = known
	}
	return known.check(c)
}

func (r *reader) send(ctx context.Context, c *envelope.Change) error {
	r.changed[topicOf(c.Table)] = true
	c.Seq, r.seq = r.seq, r.seq+1
	return r.to.Change(ctx, c)
}

// reject handles a record that could not be decoded. Only a record that is not in Debezium's format may go to the
// dead-letter topic. A change that another setting could carry is never skipped.
func (r *reader) reject(ctx context.Context, record *kgo.Record, err error) error {
	switch unreadable := errors.Is(err, converter.ErrUnreadable); {
	case errors.Is(err, converter.ErrUnavailable):
		return kafka.Classify(err)
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, new(registryError)):
		return fmt.Errorf("%w at %s: %w", source.ErrStopped, kafka.RecordLocation(record), err)
	case unreadable && r.isRehearsal && r.cfg.deadLetters != "":
		return nil
	case unreadable && r.deadLetters != nil:
		r.cfg.Logger.WarnContext(ctx, "a record goes to the dead-letter topic", "at", kafka.RecordLocation(record), "cause", err)
		r.deadLetters.Send(ctx, record, deadletter.Fault{Stage: "VALUE_CONVERTER", Err: err})
		return nil
	case unreadable:
		err = withDeadLetterFix(err)
	}
	return faultAt(record, explain(err))
}

// withDeadLetterFix adds the fix for an unreadable record, after any fix that the error already has.
func withDeadLetterFix(err error) error {
	const fix = "to send such records to a dead-letter queue, add &dead_letter_topic=NAME to the source"
	e := check.Split(err)
	if e.Fix != "" {
		return e.WithFix("%s, or %s", e.Fix, fix)
	}
	return e.WithFix(fix)
}

func explain(err error) error {
	if errors.Is(err, converter.ErrNoRegistry) {
		return check.WithFix(err, "add &schema_registry=URL to the source")
	}
	return err
}

func (r *reader) announce(ctx context.Context, before, now *envelope.Table) {
	for _, c := range now.Columns[len(before.Columns):] {
		older := "NULL"
		if c.Fill != nil {
			older = "the default"
		}
		r.cfg.Logger.WarnContext(ctx, "a column is added, and the topic does not say what earlier rows have in it",
			"table", now.String(), "column", c.Name, "they_get", older, "fix", "if they have other values, "+snapshotAgain)
	}
}

var murmur2 = kgo.StickyKeyPartitioner(nil).ForTopic("")

// checkPlacement warns of a record that is not in its key's default partition, which suggests that partitions were
// added before the mirror began.
func (r *reader) checkPlacement(ctx context.Context, t *table, record *kgo.Record, partitions int) {
	if record.Key != nil && !r.misplaced[record.Topic] && murmur2.Partition(record, partitions) != int(record.Partition) {
		r.misplaced[record.Topic] = true
		r.cfg.Logger.WarnContext(ctx, "a record is not in the partition that Kafka's default gives its key; "+
			"the mirror is right only if each key has always kept to one partition",
			"table", t.entry.String(), "at", kafka.RecordLocation(record))
	}
}

// keyForm returns a hash of a key's schema: of the schema's ID for Avro, and of its text for JSON.
func keyForm(key []byte) uint64 {
	const avroHeadBytes = 5
	if len(key) >= avroHeadBytes && key[0] == 0 {
		return hash(key[:avroHeadBytes])
	}
	if schema, _, framed := bytes.Cut(key, []byte(`"payload":`)); framed && bytes.Contains(schema, []byte(`"schema":`)) {
		return hash(schema)
	}
	return hash(nil)
}

func hash(key []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(key)
	return h.Sum64()
}
