package diff

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A recordPair is the two records of one change, by side.
type recordPair [2]*entry

func pairOf(e, counterpart *entry) (p recordPair) {
	p[e.side], p[counterpart.side] = e, counterpart
	return p
}

func (p recordPair) difference(kind kind, what string, key *node) difference {
	return difference{kind: kind, what: what, key: key, snapshot: p[0].op == opRead, where: [2]string{p[0].where(), p[1].where()}}
}

// compare reports how two records differ in their partitions and their content.
func (m *matcher) compare(ctx context.Context, p recordPair) error {
	m.tally.paired++
	if p[0].version != p[1].version {
		m.report.note("source.version is ignored: %s has %s, and %s has %s.",
			m.cfg.Prefixes[0], shorten(p[0].version, 0), m.cfg.Prefixes[1], shorten(p[1].version, 0))
	}
	misplaced := m.misplaced(p)
	if !misplaced && p[0].content == p[1].content {
		return nil
	}
	a, err := m.decode(ctx, p[0])
	if err != nil {
		return err
	}
	b, err := m.decode(ctx, p[1])
	if err != nil {
		return err
	}
	if misplaced {
		m.report.add(m.tally, p.difference(otherPartition, "the partition differs", a.key.body))
	}
	for _, found := range contrast(a, b) {
		d := p.difference(otherContent, found.what, a.key.body)
		d.values = found.values
		m.report.add(m.tally, d)
	}
	return nil
}

// misplaced reports whether two keyed records are in different partitions without a reason. A key whose bytes contain
// the prefix or a schema ID hashes differently on each side, and only has to be in the partition that its own hash
// selects.
func (m *matcher) misplaced(p recordPair) bool {
	count := len(m.pair.partitions[0])
	if p[0].Partition == p[1].Partition || p[0].Key == nil || p[1].Key == nil || count != len(m.pair.partitions[1]) {
		return false
	}
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	hashed := func(e *entry) bool { return java.Partition(e.Record, count) == int(e.Partition) }
	return bytes.Equal(p[0].Key, p[1].Key) || !hashed(p[0]) || !hashed(p[1])
}

type lastPair struct {
	offsets  [2]int64
	snapshot bool
}

// checkOrder compares a pair's offsets with those of the last pair in the same two partitions. One of the two records
// has just been read, so if the orders agree, this pair comes after the last pair on both sides.
func (m *matcher) checkOrder(ctx context.Context, p recordPair) error {
	scattered := p[0].Key == nil && len(m.pair.partitions[0])+len(m.pair.partitions[1]) > 2
	if scattered || p[0].repeats() || p[1].repeats() {
		return nil
	}
	partitions, now := [2]int32{p[0].Partition, p[1].Partition}, lastPair{[2]int64{p[0].Offset, p[1].Offset}, p[0].op == opRead}
	last, ok := m.lastPairs[partitions]
	m.lastPairs[partitions] = now
	if !ok || now.offsets[0] > last.offsets[0] && now.offsets[1] > last.offsets[1] {
		return nil
	}
	c, err := m.decode(ctx, p[0])
	if err != nil {
		return err
	}
	d := p.difference(otherOrder, "the order differs", c.key.body)
	d.snapshot = now.snapshot || last.snapshot
	for s, offset := range last.offsets {
		relation := "after"
		if now.offsets[s] < offset {
			relation = "before"
		}
		d.values[s] = fmt.Sprintf("%s the change at offset %d", relation, offset)
	}
	m.report.add(m.tally, d)
	return nil
}
