package pg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Fault is a table on which Postgres refuses the application's UPDATEs or DELETEs because of a publication.
type Fault struct {
	// Table stores the rows. Root is the partitioned table at the top of its tree, or else Table.
	Table, Root uint32
	// NoIdentity is set if the table has no replica identity at all.
	NoIdentity bool
	// Err names the cause and the fix.
	Err error
}

// publishedTable is a row of publishedTablesQuery. Its columns are given by name, since a partition numbers them in its own way.
type publishedTable struct {
	OID, Root    uint32
	Schema, Name string
	FullIdentity bool
	// Identity has every column if FullIdentity is set.
	Identity []string
	// Filtered are the columns in the row filter, and Listed are the columns in the column list.
	Filtered, Listed []string
	// UnsentGenerated are the generated columns that the publication leaves out unless it lists them. They make writes
	// fail only from Postgres 18 on.
	UnsentGenerated []string
}

// publishedTablesQuery takes no lock on any table. Going through JSON makes NULL of a column that an older Postgres
// lacks. Under publish_via_partition_root, a partition has the filter and the list of its topmost published ancestor,
// and otherwise its own.
const publishedTablesQuery = `
WITH RECURSIVE publication AS (
  SELECT *, to_jsonb(p) ->> 'pubgencols' AS generated FROM pg_publication p WHERE pubname = $1 AND (pubupdate OR pubdelete)
), ancestry AS (
  SELECT oid AS leaf, oid, relnamespace, relispartition, 0 AS height FROM pg_class WHERE relkind = 'r' AND relpersistence = 'p' AND oid >= 16384
  UNION ALL
  SELECT leaf, c.oid, c.relnamespace, c.relispartition, height + 1
  FROM ancestry a JOIN pg_inherits ON inhrelid = a.oid AND a.relispartition JOIN pg_class c ON c.oid = inhparent
), published AS (
  SELECT DISTINCT ON (leaf) leaf, generated, CASE WHEN pubviaroot THEN a.oid ELSE leaf END AS listed, p.oid AS publication
  FROM ancestry a CROSS JOIN publication p LEFT JOIN pg_publication_rel ON prpubid = p.oid AND prrelid = a.oid
  WHERE puballtables OR prrelid IS NOT NULL OR (p.oid, relnamespace) IN (%s)
  ORDER BY leaf, height DESC
), roots AS (
  SELECT leaf, oid AS root FROM ancestry WHERE NOT relispartition
)
SELECT c.oid, root, nspname, relname, relreplident = 'f',
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND (relreplident = 'f' OR attnum IN (
         SELECT unnest((indkey::int2[])[0:indnkeyatts - 1]) FROM pg_index WHERE indrelid = c.oid AND indimmediate AND indisvalid
           AND CASE relreplident WHEN 'i' THEN indisreplident WHEN 'd' THEN indisprimary END)) ORDER BY attnum),
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = listed AND entry ->> 'prqual' LIKE '%%:varattno ' || attnum || ' %%' ORDER BY attnum),
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = listed AND entry -> 'prattrs' @> to_jsonb(attnum) ORDER BY attnum),
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped
               AND generated IS NOT NULL AND attgenerated <> '' AND attgenerated::text <> generated ORDER BY attnum)
FROM published JOIN roots USING (leaf) JOIN pg_class c ON c.oid = leaf JOIN pg_namespace n ON n.oid = relnamespace
LEFT JOIN LATERAL (SELECT to_jsonb(r) AS entry FROM pg_publication_rel r WHERE prpubid = publication AND prrelid = listed) r ON true
ORDER BY nspname, relname`

// PublicationFaults returns the faults that a publication causes. Postgres accepts such a publication, and fails only
// the writes.
func PublicationFaults(ctx context.Context, conn *pgx.Conn, server Server, publication string) (faults []Fault, err error) {
	schemas := "SELECT 0::oid, 0::oid"
	if server.PublishesSchemas() {
		schemas = "SELECT pnpubid, pnnspid FROM pg_publication_namespace"
	}
	tables, err := Collect[publishedTable](ctx, conn, fmt.Sprintf(publishedTablesQuery, schemas), publication)
	if err != nil {
		return nil, Classify(fmt.Errorf("read the tables of publication %s: %w", publication, err))
	}
	for _, t := range tables {
		for _, fault := range t.faults(publication) {
			faults = append(faults, Fault{Table: t.OID, Root: t.Root, NoIdentity: !t.identified(), Err: fault})
		}
	}
	return faults, nil
}

func (t publishedTable) identified() bool { return t.FullIdentity || len(t.Identity) > 0 }

func (t publishedTable) faults(publication string) (faults []error) {
	table := pgx.Identifier{t.Schema, t.Name}.Sanitize()
	logWholeRows := "ALTER TABLE " + table + " REPLICA IDENTITY FULL"
	add := func(cause, fix, statement string) {
		problem := fmt.Sprintf("publication %s makes the UPDATEs and DELETEs of table %s.%s fail, because %s", publication, t.Schema, t.Name, cause)
		faults = append(faults, ErrorWithSQL(problem, fix, statement))
	}
	if !t.identified() {
		add("the table has no replica identity", "give it a primary key that is not deferrable, take it out of the publication, or run %s", logWholeRows)
		return faults
	}

	if outside := without(t.Filtered, t.Identity); outside != "" {
		cause := "its row filter uses columns outside the replica identity: " + outside
		if len(t.Listed) == 0 {
			add(cause, "filter only on the identity's columns, or run %s", logWholeRows)
		} else { // REPLICA IDENTITY FULL allows no column list.
			add(cause, "filter only on the identity's columns, or make a unique index on those and the filter's, all NOT NULL, and choose it with REPLICA IDENTITY USING INDEX", "")
		}
	}
	if len(t.Listed) == 0 {
		if unsent := slices.DeleteFunc(t.UnsentGenerated, func(c string) bool { return !slices.Contains(t.Identity, c) }); len(unsent) > 0 {
			add("it does not send generated columns of the replica identity: "+strings.Join(unsent, ", "),
				"identify the rows by a key without them, or if they are stored, set the publication's publish_generated_columns to stored", "")
		}
	} else if t.FullIdentity {
		add("it has a column list, which REPLICA IDENTITY FULL does not allow", "publish the table without the list, or identify its rows by a key that is in the list", "")
	} else if missing := without(t.Identity, t.Listed); missing != "" {
		add("its column list lacks columns of the replica identity: "+missing, "add them to the list", "")
	}
	return faults
}

// without lists the columns that are not among the others.
func without(columns, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(columns), func(c string) bool { return slices.Contains(others, c) }), ", ")
}
