package diff

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// A matcher pairs the records of two topics, and accounts for each of them.
//
// Two entries with the same id pair at once. An entry that finds no counterpart waits in the backlog, and is judged
// only when the backlog is full or the topics end.
type matcher struct {
	cfg      *Config
	pair     *topicPair
	starts   [2]start
	decoders [2]*decoder
	report   *report
	tally    *tally

	backlog backlog
	seen    [2]recent[address] // by id
	// excluded counts the entries outside the overlap, by content. The start of the overlap is an estimate, so the
	// other side may have a few of these entries inside it.
	excluded          [2]recent[int]
	emptyTransactions recent[struct{}]
	// lastPairs holds the last pair that was matched in each combination of two partitions.
	lastPairs map[[2]int32]lastPair
	// orphans counts the records of a topic that only one side has, and orphanRows counts the snapshot rows among them.
	orphans, orphanRows int
}

func newMatcher(cfg *Config, pair *topicPair, starts [2]start, report *report) *matcher {
	return &matcher{cfg: cfg, pair: pair, starts: starts, report: report, tally: report.topic(pair.name), lastPairs: map[[2]int32]lastPair{}}
}

// settles reports whether an entry can be added without making the backlog longer.
func (m *matcher) settles(e *entry) bool {
	return m.skips(e) || m.outside(e) || m.backlog.find(e.side.other(), e.id) != nil
}

func (m *matcher) skips(e *entry) bool {
	return e.metadataEvent || e.empty || e.op == opRead && m.cfg.SkipSnapshots
}

func (m *matcher) outside(e *entry) bool {
	return e.op != opRead && m.starts[e.side.other()].excludes(e.position)
}

func (m *matcher) add(ctx context.Context, e *entry) error {
	if e.empty {
		m.emptyTransactions.put(e.transaction, struct{}{})
	}
	if m.skips(e) {
		m.tally.skipped++
		return nil
	}
	if m.outside(e) {
		count, _ := m.excluded[e.side].get(e.content)
		m.excluded[e.side].put(e.content, count+1)
		m.tally.outside++
		return nil
	}

	if earlier, ok := m.seen[e.side].get(e.id); ok {
		e.duplicateOf = &earlier
	} else {
		m.seen[e.side].put(e.id, e.address())
	}
	if w := m.backlog.find(e.side.other(), e.id); w != nil {
		pair := pairOf(e, m.backlog.remove(w))
		if err := m.compare(ctx, pair); err != nil {
			return err
		}
		return m.checkOrder(ctx, pair)
	}
	for m.backlog.push(e); m.backlog.bytes > m.cfg.backlogBytes && m.backlog.all.Len() > 1; {
		missing := m.tally.kinds[oneSided]
		if err := m.judgeOldest(ctx); err != nil {
			return err
		}
		if m.tally.kinds[oneSided] > missing {
			m.report.note("Too many records of %s waited for a counterpart, so some that count as one-sided may have one further on.", m.pair.name)
		}
	}
	return nil
}

// judgeOldest accounts for the oldest entry in the backlog, which has found no counterpart with the same id.
func (m *matcher) judgeOldest(ctx context.Context) error {
	e := m.backlog.remove(m.backlog.oldest())
	other := e.side.other()
	if _, empty := m.emptyTransactions.get(e.transaction); empty && e.op == opBegin {
		m.tally.skipped++
		return nil
	}
	if count, _ := m.excluded[other].get(e.content); count > 0 && !e.repeats() {
		m.excluded[other].put(e.content, count-1)
		m.tally.outside++
		return nil
	}
	for _, name := range e.fallbackIDs {
		if w := m.backlog.find(other, name); w != nil && !e.repeats() && !w.repeats() && (!e.late || !w.late) {
			return m.compare(ctx, pairOf(e, m.backlog.remove(w)))
		}
	}
	switch {
	case e.late:
		m.tally.late++
	case e.op != opRead && m.pair.expired(e):
		m.tally.outside++
	case len(m.pair.partitions[other]) == 0:
		m.orphans++
		if e.op == opRead {
			m.orphanRows++
		}
	default:
		return m.reportUnpaired(ctx, e)
	}
	return nil
}

func (e *entry) repeats() bool { return e.unique && e.duplicateOf != nil }

func (m *matcher) reportUnpaired(ctx context.Context, e *entry) error {
	c, err := m.decode(ctx, e)
	if err != nil {
		return err
	}
	prefix := m.cfg.Prefixes[e.side]
	d := difference{kind: oneSided, what: "only " + prefix + " has this record", key: c.key.body, snapshot: e.op == opRead}
	switch {
	case e.repeats():
		d.kind, d.what = repeat, fmt.Sprintf("%s repeats its record at %s, as at-least-once delivery allows", prefix, e.duplicateOf)
	case e.duplicateOf != nil:
		d.what += fmt.Sprintf(", which may be a repeat of the one at %s", e.duplicateOf)
	}
	d.where[e.side], d.values[e.side] = e.where(), c.value.body.String()
	if e.Value == nil {
		d.values[e.side] = "a tombstone"
	}
	m.report.add(m.tally, d)
	return nil
}

// decode decodes and masks an entry that is involved in a difference.
func (m *matcher) decode(ctx context.Context, e *entry) (*content, error) {
	c, err := m.decoders[e.side].content(ctx, e.Record)
	if err != nil {
		return nil, err
	}
	if err := c.undecoded(); err != nil {
		return nil, fmt.Errorf("%s: %w", e.where(), err)
	}
	c.mask(m.cfg.Prefixes[e.side])
	return c, nil
}

// finish judges the entries that still wait, and then the topics as a whole.
func (m *matcher) finish(ctx context.Context) error {
	for m.backlog.oldest() != nil {
		if err := m.judgeOldest(ctx); err != nil {
			return err
		}
	}
	d := difference{kind: partitionCount, what: "the numbers of partitions differ"}
	for s, partitions := range m.pair.partitions {
		d.where[s], d.values[s] = m.cfg.Prefixes[s]+"."+m.pair.name, humanize.Counted(len(partitions), "partition")
	}
	a, b, t := len(m.pair.partitions[0]), len(m.pair.partitions[1]), m.tally
	switch {
	case a == b:
	case a > 0 && b > 0:
		if t.skipped == 0 || t.paired > 0 || t.differences() > 0 {
			m.report.add(t, d)
		}
	case m.orphans > 0 || t.skipped+t.outside+t.late == 0 && !m.pair.fresh:
		has := side(min(b, 1))
		d.kind, d.what, d.snapshot = missingTopic, "only "+m.cfg.Prefixes[has]+" has this topic", m.orphans > 0 && m.orphanRows == m.orphans
		d.values[has], d.values[has.other()] = humanize.Counted(m.orphans, "record"), "(absent)"
		m.report.add(t, d)
	}
	return nil
}
