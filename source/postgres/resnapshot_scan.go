package postgres

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A tableScan is what a re-snapshot reads of one table in one transaction snapshot.
type tableScan struct {
	table *table
	rows  rowRange
	// Each row becomes a change of entry, with op and origin.
	entry  *envelope.Table
	op     envelope.Op
	origin envelope.Origin

	isResumed bool
}

var errNoSystemColumns = errors.New("it was interrupted, and the role may not read the table's ctid and xmin")

// readFunc returns the function with which a re-snapshot carries out the scan that a progress has by then.
func (s *snapshotReader) readFunc(out *tablestate.SequencedReceiver, p *resnapshotProgress) tablestate.ReadFunc {
	return func(ctx context.Context, deliver func(*envelope.Change) error) (tableErr, err error) {
		if p.scan == nil {
			return tablestate.ErrNotRead, nil
		}
		if tableErr, err = s.scan(ctx, out, p, deliver); err != nil {
			return nil, s.explainYield(source.Interrupted(err))
		}
		if tableErr == nil {
			out.Locked(p.passEnd)
		}
		return tableErr, nil
	}
}

// scan delivers the rows of a progress's scan, and moves the progress along. Its errors are those of read.
func (s *snapshotReader) scan(
	ctx context.Context, out *tablestate.SequencedReceiver, p *resnapshotProgress, deliver func(*envelope.Change) error,
) (tableErr, err error) {
	scan, rejected := p.scan, false
	extent, err := s.Measure(ctx, &pg.Scan{OID: scan.table.OID})
	rows := scan.rows
	switch {
	case err != nil:
		return s.explainTableError(ctx, scan.table, err)
	case extent.SystemColumns:
		rows.placed = func(at place) { p.place = at }
	case scan.isResumed:
		return errNoSystemColumns, nil
	}
	rows.passed = func(page int64) {
		if !rejected { // A resumed scan has to meet that row again.
			out.Locked(func() { p.passPage(page) })
		}
	}
	change := envelope.Change{Op: scan.op, Origin: scan.origin}
	return s.read(ctx, scan.table, scan.entry, rows, func(described *envelope.Table, row envelope.Row) error {
		if rejected = row == nil; rejected {
			return nil
		}
		change.Table, change.After = described, row
		return deliver(&change)
	})
}
