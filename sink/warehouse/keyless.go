package warehouse

// In a table without a key, the marks tell equal rows apart, so it is not enough to count them. A deleted row stays as
// a marked copy. The old row of an update does not, since the row still exists.

// presentRows returns a query for the stored rows that the source has, under their aliases. It ends with a WHERE clause.
// Each row has the time of its last change as "began", if the table has that time.
func (s *sqlBuilder) presentRows() string {
	began, present := "CAST(NULL AS "+s.plan.SQLType(timestampType)+")", "TRUE"
	if s.table.SyncedAt {
		began = s.fill("{syncedAt}")
	}
	if s.table.SoftDelete {
		present = s.fill("NOT {isDeleted}")
	}
	return s.fill("SELECT {stored}, 0 AS id, {began} AS began FROM {table} AS earlier WHERE {present}",
		"stored", each(s.columns, ", ", "{earlier} AS {c}"), "began", began, "present", present)
}

// markedRows returns the query for the rows that take the place of all stored rows that equal a deleted row. It comes in
// two parts: a WITH clause that has "removed", and the SELECT that follows.
func (s *sqlBuilder) markedRows(rows, stored string) (with, remaining string) {
	kept := "ended IS NULL"
	if s.table.SoftDelete {
		kept = s.fill("ended IS NULL OR after_end IS DISTINCT FROM {moved}")
	}
	return s.typedChanges(rows) + ", " + s.spansByCount(rows, stored),
		s.fill("SELECT {columns}, ended IS NOT NULL AS gone, COALESCE(ended, began) AS changed FROM spans WHERE {kept}", "kept", kept)
}

// mergeMarkedByCount is mergeByCount for a table with marks.
func (s *sqlBuilder) mergeMarkedByCount(rows string) string {
	return s.replaceEqualRows(s.markedRows(rows, s.presentRows()))
}

// replaceEqualRows returns a MERGE that deletes each present row that equals a row of "removed", and inserts the
// remaining rows, which come with "gone" and "changed".
func (s *sqlBuilder) replaceEqualRows(with, remaining string) string {
	present := ""
	if s.table.SoftDelete {
		present = " AND NOT mirror." + s.fill("{isDeleted}")
	}
	marked := s.withMarks()
	return s.fill(`
MERGE INTO {table} AS mirror
USING (
  {with}
  SELECT {columns}, gone, changed, TRUE AS remains FROM ({remaining}) AS remaining
  UNION ALL
  SELECT {columns}, NULL, NULL, FALSE FROM removed
) AS outcome
ON {notRemaining} AND {sameRow}
WHEN MATCHED{present} THEN DELETE
WHEN NOT MATCHED AND outcome.remains THEN INSERT ({written}) VALUES ({outcomes})`,
		"with", with, "remaining", remaining, "notRemaining", notRemaining(s.columns), "sameRow", s.sameRow(), "present", present,
		"written", marked.fill("{names}"), "outcomes", each(marked.columns, ", ", "outcome.{c}"))
}
