package pg

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// PublicationEntry is how a publication publishes one table.
type PublicationEntry struct {
	OID     uint32
	Columns []string // nil for all
	Filter  string
	// Entry changes if the table leaves the publication and comes back.
	Entry string
}

// listingsQuery reads the column list and the row filter through JSON, which makes them NULL on Postgres 14, where
// neither exists.
const listingsQuery = `
SELECT c.oid, to_jsonb(p) -> 'attnames', coalesce(to_jsonb(p) ->> 'rowfilter', ''), concat(pub.oid, '/', entry.oid)
FROM pg_publication_tables p
JOIN pg_publication pub USING (pubname)
JOIN pg_namespace n ON n.nspname = p.schemaname
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = p.tablename
LEFT JOIN pg_publication_rel entry ON entry.prpubid = pub.oid AND entry.prrelid = c.oid
WHERE p.pubname = $1`

// ReadPublication returns the tables of a publication.
func ReadPublication(ctx context.Context, conn *pgx.Conn, publication string) (map[uint32]PublicationEntry, error) {
	listings, err := Collect[PublicationEntry](ctx, conn, listingsQuery, publication)
	if err != nil {
		return nil, fmt.Errorf("read publication %s: %w", publication, err)
	}
	byTable := make(map[uint32]PublicationEntry, len(listings))
	for _, l := range listings {
		byTable[l.OID] = l
	}
	return byTable, nil
}

// Sends reports whether the replication stream carries a column's values.
func (l PublicationEntry) Sends(a Attribute, server Server) bool {
	unsent := a.Generated == "v" || (a.Generated == "s" && !server.SendsGenerated())
	return !unsent && (l.Columns == nil || slices.Contains(l.Columns, a.Name))
}
