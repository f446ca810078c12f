package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// firstBatchSize is small, since nothing is known yet of the size of a table's values. completedBytes bounds the
	// values that wait for their changes to be handled.
	firstBatchSize = 16
	completedBytes = 16 << 20
	// longestHold is how long a checkpoint waits for the replication stream to pass a value that was read too late.
	// Without a limit, one busy row could put off every checkpoint.
	longestHold = 5 * time.Second
)

// A completion gives the changes of one Relation message the values that the log lacks, by asking the source:
//
//   - A generated column is computed from the change's own values, and appended to its rows.
//   - An Absent value is read by the row's key, if a generated column or a row filter needs it.
//
// What is read may be newer than the change. Then a later change of the row is in the log, and is completed in its
// turn. The last change of a row is thus always exact.
type completion struct {
	// table is nil if the catalog no longer describes the rows in the log.
	table *table
	// attnums are those of the log's columns. The other lists have places among these.
	attnums []int16
	// whole has the columns that no new row may lack, and tested has those that the row filter tests.
	whole, tested []int
	generated     []generatedColumn
	// wholeOldRows is set if generated columns are computed for old rows too.
	wholeOldRows bool

	batchSize int
}

// A completedChange is a change whose rows have a place for each generated column.
type completedChange struct {
	pg.Message
	// inputs is the new row with the values that were read for it. It is nil if the row is gone.
	inputs     envelope.Row
	addedBytes int
}

var (
	// errRowGone marks a change that is not delivered, because a later change of its row makes up for it.
	errRowGone = errors.New("the row has since been deleted or moved")
	// errCatalogRead means that the table has been altered, and that the change has to be routed again.
	errCatalogRead = errors.New("a new catalog snapshot was taken")
)

// A streamError ends the replication stream, whereas the other errors of a change concern only its table.
type streamError struct{ error }

func (e streamError) Unwrap() error { return e.error }

// isNeededBy reports whether a change lacks anything. c may be nil.
func (c *completion) isNeededBy(m *pg.Message) bool {
	return c != nil && (len(c.generated) > 0 || (m.Op == envelope.Update && lacksAny(m.After, c.whole)))
}

func lacksAny(row envelope.Row, places []int) bool {
	return slices.ContainsFunc(places, func(place int) bool { return place >= len(row) || row[place].State == envelope.Absent })
}

// complete returns the change that is being handled, with all its values.
func (st *streamer) complete(ctx context.Context, c *completion, m *pg.Message, origin *envelope.Origin) (*pg.Message, error) {
	if c.table == nil {
		return nil, fmt.Errorf("%w: it lacks a value that the altered table can no longer give", errUnfollowable)
	}
	first := st.source.ahead.current
	if first == nil {
		first = &queuedMessage{Message: *m, origin: *origin}
	}
	if first.completedBy != c {
		if err := st.completeBatch(ctx, c, first); err != nil {
			return nil, st.explainIncomplete(ctx, c.table, err)
		}
	}
	if result := &first.result; result.inputs == nil && lacksAny(m.After, c.whole) && m.Op == envelope.Update {
		return c.withoutNewRow(result)
	}
	return &first.result.Message, nil
}

// completeBatch completes a change, and as many of the following ones as is worthwhile.
func (st *streamer) completeBatch(ctx context.Context, c *completion, first *queuedMessage) error {
	batch, held := st.source.ahead.batch(first, c)
	unknown := slices.Repeat(envelope.Row{{State: envelope.Absent}}, len(c.generated))
	for _, m := range batch {
		if max(len(m.Before), len(m.After)) != len(c.attnums) {
			return pg.ErrMalformed
		}
		m.result, m.completedBy = completedChange{Message: m.Message, inputs: m.After}, nil
		if m.Before != nil {
			m.result.Before = slices.Concat(m.Before, unknown)
		}
		if m.After != nil { // A value stays NULL only if its input is gone with the row.
			m.result.After = slices.Concat(m.After, make(envelope.Row, len(c.generated)))
		}
	}
	budget := completedBytes - held
	done, err := st.readAbsent(ctx, c, batch, budget/2)
	if err == nil {
		done, err = st.source.computeGenerated(ctx, c, done, budget/2)
	}
	if err != nil {
		return err
	}
	for _, m := range done {
		m.completedBy = c
	}
	for _, m := range batch[len(done):] {
		m.result = completedChange{}
	}
	if len(done) < len(batch) {
		c.batchSize = max(len(done), 1)
	} else if len(batch) == c.batchSize {
		c.batchSize = min(2*c.batchSize, lookaheadMessages)
	}
	return nil
}

// withoutNewRow returns what is left of an update whose new row cannot be made whole: the end of its old key.
func (c *completion) withoutNewRow(change *completedChange) (*pg.Message, error) {
	if change.Before == nil || !differs(change.Before, change.After, c.places(c.table.KeyAttnums)) {
		return nil, errRowGone
	}
	return &pg.Message{Kind: pg.Changed, OIDs: change.OIDs, Op: envelope.Delete, Before: change.Before}, nil
}

// places returns the place of each column among the log's, or -1.
func (c *completion) places(attnums []int16) []int {
	places := make([]int, len(attnums))
	for i, num := range attnums {
		places[i] = slices.Index(c.attnums, num)
	}
	return places
}

// explainIncomplete decides what the failure of a completion's query leads to.
func (st *streamer) explainIncomplete(ctx context.Context, t *table, err error) error {
	_, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(err, errUnfollowable):
		return err
	case errors.Is(err, errAltered):
		if err := st.refreshCatalog(ctx); err != nil {
			return streamError{err}
		}
		if st.latest.tables[t.OID] != t {
			return errCatalogRead
		}
		return fmt.Errorf("%w: it lacks a value, and the table is being altered", errUnfollowable)
	case isBusy(err):
		return fmt.Errorf("%w: it lacks a value, and the table is locked or too slow to give it", errUnfollowable)
	// A label may have been renamed since the change.
	case pg.HasCode(err, pgerrcode.InvalidTextRepresentation) && len(t.UserTypes) > 0:
		return errUnknownLabel
	case isTransient(pg.Classify(err)) || (!refused && !errors.Is(err, errExpressionsDiffer)):
		return streamError{pg.Classify(err)}
	}
	t.queries.failure = t.explainRefusal(err, len(t.hashed)+len(t.excluded) > 0)
	return t.queries.failure
}

// A hold keeps checkpoints back while the mirror has a value that is newer than its position.
type hold struct {
	until pglogrepl.LSN
	// since is when a checkpoint was first kept back, or zero.
	since time.Time
}

// holdCheckpoints keeps checkpoints back until the replication stream has passed all that has been committed.
func (s *Source) holdCheckpoints(ctx context.Context) error {
	seen, err := pg.BeginSnapshot(ctx, s.conn, s.server)
	if _, endErr := s.conn.Exec(ctx, "ROLLBACK"); err == nil {
		err = endErr
	}
	if err == nil {
		s.hold.until, err = s.highWatermark(ctx, seen)
	}
	return err
}

// holdsCheckpoint reports whether a checkpoint that is due has to wait.
func (st *streamer) holdsCheckpoint() bool {
	h := &st.source.hold
	if h.since.IsZero() {
		h.since = time.Now()
	}
	if st.token.reached < h.until && time.Since(h.since) < longestHold {
		return true
	}
	*h = hold{}
	return false
}
