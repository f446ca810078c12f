package pg

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
)

// chunkPages is 2 MB with Postgres's usual page, so that a reader's buffers hold most chunks whole.
const chunkPages = 256

// Scanner reads tables as one transaction snapshot sees them. Its connections share out a table's pages in chunks, and
// the rows still come one at a time, in the table's order.
//
// It locks a table only while it reads it, and yields to DDL even then. The transaction snapshot outlives the lock, so
// reading goes on where it stopped, unless the DDL has caused an ErrAltered.
type Scanner struct {
	// Conn is in the snapshot's transaction.
	Conn *pgx.Conn
	// RowsPerSecond is 0 for no limit.
	RowsPerSecond int
	// Connections is the most that Read uses, with Conn. It opens them once a table has chunks for them. A caller that has
	// no use for that leaves it at 0.
	Connections int
	Logger      *slog.Logger

	copier  Copier
	watcher LockWatcher
	readers []*chunkReader

	// mu guards workers against YieldSnapshot's goroutine.
	mu      sync.Mutex
	workers []*pgx.Conn
}

// Scan is the reading of one table.
type Scan struct {
	OID   uint32
	Table *envelope.Table
	// Query selects the Table's columns. Unless Whole is set, it ends in a condition, to which ranges of pages are
	// added. With Whole, it is run as it is, in one statement.
	Query string
	Whole bool
	// From is the page to start at.
	From int64

	// Row is called with each row. A row stays valid while the next is handled, even if the next belongs to another
	// scan.
	Row func(envelope.Row) error
	// Progress, which may be nil, is called once Row has had every row before a page.
	Progress func(page int64)

	extent *Extent // nil until Measure has run
}

// OpenWorkers opens more connections that adopt an exported snapshot, until the Scanner has the given number with Conn,
// or the server has no room for another.
func (s *Scanner) OpenWorkers(ctx context.Context, connections int, exported string, connect func(context.Context) (*pgx.Conn, error)) {
	_ = s.watcher.connect(ctx, s.Conn) // The workers must not take the last free connection.
	for len(s.workers)+1 < connections {
		conn, err := connect(ctx)
		if err == nil {
			if _, _, err = AdoptSnapshot(ctx, conn, exported); err != nil {
				_ = conn.Close(ctx)
			}
		}
		if err != nil {
			s.Logger.WarnContext(ctx, "the snapshot has fewer connections than it could use", "connections", len(s.workers)+1, "error", err)
			return
		}
		s.mu.Lock()
		s.workers = append(s.workers, conn)
		s.mu.Unlock()
	}
}

// openWorkersFor opens as many of the Connections as have a chunk to read. It tries no further once one has failed.
func (s *Scanner) openWorkersFor(ctx context.Context, chunks int) error {
	wanted := min(s.Connections, chunks)
	if wanted <= len(s.workers)+1 {
		return nil
	}
	var exported string
	if err := s.Conn.QueryRow(ctx, "SELECT pg_export_snapshot()").Scan(&exported); err != nil {
		return Classify(fmt.Errorf("export the transaction snapshot: %w", err))
	}
	s.OpenWorkers(ctx, wanted, exported, func(ctx context.Context) (*pgx.Conn, error) { return ConnectBeside(ctx, s.Conn) })
	if len(s.workers)+1 < wanted {
		s.Connections = 0
	}
	return nil
}

// connections returns Conn and the workers.
func (s *Scanner) connections() []*pgx.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]*pgx.Conn{s.Conn}, s.workers...)
}

// CloseWorkers closes every connection but Conn.
func (s *Scanner) CloseWorkers(ctx context.Context) {
	s.watcher.Close(ctx)
	for _, worker := range s.workers {
		_ = worker.Close(ctx)
	}
	s.workers = nil
}

// Extent is where a table's rows are stored, with those of its partitions and children.
type Extent struct {
	// Pages is the size of the largest of these tables, since a range of pages applies to each.
	Pages int64
	// Rows is the planner's estimate, or 0.
	Rows float64
	// Files changes whenever rows may have moved to other pages without being written to.
	Files string
	// SystemColumns reports whether the role may read ctid and xmin, which a grant on some columns does not cover.
	// Without them the table cannot be read in ranges of pages.
	SystemColumns bool
}

// Measure returns the Extent of a scan's table. It asks once for each scan. If the rows move afterwards, Read returns an ErrAltered.
func (s *Scanner) Measure(ctx context.Context, scan *Scan) (e Extent, err error) {
	if scan.extent != nil {
		return *scan.extent, nil
	}
	const query = `
		WITH RECURSIVE family (oid) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
		SELECT coalesce(max(pg_relation_size(oid)) / current_setting('block_size')::int, 0), coalesce(sum(greatest(reltuples, 0)) FILTER (WHERE relkind = 'r'), 0),
		       coalesce(md5(string_agg(pg_relation_filenode(oid)::text, ' ' ORDER BY oid)), ''),
		       coalesce(has_column_privilege($1::oid, 'ctid', 'SELECT') AND has_column_privilege($1::oid, 'xmin', 'SELECT'), false)
		FROM family JOIN pg_class USING (oid)`
	err = ReleasingLocks(ctx, s.Conn, func() error {
		return s.Conn.QueryRow(ctx, query, scan.OID).Scan(&e.Pages, &e.Rows, &e.Files, &e.SystemColumns)
	})
	if err == nil {
		scan.extent = &e
	}
	return e, Classify(err)
}

// Estimate returns about how many rows each table has, by its name. It locks none, and goes by the statistics.
func (s *Scanner) Estimate(ctx context.Context, names map[uint32]string) (map[string]uint64, error) {
	const query = `
		WITH RECURSIVE family (root, oid) AS (
			SELECT root, root FROM unnest($1::oid[]) AS root
			UNION SELECT root, inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid JOIN pg_class c ON c.oid = inhrelid AND c.relispartition)
		SELECT root, coalesce(sum(CASE WHEN reltuples > 0 THEN reltuples ELSE pg_stat_get_live_tuples(oid) END) FILTER (WHERE relkind = 'r'), 0)::bigint
		FROM family JOIN pg_class USING (oid) GROUP BY root`
	estimates := map[string]uint64{}
	err := ReleasingLocks(ctx, s.Conn, func() error {
		var oid uint32
		var count uint64
		rows, _ := s.Conn.Query(ctx, query, slices.Collect(maps.Keys(names))) // ForEachRow returns the error.
		_, err := pgx.ForEachRow(rows, []any{&oid, &count}, func() error {
			estimates[names[oid]] = count
			return nil
		})
		return err
	})
	return estimates, Classify(err)
}

// Read calls scan.Row with each row of a table. It returns the errors of Row unchanged, and after such an error the
// Scanner is of no further use.
func (s *Scanner) Read(ctx context.Context, scan Scan) error {
	extent, err := s.Measure(ctx, &scan)
	if err != nil {
		return err
	}
	chunks := int((max(extent.Pages-scan.From, 1) + chunkPages - 1) / chunkPages)
	start := func(chunk int) int64 { return scan.From + int64(chunk)*chunkPages }
	query := func(chunk int) string { return scan.Query + pageRange(start(chunk), start(chunk+1), extent.Pages) }
	if scan.Whole || !extent.SystemColumns {
		// A reader without a watcher keeps yielding, and a single statement might then never finish.
		if err := s.watcher.connect(ctx, s.Conn); err != nil {
			return err
		}
		chunks, query = 1, func(int) string { return scan.Query + pageRange(scan.From, extent.Pages, extent.Pages) }
	}

	if err := s.openWorkersFor(ctx, chunks); err != nil {
		return err
	}

	reading, abort := context.WithCancel(ctx)
	defer abort()
	readers, stop := s.startReaders(reading, &scan, chunks, query)
	defer stop()
	progress, throttle := newProgressLogger(s, scan, extent), snapshot.NewThrottle(s.RowsPerSecond)
	each := func(row envelope.Row) error {
		if err := scan.Row(row); err != nil {
			abort()
			return err
		}
		progress.count(ctx)
		return throttle.Wait(ctx)
	}
	for chunk := range chunks {
		if err := readers[chunk%len(readers)].next(func(line []byte) error { return s.copier.handleLine(line, len(scan.Table.Columns), each) }); err != nil {
			return err
		}
		progress.pages, progress.rowsInPages = start(chunk+1)-scan.From, progress.rows
		if scan.Progress != nil && chunk < chunks-1 {
			scan.Progress(start(chunk + 1))
		}
	}
	return nil
}

// pageRange returns the conditions for the rows from one page up to another, in a table of so many pages.
func pageRange(from, to, pages int64) (conditions string) {
	if from > 0 {
		conditions = fmt.Sprintf(" AND ctid >= '(%d,0)'", from)
	}
	if to < pages {
		conditions += fmt.Sprintf(" AND ctid < '(%d,0)'", to)
	}
	return conditions
}
