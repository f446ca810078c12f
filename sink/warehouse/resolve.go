package warehouse

// originColumns place a change in the source's log.
const originColumns = "commit_lsn, lsn, xid, micros, version"

// typedChanges starts a query with the relation "changes": the staged rows, with their values converted to the columns'
// types.
func (s *sqlBuilder) typedChanges(rows string) string {
	return "WITH changes AS (" + s.typed(rows) + ")"
}

func (s *sqlBuilder) typed(rows string) string {
	return "\n    " + s.fill("SELECT seq, op, absent, {origins},\n      {values}\n    FROM {rows}",
		"origins", originColumns, "rows", rows) + "\n  "
}

// rowIdentities starts a query that follows each row through its changes of key, in the relations "stays" and "chains".
//
// A key span ("stay" in the SQL) is the time that a row spends under one key, and is identified by the sequence number
// of its first change. A span that begins with a key change continues the span that the delete just before it ended.
// "chains" gives all the spans of a row the same identity ("origin"), which is the row's first span.
func (s *sqlBuilder) rowIdentities(typed string) string {
	return s.fill(`
WITH RECURSIVE typed AS ({typed}), stays AS (
    SELECT typed.*, COALESCE(
      MAX(CASE WHEN op IN ({created}, {arrived}, {moved}) THEN seq END) OVER (PARTITION BY {key} ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW),
      MIN(seq) OVER (PARTITION BY {key})) AS stay,
      op IN ({updated}, {deleted}) AND seq = MIN(seq) OVER (PARTITION BY {key}) AS was_stored
    FROM typed
  ), links AS (
    SELECT arrival.seq AS stay, departure.stay AS previous
    FROM stays AS arrival JOIN stays AS departure ON departure.seq = arrival.seq - 1
    WHERE arrival.op = {moved} AND arrival.absent IS NOT NULL
  ), chains (stay, origin) AS (
    SELECT links.stay, links.previous FROM links LEFT JOIN links AS older ON older.stay = links.previous WHERE older.stay IS NULL
    UNION ALL
    SELECT links.stay, chains.origin FROM chains JOIN links ON links.previous = chains.stay
  )`, "typed", typed)
}

// resolved is typedChanges with the absent values filled in. Such a value is the last that was sent for the same row,
// or else the value that the mirror has under the row's first key. The value is never NULL, since a NULL is always
// sent.
func (s *sqlBuilder) resolved(rows string) string {
	return s.fill(`
{chains}, seeded AS (
    SELECT stays.*, COALESCE(chains.origin, stays.stay) AS origin,
      {known}
    FROM stays LEFT JOIN chains ON chains.stay = stays.stay LEFT JOIN {table} AS earlier ON {firstKey}
  ), changes AS (
    SELECT seq, op, {origins},
      {filled}
    FROM seeded
  )`,
		"chains", s.rowIdentities(s.typed(rows)), "origins", originColumns,
		"known", each(s.large, ",\n      ", "COALESCE(stays.{c}, earlier.{name}) AS known{id}"),
		// The condition is written as an equality, so that the join stays a hash join.
		"firstKey", each(s.key, " AND ", "{earlier} = CASE WHEN stays.was_stored THEN stays.{c} END"),
		"filled", s.either(s.large, ",\n      ",
			"CASE WHEN SUBSTR(absent, {id}, 1) = '1' THEN "+s.plan.LastKnown("known{id}")+
				" OVER (PARTITION BY origin ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE {c} END AS {c}", "{c}"))
}

// latestChanges returns the query for the last change of each key, with its absent values filled in. The query comes in
// two parts: its WITH clause, and the SELECT that follows.
func (s *sqlBuilder) latestChanges(rows string) (with, latest string) {
	switch {
	case len(s.large) == 0:
		return s.typedChanges(rows), s.fill(latestOfEachKey)
	case s.plan.BoundedMemory:
		return s.patched(rows, s.fill(onlyLatest), nil), "SELECT * FROM changes"
	default:
		return s.resolved(rows), s.fill(latestOfEachKey)
	}
}
