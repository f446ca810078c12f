package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// The replication stream is read ahead by at most so many messages and bytes, and for about so long.
const (
	lookaheadMessages = 4096
	lookaheadBytes    = 4 << 20
	lookaheadTime     = 100 * time.Millisecond
)

// A lookahead holds messages that have been read ahead, so that one query can complete many changes. The messages are
// still handled one at a time, in their order. Only the last one can be a Relation, so all the changes to a table
// have the same columns.
type lookahead struct {
	// current is the message that is being handled, or nil if that was not read ahead.
	current *queuedMessage
	queue   []*queuedMessage
}

// A queuedMessage is a message that owns its memory.
type queuedMessage struct {
	pg.Message
	origin envelope.Origin
	// result is what completedBy has made of the change.
	result      completedChange
	completedBy *completion
}

// next returns the next message of the replication stream, which is valid until the next call.
func (st *streamer) next(ctx context.Context) (*pg.Message, *envelope.Origin, error) {
	stream, ahead := st.source.replStream, &st.source.ahead
	if len(ahead.queue) == 0 {
		ahead.current = nil
		m, err := stream.Next(ctx)
		if err != nil || !st.isIncomplete(m) {
			return m, &stream.Origin, err
		}
		if err := ahead.fill(ctx, stream, m); err != nil {
			return nil, nil, err
		}
	}
	ahead.current, ahead.queue[0] = ahead.queue[0], nil
	ahead.queue = ahead.queue[1:]
	return &ahead.current.Message, &ahead.current.origin, nil
}

// isIncomplete reports whether a message is likely to need a query.
func (st *streamer) isIncomplete(m *pg.Message) bool {
	if m.Kind != pg.Changed {
		return false
	}
	t := st.ByKey[m.OIDs[0]]
	if t == nil {
		return false
	}
	return slices.ContainsFunc([]*lineage{t.Current, t.Next}, func(l *lineage) bool {
		return l.live() && l.mapper != nil && l.mapper.completion.isNeededBy(m)
	})
}

// fill queues a message and those that follow it. It stops as soon as the server has no more to send.
func (a *lookahead) fill(ctx context.Context, stream *pg.Stream, m *pg.Message) (err error) {
	for size, began := 0, time.Now(); ; {
		kept := &queuedMessage{Message: *m, origin: stream.Origin}
		kept.OIDs, kept.Before, kept.After, kept.Prefix, kept.Content = slices.Clone(m.OIDs), cloneRow(m.Before), cloneRow(m.After), nil, nil
		a.queue, size = append(a.queue, kept), size+rowBytes(m.Before)+rowBytes(m.After)
		full := len(a.queue) >= lookaheadMessages || size >= lookaheadBytes || time.Since(began) >= lookaheadTime
		if full || m.Kind == pg.Idle || m.Kind == pg.Described {
			return nil
		}
		if m, err = stream.Next(ctx); err != nil {
			return err
		}
	}
}

// batch returns a change, followed by the queued changes to its table that a completion has work for. held is the size
// of the values that the queue has been given for other changes.
func (a *lookahead) batch(first *queuedMessage, c *completion) (batch []*queuedMessage, held int) {
	batch = append(batch, first)
	for _, m := range a.queue {
		if len(batch) < c.batchSize && m.Kind == pg.Changed && m.OIDs[0] == first.OIDs[0] && c.isNeededBy(&m.Message) {
			batch = append(batch, m)
		} else {
			held += m.result.addedBytes
		}
	}
	return batch, held
}

// valueOverhead is about what a Value takes apart from its text.
const valueOverhead = 32

func rowBytes(row envelope.Row) (size int) {
	for _, v := range row {
		size += valueOverhead + len(v.Text)
	}
	return size
}

// cloneRow copies a row together with its text.
func cloneRow(row envelope.Row) envelope.Row {
	row = slices.Clone(row)
	text := make([]byte, 0, rowBytes(row)-valueOverhead*len(row))
	for i, v := range row {
		text = append(text, v.Text...)
		row[i].Text = slices.Clip(text[len(text)-len(v.Text):])
	}
	return row
}
