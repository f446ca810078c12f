package warehouse

// storedLive returns the query of $live as its view holds it.
func (p Plan) storedLive(t *Table) string {
	if p.LiveAsText {
		return "FROM query(" + p.Literal(p.live(t)) + ")"
	}
	return p.live(t)
}

// live returns the query of $live: what the table would hold if the pending batches were applied.
func (p Plan) live(t *Table) string {
	p = p.inView(t.Schema)
	s := newSQLBuilder(p, t, p.Own("pending"))
	surviving := s.afterTruncation()
	if t.SoftDelete {
		surviving = ""
	}
	rows := s.fill("{own} AND op <> {truncated}") + surviving // A snapshot is never pending, since its batch is applied at once.
	s = s.overriding("intact", s.fill("(SELECT COUNT(*) FROM {own} AND op = {truncated}) = 0"),
		"named", each(s.withMarks().columns, ", ", "kept.{c} AS {name}"))

	switch {
	case len(s.key) > 0:
		return s.liveByKey(rows)
	case t.marked():
		return s.liveMarkedByCount(rows)
	case s.usesFingerprints():
		return s.liveByFingerprint(rows, s.fill("{intact}"))
	default:
		return s.liveByCount(rows)
	}
}

func (s *sqlBuilder) liveByKey(rows string) string {
	with, latest := s.outcomes(rows, true)
	touched, stays := "outcome", " AND "+s.fill("{intact}")
	if s.plan.BoundedMemory && len(s.large) > 0 { // The keys of "wanted" are enough, and spare DuckDB a copy of every column.
		touched = "wanted AS outcome"
	}
	if s.table.SoftDelete {
		stays = ""
	}
	return s.fill(`
{with}, outcome AS ({latest})
SELECT {named} FROM outcome AS kept WHERE kept.op <> {deleted}
UNION ALL
SELECT {stored} FROM {table} AS mirror LEFT JOIN {touched} ON {sameKey} WHERE outcome.op IS NULL{stays}`,
		"with", with, "latest", latest, "touched", touched, "stored", s.untouched("mirror"), "sameKey", s.sameKey(), "stays", stays)
}

func (s *sqlBuilder) liveByCount(rows string) string {
	return s.fill(`
{with}, {counts}
SELECT {named} FROM (SELECT {columns} FROM counted {remaining}) AS kept
UNION ALL
SELECT {stored} FROM {table} AS earlier LEFT JOIN removed ON {likeRemoved} WHERE removed.hit IS NULL AND {intact}`,
		"with", s.typedChanges(rows), "counts", s.counts(" WHERE "+s.fill("{intact}")), "remaining", s.fill(remaining),
		"stored", s.untouched("earlier"), "likeRemoved", s.likeRemoved())
}

// liveMarkedByCount is liveByCount for a table with marks. With soft deletion, only a pending snapshot hides stored rows.
func (s *sqlBuilder) liveMarkedByCount(rows string) string {
	present, marked := s.fill("{intact}"), ""
	if s.table.SoftDelete {
		present = s.fill("NOT earlier.{isDeleted} AND (SELECT COUNT(*) FROM {own} AND op = {truncated} AND version = {copy}) = 0")
		marked = "\nUNION ALL\n" + s.withMarks().fill("SELECT {names} FROM {table} WHERE {isDeleted}")
	}
	with, remaining := s.markedRows(rows, s.presentRows()+" AND "+present)
	return s.fill(`
{with}
SELECT {named} FROM ({remaining}) AS kept
UNION ALL
SELECT {stored} FROM {table} AS earlier LEFT JOIN removed ON {likeRemoved} WHERE removed.hit IS NULL AND {present}`,
		"with", with, "remaining", remaining, "stored", s.untouched("earlier"), "likeRemoved", s.likeRemoved(), "present", present) + marked
}

// untouched returns the values of a stored row that no pending change has, but which a pending truncation marks.
func (s *sqlBuilder) untouched(alias string) string {
	if !s.table.SoftDelete {
		return each(s.withMarks().columns, ", ", alias+".{name}")
	}
	marks := "{row}.{isDeleted} OR NOT ({intact})"
	if s.table.SyncedAt {
		marks += ",\n  CASE WHEN {row}.{isDeleted} OR {intact} THEN {row}.{syncedAt} ELSE (SELECT MIN({time}) FROM {own} AND op = {truncated}) END"
	}
	return each(s.columns, "", alias+".{name}, ") + s.fill(marks, "row", alias)
}
