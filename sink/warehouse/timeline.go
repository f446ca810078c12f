package warehouse

// A table that only mirrors its source can ignore whatever came before a truncation. Soft deletion and $history cannot:
// they keep those rows, with the time at which each one ended.

// truncations selects the source's truncations, without the one that starts the snapshot. The result follows a FROM.
func (s *sqlBuilder) truncations() string {
	return s.fill("{own} AND op = {truncated} AND version <> {copy}")
}

// firstTruncation returns the time of the first of the truncations, which is NULL if there is none.
func (s *sqlBuilder) firstTruncation() string {
	return s.fill("(SELECT MIN({time}) FROM {truncations})", "truncations", s.truncations())
}

// truncatedRows selects the changes before the last truncation. The result follows a FROM.
func (s *sqlBuilder) truncatedRows() string {
	return s.streamedRows() + " " + s.fill("AND seq < (SELECT MAX(seq) FROM {own} AND op = {truncated})")
}

// timeline returns a query with a row for each change. It has the change's seq, op and key, its time as "changed", the
// time of the first truncation after it as "cut", and the op of the row after it as "next_op".
func (s *sqlBuilder) timeline(rows string) string {
	return s.fill(`
SELECT * FROM (
      SELECT seq, op, {time} AS changed{key}, LEAD(op) OVER (ORDER BY seq) AS next_op,
        MIN(CASE WHEN op = {truncated} THEN {time} END) OVER (ORDER BY seq DESC ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS cut
      FROM (SELECT seq, op, micros, vals FROM {rows} UNION ALL SELECT seq, op, micros, vals FROM {truncations}) AS logged
    ) AS timed WHERE op <> {truncated}`, "key", each(s.key, "", ", {value} AS {c}"), "rows", rows, "truncations", s.truncations())
}

// The next two methods continue a query that has "changes" with the relation "spans". A span is the time from "began" to
// "ended" for which a row had the same values, and "ended" is NULL while it still has them. There is a span for each
// change that writes a row, with that change's seq. There is also one for each stored row that a change may end, with
// that row's id. The query stored gives the rows that exist before the changes, with their "id" and "began".

// spansByKey is for a table with a key, where a span ends with the key's next change. A clock may run backwards, so no
// span begins before the span that it follows.
func (s *sqlBuilder) spansByKey(rows, stored string) string {
	return s.fill(`
timeline AS (
    {timeline}
  ), events AS (
    SELECT {key}, seq, op, changed, cut, CAST(NULL AS BIGINT) AS id FROM timeline
    UNION ALL
    SELECT {heldKey}, NULL, {copied}, began, {firstTruncation}, id
    FROM ({stored}) AS held JOIN (SELECT DISTINCT {key} FROM timeline) AS touched ON {sameKey}
  ), begun AS (
    SELECT events.*, MAX(changed) OVER (PARTITION BY {key} ORDER BY seq NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS began FROM events
  ), spans AS (
    SELECT seq, id, began, CASE WHEN superseded IS NULL OR cut < superseded THEN cut ELSE superseded END AS ended
    FROM (SELECT begun.*, LEAD(began) OVER (PARTITION BY {key} ORDER BY seq NULLS FIRST) AS superseded FROM begun) AS paired
    WHERE op <> {deleted}
  )`, "timeline", s.timeline(rows), "stored", stored, "firstTruncation", s.firstTruncation(),
		"heldKey", each(s.key, ", ", "held.{c}"), "sameKey", each(s.key, " AND ", "held.{c} = touched.{c}"))
}

// spansByCount is for a table without a key, where a delete ends the oldest of the equal rows. Here a span also has the
// row's values, and "after_end", the op of the row after that delete. The relation "removed" has the deleted rows.
func (s *sqlBuilder) spansByCount(rows, stored string) string {
	return s.fill(`
removed AS (
    SELECT DISTINCT {columns}, TRUE AS hit FROM changes WHERE op = {deleted}
  ), events AS (
    SELECT {columns}, changes.seq, changes.op, changed AS began, cut, next_op, CAST(NULL AS BIGINT) AS id
    FROM changes JOIN ({timeline}) AS timeline ON timeline.seq = changes.seq
    UNION ALL
    SELECT {held}, NULL, {copied}, began, {firstTruncation}, NULL, id FROM ({stored}) AS held JOIN removed ON {sameRow}
  ), numbered AS (
    SELECT events.*, ROW_NUMBER() OVER (PARTITION BY {columns}, cut, op = {deleted} ORDER BY seq NULLS FIRST, began, id) AS place FROM events
  ), spans AS (
    SELECT * FROM (
      SELECT {columns}, seq, op, id, began,
        COALESCE(MAX(CASE WHEN op = {deleted} THEN began END) OVER (PARTITION BY {columns}, cut, place), cut) AS ended,
        MAX(CASE WHEN op = {deleted} THEN next_op END) OVER (PARTITION BY {columns}, cut, place) AS after_end
      FROM numbered
    ) AS paired WHERE op <> {deleted}
  )`, "timeline", s.timeline(rows), "stored", stored, "firstTruncation", s.firstTruncation(),
		"held", each(s.columns, ", ", "held.{c}"), "sameRow", each(s.columns, " AND ", "held.{c} IS NOT DISTINCT FROM removed.{c}"))
}
