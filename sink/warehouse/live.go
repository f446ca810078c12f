package warehouse

// live returns the query of $live: what the table would hold if the pending
// batches were applied.
func (p Plan) live(t *Table) string {
	p = p.inView(t.Schema)
	s := newStepper(p, t, p.Own("pending"))
	// A copy's rows are taken for inserts, numbered before all else.
	rows := s.fill(`
(
      SELECT CASE WHEN op = {copied} THEN -1 - seq ELSE seq END AS seq, CASE WHEN op = {copied} THEN {created} ELSE op END AS op, vals, absent, {origins}
      FROM (SELECT * FROM {own} AND op <> {truncated}{afterTruncation}) AS counting
    ) AS ordered`, "origins", origins, "afterTruncation", s.afterTruncation())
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
			"with", s.asSent(rows), "counts", s.counts(" WHERE "+intact), "named", named, "remaining", s.fill(remaining),
			"stored", each(s.columns, ", ", "earlier.{name}"), "likeRemoved", s.likeRemoved(), "intact", intact)
	}
	with, latest := s.outcomes(rows)
	touched := "outcome"
	if p.Patches && len(s.large) > 0 { // Its keys are enough, and spare DuckDB a copy of every column.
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
