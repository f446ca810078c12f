package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const commentsQuery = `SELECT objoid, objsubid, description FROM pg_description WHERE classoid = 'pg_class'::regclass AND objoid = ANY($1)`

// listTables returns tables as a new snapshot would begin them, with their hints and comments. A run's own tables have
// no comments, since those would change the schemas of its topics.
func (s *Source) listTables(ctx context.Context, tables []*table) (entries []*envelope.Table, err error) {
	var oids []uint32
	byOID := map[uint32]*envelope.Table{}
	for _, t := range tables {
		entry := *newLineage(t, 1, envelope.Following).entry
		entry.Columns = slices.Clone(entry.Columns)
		for i := range entry.Columns {
			entry.Columns[i].Hints = t.Columns[i].Hints
		}
		entries, oids, byOID[t.OID] = append(entries, &entry), append(oids, t.OID), &entry
	}
	type comment struct {
		Table  uint32
		Column int
		Text   string
	}
	comments, err := pg.Collect[comment](ctx, s.conn, commentsQuery, oids)
	if err != nil {
		return nil, pg.Classify(fmt.Errorf("read the source's comments: %w", err))
	}
	for _, c := range comments {
		if entry := byOID[c.Table]; c.Column == 0 {
			entry.Comment = c.Text
		} else if i := columnIndex(entry.Columns, c.Column); i >= 0 {
			entry.Columns[i].Hints.Doc = c.Text
		}
	}
	return entries, nil
}
