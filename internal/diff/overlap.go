package diff

import (
	"context"
	"time"
)

// sameStartWindow is how close two starts must be to count as one. Unless a side has a snapshot, a late start looks
// exactly like the loss of that side's first changes.
const sameStartWindow = time.Minute

// A start is the point from which a side must have every change. The zero
// start lies before all of them.
type start struct {
	// millis is the earliest time among the side's first records.
	millis int64
	// lsn is the position of the side's snapshot, or 0.
	lsn int64
}

// excludes reports whether a change was committed before the start. Both the LSN and the time have to agree, because a
// change's own LSN may be before a snapshot that its commit follows, and a snapshot's time is after its position.
func (s start) excludes(p position) bool {
	return p.millis < s.millis && (s.lsn == 0 || p.lsn < s.lsn)
}

func (s *start) lower(e *entry) {
	if s.millis == 0 || e.millis < s.millis {
		s.millis = e.millis
	}
	if e.op == opRead && e.lsn != 0 && (s.lsn == 0 || e.lsn < s.lsn) {
		s.lsn = e.lsn
	}
}

// findStarts reads the first record of every partition, and returns the start of each side. A start applies to a whole
// side and not to one topic, since a topic's first change may be exactly what was lost.
func (c *comparison) findStarts(ctx context.Context, pairs []*topicPair) (starts [2]start, err error) {
	for _, pair := range pairs {
		for _, s := range sides {
			decoder := c.newDecoder(s)
			for _, p := range pair.partitions[s] {
				cursor := c.newCursor(p, decoder, minFetchBytes)
				switch err := cursor.advance(ctx); {
				case err != nil:
					return starts, err
				case cursor.head == nil && p.start > 0:
					c.report.note("All records of %s partition %d have expired, so their counterparts count as differences.", p.topic, p.number)
				case cursor.head != nil && !cursor.head.metadataEvent:
					starts[s].lower(cursor.head)
					if p.start > 0 {
						p.expiredUntil = cursor.head.millis
					}
				}
			}
		}
	}
	return c.chooseStarts(starts), nil
}

// chooseStarts returns the starts that the comparison uses, and explains them in the report.
func (c *comparison) chooseStarts(found [2]start) (starts [2]start) {
	if !c.Since.IsZero() {
		since := start{millis: c.Since.UnixMilli()}
		return [2]start{since, since}
	}
	later := side(0)
	if found[1].millis > found[0].millis {
		later = 1
	}
	prefix, at := c.Prefixes[later], time.UnixMilli(found[later].millis).UTC().Format(time.RFC3339Nano)
	switch lead := time.Duration(found[later].millis-found[later.other()].millis) * time.Millisecond; {
	case found[later.other()].millis == 0:
	case found[later].lsn != 0:
		starts[later] = found[later]
		c.report.overlap = "The overlap starts with the snapshot of " + prefix + ", at " + at + "."
	case lead >= sameStartWindow:
		starts[later] = found[later]
		c.report.overlap = "The overlap starts with the first record of " + prefix + ", at " + at + ". If it should have earlier ones, give --since."
	case lead > 0:
		c.report.hint = "The sides start within a minute of each other, and are compared from the beginning. " +
			"If " + prefix + " did start later, give --since " + at + "."
	}
	return starts
}

// expired reports whether the counterpart of an entry may have been among the
// records that the other side no longer holds.
func (pair *topicPair) expired(e *entry) bool {
	others := pair.partitions[e.side.other()]
	if e.Key != nil && !e.keyHasSchema && len(others) == len(pair.partitions[e.side]) {
		others = others[e.Partition:][:1]
	}
	for _, p := range others {
		if e.millis <= p.expiredUntil {
			return true
		}
	}
	return false
}
