package warehouse

// DuckDB needs buffers for each column in each operator of a query, and cannot spill them to disk. So the equal rows of
// a wide table without a key are counted by their fingerprints. For a table with few columns, it is faster to compare
// the columns themselves.

// wideTableColumns is the number of columns from which a table counts as wide.
const wideTableColumns = 200

func (s *sqlBuilder) usesFingerprints() bool {
	return s.plan.BoundedMemory && len(s.columns) >= wideTableColumns
}

// fingerprint is the SHA-256 digest of a row's sort key, in which 0 and -0 are alike.
func (s *sqlBuilder) fingerprint(pattern string) string {
	return "sha256(create_sort_key(row(" + each(s.columns, ", ", pattern) + "), 'ASC NULLS LAST'))"
}

// fingerprints starts a query with two relations. "removed" has the fingerprints of the deleted rows. "remains" has a
// staged row's sequence number for each row that remains or is new. A delete carries the whole row, so that staged row
// may be a delete.
func (s *sqlBuilder) fingerprints(rows, where string) string {
	return s.fill(`
WITH printed AS MATERIALIZED (
    SELECT seq, op, {staged} AS print FROM {rows}
  ), removed AS MATERIALIZED (
    SELECT DISTINCT print FROM printed WHERE op = {deleted}
  ), remains AS (
    SELECT MIN(seq) AS seq, unnest(range(SUM(weight)::BIGINT)) FROM (
      SELECT seq, print, CASE WHEN op = {deleted} THEN -1 ELSE 1 END AS weight FROM printed
      UNION ALL
      SELECT NULL, print, 1 FROM (SELECT {stored} AS print FROM {table}{where}) SEMI JOIN removed USING (print)
    ) GROUP BY print
  )`, "staged", s.fingerprint("{value}"), "stored", s.fingerprint("{name}"), "rows", rows, "where", where)
}

// mergeByFingerprint is mergeByCount for a wide table.
func (s *sqlBuilder) mergeByFingerprint() string {
	return s.fill(`
MERGE INTO {table} AS mirror
USING (
  {with}
  SELECT print, {values} FROM (
    SELECT NULL AS print, vals FROM remains JOIN (SELECT * FROM {rows}) USING (seq)
    UNION ALL
    SELECT print, NULL FROM removed
  )
) AS outcome
ON {stored} = outcome.print
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND outcome.print IS NULL THEN INSERT ({names}) VALUES ({outcomes})`,
		"with", s.fingerprints(s.survivingRows(), ""), "rows", s.survivingRows(),
		"stored", s.fingerprint("{mirror}"), "outcomes", each(s.columns, ", ", "outcome.{c}"))
}

// liveByFingerprint returns the query of a wide table's $live. The stored rows count only under the condition intact,
// which is false after a pending truncation.
func (s *sqlBuilder) liveByFingerprint(rows, intact string) string {
	return s.fill(`
{with}
SELECT {named} FROM remains JOIN (SELECT * FROM {rows}) USING (seq)
UNION ALL
SELECT {kept} FROM {table} AS mirror ANTI JOIN removed ON {stored} = removed.print WHERE {intact}`,
		"with", s.fingerprints(rows, " WHERE "+intact), "rows", rows, "named", each(s.columns, ", ", "{value} AS {name}"),
		"kept", each(s.columns, ", ", "{mirror}"), "stored", s.fingerprint("{mirror}"), "intact", intact)
}
