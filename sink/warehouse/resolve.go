package warehouse

// origins are the columns that place a change in the source's log.
const origins = "commit_lsn, lsn, xid, micros, version"

// asSent starts a query with "changes": staged rows, typed.
func (s *stepper) asSent(rows string) string {
	return "WITH changes AS (" + s.typed(rows) + ")"
}

func (s *stepper) typed(rows string) string {
	return "\n    " + s.fill("SELECT seq, op, absent, {origins},\n      {values}\n    FROM {rows}", "origins", origins, "rows", rows) + "\n  "
}

// chains starts a query with the "stays" of some typed changes, and the "chains" of those.
//
// A row's time under one key is a stay, known by the number of its first
// change. A stay that begins with a key change goes on from the one that its
// delete ended, one number earlier, and all the stays of a row share the first
// as their origin.
func (s *stepper) chains(typed string) string {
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

// resolved is asSent with the absent values filled in. Such a value is the last
// that was sent for that row, or else what the mirror has under its first key.
// It is never NULL, or it would not have been left out.
func (s *stepper) resolved(rows string) string {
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
		"chains", s.chains(s.typed(rows)), "origins", origins,
		"known", each(s.large, ",\n      ", "COALESCE(stays.{c}, earlier.{name}) AS known{id}"),
		// As an equality, so that it stays a hash join.
		"firstKey", each(s.key, " AND ", "{earlier} = CASE WHEN stays.was_stored THEN stays.{c} END"),
		"filled", s.either(s.large, ",\n      ",
			"CASE WHEN SUBSTR(absent, {id}, 1) = '1' THEN "+s.plan.LastKnown("known{id}")+
				" OVER (PARTITION BY origin ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE {c} END AS {c}", "{c}"))
}

// outcomes returns the last change of each key with its absent values filled in:
// the start of a query, and the SELECT that follows it.
func (s *stepper) outcomes(rows string) (with, latest string) {
	switch {
	case len(s.large) == 0:
		return s.asSent(rows), s.fill(latestOfEachKey)
	case s.plan.Patches:
		return s.patched(rows, s.fill(onlyLatest), nil), "SELECT * FROM changes"
	default:
		return s.resolved(rows), s.fill(latestOfEachKey)
	}
}
