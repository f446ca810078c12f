package diff

import (
	"context"
	"slices"
)

// A cursor holds the next entry of a partition.
type cursor struct {
	reader
	decoder *decoder
	head    *entry // nil at the end
}

func (c *comparison) newCursor(p *partition, d *decoder, fetchBytes int) *cursor {
	return &cursor{reader: reader{partition: p, client: c.client, fetchBytes: int32(fetchBytes), offset: p.start}, decoder: d}
}

func (c *cursor) advance(ctx context.Context) error {
	record, err := c.next(ctx)
	if record == nil {
		c.head = nil
		return err
	}
	if c.head, err = c.decoder.entry(ctx, record, c.head); err != nil {
		return err
	}
	c.head.late = record.Offset >= c.due
	return nil
}

// merge feeds a matcher all partitions of two topics, in the order that keeps
// its backlog shortest.
func (c *comparison) merge(ctx context.Context, pair *topicPair, m *matcher) error {
	var cursors []*cursor
	for _, s := range sides {
		m.decoders[s] = c.newDecoder(s)
		for _, p := range pair.partitions[s] {
			cursor := c.newCursor(p, m.decoders[s], max(minFetchBytes, topicFetchBytes/len(pair.partitions[s])))
			if err := cursor.advance(ctx); err != nil {
				return err
			}
			cursors = append(cursors, cursor)
		}
	}
	for turn := side(0); ; {
		next := slices.IndexFunc(cursors, func(c *cursor) bool { return c.head != nil && m.settles(c.head) })
		if next < 0 {
			next, turn = earliest(cursors, turn), turn.other()
		}
		if next < 0 {
			break
		}
		if err := m.add(ctx, cursors[next].head); err != nil {
			return err
		}
		if err := cursors[next].advance(ctx); err != nil {
			return err
		}
	}
	for _, cursor := range cursors {
		if cursor.lostRecords {
			c.report.note("Records of %s expired while it was read, so their counterparts count as differences.", cursor.topic)
		}
	}
	return m.finish(ctx)
}

// earliest returns the index of the cursor that lags, or -1 if all have ended.
// Where the records do not tell which side that is, the sides take turns.
func earliest(cursors []*cursor, turn side) int {
	oldest := [2]int{-1, -1}
	for i, c := range cursors {
		if c.head == nil {
			continue
		}
		if best := &oldest[c.head.side]; *best < 0 || c.head.Timestamp.Before(cursors[*best].head.Timestamp) {
			*best = i
		}
	}
	mine, theirs := oldest[turn], oldest[turn.other()]
	if mine < 0 || theirs >= 0 && precedes(cursors[theirs].head, cursors[mine].head) {
		return theirs
	}
	return mine
}

func precedes(a, b *entry) bool {
	return b.committed && (a.op == opRead || a.committed && a.millis < b.millis)
}
