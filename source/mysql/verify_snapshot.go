package mysql

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// Snapshot is a transaction snapshot of the selected tables, which verify compares with the target.
type Snapshot struct {
	// LSN is what Reached returns for the position of a mirror that stands exactly at the snapshot.
	LSN uint64

	source *Source
	snap   *snapshotReader
}

// OpenSnapshot takes a transaction snapshot of the tables that a mirror with a checkpoint selects.
func (s *Source) OpenSnapshot(ctx context.Context, mirrored envelope.Checkpoint) (driver.SourceSnapshot, error) {
	if _, err := s.Tables(ctx, mirrored); err != nil {
		return nil, err
	}
	set, err := restoreTableSet(s, mirrored.Tables)
	if err != nil {
		return nil, err
	}
	snap, err := s.awaitSnapshot(ctx, set.includes)
	if err != nil {
		return nil, err
	}
	snap.RowsPerSecond = 0
	return &Snapshot{LSN: snap.At.LSN(), source: s, snap: snap}, nil
}

// Close ends the transaction snapshot.
func (p *Snapshot) Close() { p.snap.Close() }

// Tables returns the selected tables, each with the ID that a mirror at the snapshot's position has for it.
func (p *Snapshot) Tables(mirrored []*envelope.Table) (tables []*envelope.Table) {
	for _, table := range p.snap.Tables {
		t := p.source.newTableState(table.Name, "").Current
		if i := slices.IndexFunc(mirrored, func(m *envelope.Table) bool { return nameOf(m) == table.Name && m.Status != envelope.Dropped }); i >= 0 {
			t.ID = mirrored[i].ID
		}
		tables = append(tables, t)
	}
	return tables
}

// Matches reports whether a checkpoint's table has the same columns as in the snapshot.
func (p *Snapshot) Matches(entry *envelope.Table) bool { return p.reader(entry) != nil }

func (p *Snapshot) reader(entry *envelope.Table) *value.Reader {
	m, err := readMeta(entry)
	d := p.snap.definitions[nameOf(entry)]
	if err != nil || d.Table == nil || m.Definition == nil || p.snap.Saw(nameOf(entry)) || len(d.Columns) != len(m.Definition.Columns) {
		return nil
	}
	var indexes []int
	for _, c := range entry.Columns {
		i := d.Find(c.Name)
		if i < 0 || !p.source.delivers(&d.Columns[i], c.Type) {
			return nil
		}
		indexes = append(indexes, i)
	}
	return p.source.newReader(d.Table, indexes, entry.Columns)
}

// delivers reports whether the source can give a column's values as a mirrored type has them.
func (s *Source) delivers(c *ddl.Column, as envelope.Type) bool {
	if !as.IsHashed() {
		return value.Describe(c).Type.Kind == as.Kind
	}
	return s.cfg.HashKey != nil && s.cfg.HashKey.Column(envelope.Column{}).Type.HashKey == as.HashKey
}

// Rows reads a table for which Matches is true. After DDL on the table it fails with a source.ErrInterrupted.
func (p *Snapshot) Rows(ctx context.Context, entry *envelope.Table, each func(envelope.Row) error) error {
	reader := p.reader(entry)
	if reader == nil {
		return binlog.ErrAltered
	}
	return p.snap.Read(ctx, nameOf(entry), "", reader, func(row envelope.Row, err error) error {
		if err != nil {
			return err
		}
		return each(row)
	})
}

// Ordinal implements driver.SourceSnapshot.
func (p *Snapshot) Ordinal() uint64 { return p.LSN }

// IsAt implements driver.SourceSnapshot.
func (p *Snapshot) IsAt(at envelope.Position) bool { return Reached(at) == p.LSN }

// Origin implements driver.SourceSnapshot.
func (p *Snapshot) Origin() envelope.Origin { return p.snap.Origin }

// Describe implements driver.SourceSnapshot, for a table for which Matches is true.
func (p *Snapshot) Describe(entry *envelope.Table) (*envelope.Table, error) {
	t, err := p.source.restoreTable(entry)
	if err != nil {
		return nil, err
	}
	return t.newMapper(entry).change.Table, nil
}
