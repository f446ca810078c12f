package debezium

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// maxKeyBytes bounds the memory for the keys of a truncated table.
const maxKeyBytes = 32 << 20

// truncate removes from a mirror table the rows of the source table that a TRUNCATE names.
func (r *reader) truncate(ctx context.Context, m *message, t *table) error {
	at := r.at.Topics[m.Topic]
	if len(at.Next) > 1 {
		return faultAt(m.Record, check.Errorf("it is a TRUNCATE, and the other partitions do not show what came before it").WithFix(startOver))
	}
	sources := at.sourcesOf(t)
	emptiesAll := m.emptiesAll(sources)
	if _, unknown := sources[unknownSource]; unknown && !emptiesAll && m.namesSource() {
		var err error
		if emptiesAll, err = r.presumeOneSource(ctx, m, t); err != nil {
			return err
		}
	}
	if emptiesAll {
		t = t.revised(func(e *envelope.Table) { e.Version = r.at.MaxVersion + 1 })
		r.put(t)
		clear(sources)
		return r.send(ctx, &envelope.Change{Table: t.entry, Op: envelope.Truncate, Origin: m.origin()})
	}
	if !m.namesSource() {
		return faultAt(m.Record, check.Errorf("it is a TRUNCATE that does not say which of the topic's tables it is about").WithFix(startOver))
	}
	since, hasRows := sources[m.source()]
	if _, unknown := sources[unknownSource]; unknown {
		since, hasRows = 0, true
	}
	if !hasRows {
		return nil
	}
	err := r.deleteRows(ctx, m, t, since, keyShare{of: 1})
	if err == nil {
		delete(sources, m.source())
	}
	return err
}

// emptiesAll reports whether a TRUNCATE names the only source table from which a mirror table has rows.
func (m *message) emptiesAll(sources map[string]int64) bool {
	if _, unknown := sources[unknownSource]; !m.namesSource() {
		return len(sources) <= 1 || (unknown && len(sources) == 2)
	}
	unrouted := strings.HasSuffix(m.Topic, notInTopic.ReplaceAllString("."+m.schema()+"."+event.Get[string](m.block, "table"), "_"))
	for source := range sources {
		if source != m.source() && (source != unknownSource || !unrouted) {
			return false
		}
	}
	return true
}

// presumeOneSource reports whether everything still known says that the truncated table is the only one on its topic.
// It serves a mirror table whose first records were read before Sources was tracked, and have since expired.
func (r *reader) presumeOneSource(ctx context.Context, truncate *message, t *table) (bool, error) {
	at := r.at.Topics[truncate.Topic]
	if at.Identified || truncate.looksLikeShardOf(t) {
		return false, nil
	}
	for source := range at.sourcesOf(t) {
		if source != unknownSource && source != truncate.source() {
			return false, nil
		}
	}
	held, err := listBounds(ctx, r.client, []string{truncate.Topic})
	start, _ := held.of(truncate.Topic, truncate.Partition)
	if err != nil || start == 0 { // If no record has expired, deleteRows needs no presumption.
		return false, err
	}
	alone := true
	err = r.reread(ctx, truncate, min(start, truncate.Offset), func(record *kgo.Record) error {
		m, err := r.read(ctx, record)
		alone = alone && (m == nil || !m.namesSource() || m.source() == truncate.source())
		return err
	})
	if err == nil && alone {
		r.cfg.Logger.WarnContext(ctx, "a TRUNCATE empties the whole table, since the records that its topic still has show no other source",
			"table", t.entry.String(), "from", truncate.source())
	}
	return alone, err
}

// looksLikeShardOf reports whether a mirror table's names or key suggest that the message's source is one of several.
func (m *message) looksLikeShardOf(t *table) bool {
	suffix, extends := strings.CutPrefix(event.Get[string](m.block, "table"), t.entry.Name)
	_, identified := t.index["__dbz__physicalTableIdentifier"]
	return identified || (extends && suffix != "") || m.schema() != t.entry.Schema || event.Get[string](m.block, "db") != t.entry.Database
}

// A keyShare is the subset of keys whose hash leaves the remainder n when it is divided by of.
type keyShare struct{ n, of uint64 }

var errTooManyKeys = errors.New("the keys do not fit in memory")

// deleteRows deletes a share of a truncated table's rows from a mirror table that also has the rows of other source
// tables. The mirror does not know where a row came from, so the topic is read again from the truncated table's first
// record. A share whose keys do not fit in memory is split in two.
func (r *reader) deleteRows(ctx context.Context, truncate *message, t *table, since int64, s keyShare) error {
	keys, err := r.liveKeys(ctx, truncate, t, since, s)
	if errors.Is(err, errTooManyKeys) {
		if err := r.deleteRows(ctx, truncate, t, since, keyShare{s.n, 2 * s.of}); err != nil {
			return err
		}
		return r.deleteRows(ctx, truncate, t, since, keyShare{s.n + s.of, 2 * s.of})
	}
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		deletion := &envelope.Change{Table: t.entry, Op: envelope.Delete, Before: t.rowOfKey(keys[id]), Origin: truncate.origin()}
		if err := r.admit(deletion); err != nil {
			return faultAt(truncate.Record, err)
		}
		if err := r.send(ctx, deletion); err != nil {
			return err
		}
	}
	return nil
}

// liveKeys returns the values of the keys whose last record before a TRUNCATE is a row of the truncated table.
func (r *reader) liveKeys(ctx context.Context, truncate *message, t *table, since int64, s keyShare) (map[string][]string, error) {
	const entryBytes = 128
	keys, size, merged := map[string][]string{}, 0, r.at.Topics[truncate.Topic].Merged
	return keys, r.reread(ctx, truncate, since, func(record *kgo.Record) error {
		m, err := r.read(ctx, record)
		if err != nil || m == nil || !m.showsTable() || (m.schema() != t.entry.Schema && !merged) {
			return err
		}
		c, _, err := r.decode(ctx, m, t)
		if err != nil {
			return err
		}
		key := keyOf(c)
		id := fmt.Sprintf("%q", key)
		if _, had := keys[id]; had {
			delete(keys, id)
			size -= entryBytes + 2*len(id)
		}
		if m.op == envelope.Delete || m.source() != truncate.source() || hash([]byte(id))%s.of != s.n {
			return nil
		}
		if size > maxKeyBytes {
			return errTooManyKeys
		}
		keys[id], size = key, size+entryBytes+2*len(id)
		return nil
	})
}

// reread visits the records from an offset up to a TRUNCATE. It skips the unreadable records, which went to the
// dead-letter topic.
func (r *reader) reread(ctx context.Context, truncate *message, since int64, visit func(*kgo.Record) error) error {
	held, err := listBounds(ctx, r.client, []string{truncate.Topic})
	if err != nil {
		return err
	}
	if start, _ := held.of(truncate.Topic, truncate.Partition); start > since {
		return faultAt(truncate.Record, check.Errorf("it is a TRUNCATE of %s, which may share the topic with other tables, "+
			"and the records that tell their rows apart have expired", truncate.source()).
			WithFix("empty the topic, have its connector snapshot all of its tables again, and %s", readAgain))
	}
	client, err := r.cfg.dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{truncate.Topic: {truncate.Partition: kgo.NewOffset().At(since)}})
	for {
		wait, cancel := context.WithTimeout(ctx, sampleTimeout)
		fetches := client.PollFetches(wait)
		cancel()
		if err := fetches.Err(); err != nil {
			return kafka.Classify(fmt.Errorf("read topic %s again: %w", truncate.Topic, err))
		}
		for record := range fetches.RecordsAll() {
			if record.Offset >= truncate.Offset {
				return nil
			}
			if record.Attrs.IsControl() {
				continue
			}
			switch err := visit(record); {
			case errors.Is(err, converter.ErrUnavailable):
				return kafka.Classify(err)
			case err != nil && !errors.Is(err, converter.ErrUnreadable):
				return fmt.Errorf("read %s again: %w", kafka.RecordLocation(record), err)
			}
		}
	}
}
