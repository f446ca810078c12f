package pg

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/spool"
)

// Query has the server compute something from a scan's rows, and passes the rows of the result, which has the given
// number of columns, to scan.Row.
//
// It runs the query once, over the whole table, unless the query has to yield to DDL. Then it runs the query over
// ranges of pages, which shrink until one fits between two DDL statements. The caller combines the results of the
// ranges. A role that may not read ctid has no ranges, and runs the whole query again.
func (s *Scanner) Query(ctx context.Context, scan Scan, query func(from string) string, columns int) error {
	extent, err := s.Measure(ctx, &scan)
	if err != nil {
		return err
	}
	if !extent.SystemColumns { // Without a watcher the query would keep yielding, and never finish.
		if err := s.watcher.connect(ctx, s.Conn); err != nil {
			return err
		}
	}
	// A range's result waits in this file, since it only counts once it is complete.
	result, err := spool.UnlinkedFile("tailrace-scan-")
	if err != nil {
		return err
	}
	defer func() { _ = result.Close() }()
	pages := max(extent.Pages, 1)
	for from, span := int64(0), pages; from < pages; {
		err := s.hold(ctx, s.Conn, &scan, func(<-chan struct{}) error {
			if err := copyToFile(ctx, s.Conn, query("("+scan.Query+pageRange(from, from+span, pages)+")"), result); err != nil {
				return err
			}
			return CheckNotReplaced(ctx, s.Conn, scan.OID, scan.Table)
		})
		switch {
		case errors.Is(err, ErrYielded):
			if extent.SystemColumns {
				span = max(span/4, 1)
			}
			continue
		case err != nil:
			return Classify(err)
		}
		if err := eachLine(result, func(line []byte) error { return s.copier.handleLine(line, columns, scan.Row) }); err != nil {
			return err
		}
		from += span
	}
	return nil
}

// copyToFile replaces the file's content with a query's rows.
func copyToFile(ctx context.Context, conn *pgx.Conn, query string, file *os.File) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	_, err := conn.PgConn().CopyTo(ctx, buffer, copyOut(query))
	return cmp.Or(err, buffer.Flush())
}

func eachLine(file *os.File, each func(line []byte) error) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for buffer := bufio.NewReader(file); ; {
		line, err := buffer.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = each(line)
		}
		if err != nil {
			return err
		}
	}
}
