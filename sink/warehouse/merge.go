package warehouse

// latestOfEachKey selects the last change of each key. It orders by the log's sequence number, which has no ties. A
// staged delete has its key in the same place as any other row.
const (
	latestOfEachKey = "SELECT * FROM changes " + onlyLatest
	onlyLatest      = "QUALIFY ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {newestFirst}) = 1"
)

func (s *sqlBuilder) sameKey() string { return each(s.key, " AND ", "{mirror} = outcome.{c}") }

func (s *sqlBuilder) sameRow() string {
	return each(s.columns, " AND ", "{mirror} IS NOT DISTINCT FROM outcome.{c}")
}

// mergeStep returns a step that applies a query of outcomes to a table with a key. A rewritten row would lose the values
// of another tool's columns.
func (s *sqlBuilder) mergeStep(outcome string) Step {
	step := Step{SQL: s.withMarks().mergeByKey(outcome)}
	if s.table.Extra == nil {
		step.Rewrite = s.withMarks().rewriteByKey(outcome)
	}
	return step
}

// mergeByKey returns the MERGE for a table with a key. The query outcome gives the last change of each key.
func (s *sqlBuilder) mergeByKey(outcome string) string {
	return s.fill(`
MERGE INTO {table} AS mirror
USING (
  {outcome}
) AS outcome
ON {sameKey}
WHEN MATCHED AND outcome.op = {deleted} THEN DELETE
WHEN MATCHED THEN UPDATE SET {assignments}
WHEN NOT MATCHED AND outcome.op <> {deleted} THEN INSERT ({names}) VALUES ({outcomes})`,
		"outcome", outcome,
		"sameKey", s.sameKey(),
		"assignments", each(s.columns, ", ", "{name} = outcome.{c}"),
		"outcomes", each(s.columns, ", ", "outcome.{c}"))
}

// notRemaining returns a join condition that keeps an outcome with "remains" set from matching any row. It is written
// as an equality of the two sides, since a plain NOT outcome.remains would turn the hash join into a comparison of
// every pair of rows.
func notRemaining(compared []column) string {
	return each(compared[:1], "", "(mirror.{name} IS NULL) = CASE WHEN NOT outcome.remains THEN outcome.{c} IS NULL END")
}

// rewriteByKey is mergeByKey without an UPDATE. It uses each outcome twice: to delete the row, and to insert it again.
func (s *sqlBuilder) rewriteByKey(outcome string) string {
	return s.fill(`
MERGE INTO {table} AS mirror
USING (
  SELECT * FROM ({outcome}) AS once CROSS JOIN (SELECT FALSE AS remains UNION ALL SELECT TRUE) AS twice
) AS outcome
ON {notRemaining} AND {sameKey}
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND outcome.remains AND outcome.op <> {deleted} THEN INSERT ({names}) VALUES ({outcomes})`,
		"outcome", outcome,
		"notRemaining", notRemaining(s.key),
		"sameKey", s.sameKey(),
		"outcomes", each(s.columns, ", ", "outcome.{c}"))
}

// mergeByCount returns the MERGE for a table without a key, where only the number of equal rows means anything. SQL
// cannot delete some of several equal rows, so every row that equals a deleted row is removed, and as many as should
// remain are inserted again. 0 and -0 have to count as equal, since DuckDB's compression may store either as the other.
func (s *sqlBuilder) mergeByCount() string {
	if s.usesFingerprints() {
		return s.mergeByFingerprint()
	}
	return s.fill(`
MERGE INTO {table} AS mirror
USING (
  {with}, {counts}
  SELECT {columns}, FALSE AS remains FROM removed
  UNION ALL
  SELECT {columns}, TRUE FROM counted {remaining}
) AS outcome
ON {notRemaining} AND {sameRow}
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND outcome.remains THEN INSERT ({names}) VALUES ({outcomes})`,
		"with", s.typedChanges(s.survivingRows()), "counts", s.counts(""), "remaining", s.fill(remaining),
		"notRemaining", notRemaining(s.columns),
		"sameRow", s.sameRow(),
		"outcomes", each(s.columns, ", ", "outcome.{c}"))
}

// counts continues a query that has "changes" with two relations. "removed" has the deleted rows. "counted" has every
// change, and every stored row that equals a deleted row, with a weight whose sum says how many equal rows remain.
func (s *sqlBuilder) counts(where string) string {
	return s.fill(`
removed AS (
    SELECT DISTINCT {columns}, TRUE AS hit FROM changes WHERE op = {deleted}
  ), counted AS (
    SELECT {columns}, CASE WHEN op = {deleted} THEN -1 ELSE 1 END AS weight FROM changes
    UNION ALL
    SELECT {stored}, 1 FROM {table} AS earlier JOIN removed ON {likeRemoved}{where}
  )`, "stored", each(s.columns, ", ", "{earlier}"), "likeRemoved", s.likeRemoved(), "where", where)
}

const remaining = "QUALIFY ROW_NUMBER() OVER (PARTITION BY {columns} ORDER BY weight DESC) <= SUM(weight) OVER (PARTITION BY {columns})"

func (s *sqlBuilder) likeRemoved() string {
	return each(s.columns, " AND ", "{earlier} IS NOT DISTINCT FROM removed.{c}")
}
