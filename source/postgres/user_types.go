package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A typeStamp tells whether a type's values still read as they did. Renaming
// an enum's label or altering a composite changes them without touching a row.
type typeStamp struct {
	// Labels are the stamps of the labels of an enum, or of a domain over one. A new label is harmless.
	Labels []string `json:"labels,omitempty"`
	// Nested is a hash of every enum and composite inside any other type.
	Nested string `json:"nested,omitempty"`
	// loose holds, by stamp, the text of each label that was written by a command of its own, and so may have been
	// renamed. The other labels date from CREATE TYPE.
	loose map[string]string
}

// ambiguousLabels returns the labels that may have stood for another in the log. That takes two loose labels that a
// baseline did not have: the renaming of one alone would show, as a label that the catalog lacks.
func (t typeStamp) ambiguousLabels(baseline []string) (labels []string) {
	for stamp, text := range t.loose {
		if !slices.Contains(baseline, stamp) {
			labels = append(labels, text)
		}
	}
	if len(labels) < 2 {
		return nil
	}
	return labels
}

func (t typeStamp) isCompatibleWith(now typeStamp) bool {
	return t.Nested == now.Nested && !slices.ContainsFunc(t.Labels, func(label string) bool {
		_, found := slices.BinarySearch(now.Labels, label)
		return !found
	})
}

// typesInside starts a query with every user-defined type that the given types are made of, at any depth.
const typesInside = `
WITH RECURSIVE inside AS (
  SELECT top, top AS oid, false AS nested FROM unnest($1::oid[]) top
  UNION
  SELECT top, next.oid, nested OR t.typtype <> 'd'
  FROM inside JOIN pg_type t USING (oid), LATERAL (
    SELECT t.typbasetype UNION SELECT t.typelem
    UNION SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
    UNION SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
  ) next (oid)
  WHERE next.oid >= 16384
)`

const typeStampsQuery = typesInside + `, pieces AS (
  SELECT top, nested, e.oid || ':' || e.xmin AS piece,
         CASE WHEN count(*) OVER (PARTITION BY top, nested, e.xmin::text, e.cmin::text) = 1 THEN enumlabel::text END AS loose
  FROM inside JOIN pg_enum e ON enumtypid = inside.oid
  UNION
  SELECT top, true, concat_ws(':', attrelid, attnum, atttypid), NULL
  FROM inside JOIN pg_type t USING (oid) JOIN pg_attribute ON attrelid = t.typrelid AND attnum > 0
)
SELECT top, array_agg(piece) FILTER (WHERE NOT nested),
       coalesce(left(encode(sha256(string_agg(piece, ' ' ORDER BY piece) FILTER (WHERE nested)::bytea), 'hex'), 16), ''),
       json_object_agg(piece, loose) FILTER (WHERE loose IS NOT NULL AND NOT nested)
FROM pieces GROUP BY top`

// readTypeStamps returns, by OID, the stamp of each of the tables' types that has one.
func readTypeStamps(ctx context.Context, conn *pgx.Conn, classes []class) (map[uint32]typeStamp, error) {
	var oids []uint32
	for _, c := range classes {
		oids = append(oids, c.UserTypes...)
	}
	if oids == nil {
		return nil, nil
	}
	type row struct {
		OID    uint32
		Labels []string
		Nested string
		Loose  map[string]string
	}
	found, err := pg.Collect[row](ctx, conn, typeStampsQuery, oids)
	if err != nil {
		return nil, fmt.Errorf("read the source's enums and composites: %w", err)
	}
	stamps := make(map[uint32]typeStamp, len(found))
	for _, r := range found {
		slices.Sort(r.Labels)
		stamps[r.OID] = typeStamp{Labels: r.Labels, Nested: r.Nested, loose: r.Loose}
	}
	return stamps, nil
}
