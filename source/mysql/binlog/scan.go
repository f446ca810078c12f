package binlog

import (
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// errAwaited ends a fetch that another session is waiting for.
var errAwaited = errors.New("another session waits for the table")

// ErrYielded is the ErrAltered of a table that a snapshot can no longer read, since the snapshot has yielded to DDL.
var ErrYielded error = yieldedError{}

type yieldedError struct{}

func (yieldedError) Error() string { return "the snapshot yielded to DDL" }
func (yieldedError) Unwrap() error { return ErrAltered }

// A Scan reads one table of a snapshot, in the order of the clustered index. It is not safe for concurrent use.
//
// Its rows come from a fetch, which ends as soon as another session waits for the table. The snapshot's transactions
// live on, so the next fetch sees the same rows in the same order. It goes on after the last row's key, or without a
// usable key skips the rows that were read. On MariaDB, see retainedLocks.
type Scan struct {
	snap   *Snapshot
	name   ddl.Name
	reader *value.Reader
	// query is the user's own, or empty.
	query string
	// key is nil if the table cannot be read in ranges.
	key *scanKey

	// row is the latest row, while its batch is being delivered. The fields after it count whole batches.
	row []mysql.FieldValue
	// rows counts the delivered rows. The last of them is at cursor, and has the hash lastRow.
	rows    uint64
	cursor  Cursor
	lastRow uint64
	// begun is set once a fetch has had a batch.
	begun bool
}

// NewScan prepares to read the rows of a table, or those of query if that is not empty. After an error for which
// IsTableError is true, here or in Read, another table may be read.
func (s *Snapshot) NewScan(ctx context.Context, name ddl.Name, query string, r *value.Reader) (_ *Scan, err error) {
	sc := &Scan{snap: s, name: name, reader: r, query: query}
	if query == "" {
		sc.key, err = s.server.readKey(ctx, name, r)
	}
	if sc.key != nil && sc.key.partitioned && s.ByPartition {
		sc.key = nil
	}
	return sc, err
}

// Read reads a table whole, as NewScan and Scan.Read do.
func (s *Snapshot) Read(ctx context.Context, name ddl.Name, query string, r *value.Reader, each func(envelope.Row, error) error) error {
	sc, err := s.NewScan(ctx, name, query, r)
	if err != nil {
		return err
	}
	return sc.Read(ctx, each)
}

// Resume makes the scan begin after a cursor, which may be from an earlier snapshot. It reports false if the table's
// rows no longer have the cursor's order.
func (sc *Scan) Resume(after *Cursor) bool {
	if after.IsZero() {
		return true
	}
	if sc.key == nil || !sc.key.fits(after) {
		return false
	}
	sc.cursor = after.Clone()
	return true
}

// Mark sets a cursor to the latest row that Read has passed on, or is passing on. It leaves the cursor as it is if there
// is no such row, or if the table has no usable key.
func (sc *Scan) Mark(c *Cursor) {
	switch {
	case sc.key == nil:
	case sc.row != nil:
		sc.key.mark(c, sc.row)
	case sc.rows > 0:
		*c = sc.cursor.Clone()
	}
}

// Read calls each with the rows. A row stays valid while the next is handled, and may come with a
// *value.UnrepresentableError. DDL waits for about a second at most, however slow each is.
func (sc *Scan) Read(ctx context.Context, each func(envelope.Row, error) error) error {
	throttle := snapshot.NewThrottle(sc.snap.RowsPerSecond)
	deliver := func(values []mysql.FieldValue) error {
		if err := throttle.Wait(ctx); err != nil {
			return err
		}
		sc.row = values
		return each(sc.reader.DecodeQueryRow(values))
	}
	for {
		if err := sc.readFetch(ctx, deliver); !errors.Is(err, errAwaited) {
			return err
		} else if sc.query != "" && sc.rows > 0 { // A user's query may give its rows in another order the next time.
			return ErrYielded
		}
	}
}

// readFetch delivers the rows of one fetch, up to the first one that is missing.
func (sc *Scan) readFetch(ctx context.Context, deliver func([]mysql.FieldValue) error) (err error) {
	f, checked := sc.startFetch(ctx), false
	for batch := range f.batches {
		if !checked { // By now the binlog has all DDL that came before the fetch.
			err = sc.checkUnaltered(ctx)
			checked, sc.begun = true, true
		}
		if err == nil {
			err = sc.deliverBatch(batch, deliver)
		}
		if err != nil {
			f.release(err)
			break
		}
	}
	fetchErr := sc.snap.retained.explain(f.wait())
	if !checked {
		err = sc.checkUnaltered(ctx)
	}
	if err != nil {
		return err
	}
	return fetchErr
}

func (sc *Scan) deliverBatch(batch *rowBatch, deliver func([]mysql.FieldValue) error) error {
	err := batch.each(deliver)
	if sc.row != nil {
		sc.Mark(&sc.cursor)
		sc.rows, sc.lastRow, sc.row = sc.rows+uint64(batch.rows), hashRow(sc.row), nil
	}
	return err
}

// checkUnaltered returns ErrAltered if DDL has touched the table. A scan that has begun may go on after DDL that has
// left its columns as they were. If that DDL has rebuilt the table, the server rejects the query.
func (sc *Scan) checkUnaltered(ctx context.Context) error {
	if err := sc.snap.Advance(ctx); err != nil {
		return err
	}
	if sc.snap.Saw(sc.name) && (!sc.begun || sc.snap.sawRewrite(sc.name)) {
		return ErrAltered
	}
	return nil
}
