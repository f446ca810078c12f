package warehouse

// live returns the query of $live: what the table would hold if the pending
// batches were applied.
func (p Plan) live(t *Table) string {
	p = p.inView(t.Schema)
	s := newSQLBuilder(p, t, p.Own("pending"))
	// A snapshot's rows are treated as inserts, and are numbered before all changes.
	rows := s.fill(`
(
      SELECT CASE WHEN op = {copied} THEN -1 - seq ELSE seq END AS seq, CASE WHEN op = {copied} THEN {created} ELSE op END AS op, vals, absent, {origins}
      FROM (SELECT * FROM {own} AND op <> {truncated}{afterTruncation}) AS counting
    ) AS ordered`, "origins", originColumns, "afterTruncation", s.afterTruncation())
	named := each(s.columns, ", ", "kept.{c} AS {name}")
	intact := s.fill("(SELECT COUNT(*) FROM {own} AND op = {truncated}) = 0")

	if len(s.key) == 0 && s.usesFingerprints() {
		return s.liveByFingerprint(rows, intact)
	}
	if len(s.key) == 0 {
		return s.fill(`
{with}, {counts}
SELECT {named} FROM (SELECT {columns} FROM counted {remaining}) AS kept
UNION ALL
SELECT {stored} FROM {table} AS earlier LEFT JOIN removed ON {likeRemoved} WHERE removed.hit IS NULL AND {intact}`,
			"with", s.typedChanges(rows), "counts", s.counts(" WHERE "+intact), "named", named, "remaining", s.fill(remaining),
			"stored", each(s.columns, ", ", "earlier.{name}"), "likeRemoved", s.likeRemoved(), "intact", intact)
	}
	with, latest := s.latestChanges(rows)
	touched := "outcome"
	if p.BoundedMemory && len(s.large) > 0 { // The keys of "wanted" are enough, and spare DuckDB a copy of every column.
		touched = "wanted AS outcome"
	}
	return s.fill(`
{with}, outcome AS ({latest})
SELECT {named} FROM outcome AS kept WHERE kept.op <> {deleted}
UNION ALL
SELECT {stored} FROM {table} AS mirror LEFT JOIN {touched} ON {sameKey} WHERE outcome.op IS NULL AND {intact}`,
		"with", with, "latest", latest, "touched", touched, "named", named,
		"stored", each(s.columns, ", ", "mirror.{name}"), "sameKey", s.sameKey(), "intact", intact)
}
