package warehouse

// With soft deletion, a table with a key still has one row for each key. A delete marks that row, and an insert writes
// over it.

// markAll returns the statement that marks every present row as deleted by the first truncation.
func (s *sqlBuilder) markAll() string {
	return s.fill("UPDATE {table} SET {marks}\nWHERE NOT {isDeleted} AND {cut} IS NOT NULL",
		"marks", s.deletedAt(s.firstTruncation()), "cut", s.firstTruncation())
}

// deletedAt returns the assignments that mark a row as deleted at a time.
func (s *sqlBuilder) deletedAt(time string) string {
	if s.table.SyncedAt {
		return s.fill("{isDeleted} = TRUE, {syncedAt} = {at}", "at", time)
	}
	return s.fill("{isDeleted} = TRUE")
}

// outcomes returns the query for what each key of a table is to become, with the table's marks. It has the two parts of
// latestChanges. Without partial, no value may be absent.
func (s *sqlBuilder) outcomes(rows string, partial bool) (with, outcome string) {
	picker := s
	if s.table.SoftDelete { // A delete may have no more than the key, so the last values come from the change before it.
		picker = s.overriding("newestFirst", s.fill("op = {deleted}, seq DESC"))
	}
	with, outcome = picker.typedChanges(rows), picker.fill(latestOfEachKey)
	if partial {
		with, outcome = picker.latestChanges(rows)
	}
	switch {
	case s.table.SoftDelete:
		return with, s.softOutcomes(rows, outcome)
	case s.table.SyncedAt:
		return with, s.fill("SELECT latest.*, {time} AS changed FROM ({latest}) AS latest", "latest", outcome)
	default:
		return with, outcome
	}
}

// softOutcomes turns each key's changes into an update of the whole row. The query written gives a key's last change
// that has values. If the key was only deleted, its values come from the table.
func (s *sqlBuilder) softOutcomes(rows, written string) string {
	return s.fill(`
SELECT {updated} AS op, {lastValues},
    (fate.op = {deleted} OR fate.cut IS NOT NULL) AS gone,
    CASE WHEN fate.op = {deleted} THEN fate.changed ELSE COALESCE(fate.cut, fate.changed) END AS changed
  FROM ({written}) AS written
  JOIN (SELECT * FROM ({timeline}) AS timeline {onlyLatest}) AS fate ON {sameKey}
  LEFT JOIN {table} AS earlier ON {deletedKey}
  WHERE written.op <> {deleted} OR {isStored}`,
		"lastValues", s.either(s.key, ",\n    ", "written.{c}", "CASE WHEN written.op = "+s.fill("{deleted}")+" THEN {earlier} ELSE written.{c} END AS {c}"),
		"written", written, "timeline", s.timeline(rows), "onlyLatest", s.fill(onlyLatest),
		"sameKey", each(s.key, " AND ", "fate.{c} = written.{c}"),
		"deletedKey", each(s.key, " AND ", "{earlier} = CASE WHEN written.op = "+s.fill("{deleted}")+" THEN written.{c} END"),
		"isStored", each(s.key[:1], "", "earlier.{name} IS NOT NULL"))
}
