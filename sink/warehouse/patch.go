package warehouse

import "strings"

// This file fills in absent values for DuckDB. The window functions of resolve.go would copy a large value once for
// each change, and need buffers for each column. Here only sequence numbers go through window functions, with a row for
// each absent value. A value is fetched at the end, and only for the changes that are wanted.

// absentIDs gives a row for the ID of each column that a change leaves out.
const absentIDs = "unnest(list_filter(range(1, length(absent) + 1), lambda i: absent[i] = '1'))"

// patchesTemplate continues a query that has "chains". "gaps" lists the absent values of the wanted changes. "sources"
// has, for a gap, the last earlier change of the same row that carries the value. Without such a change, the value
// comes from "stored", the mirrored table.
const patchesTemplate = `
placed AS MATERIALIZED (
    SELECT stays.*, COALESCE(chains.origin, stays.stay) AS origin FROM stays LEFT JOIN chains ON chains.stay = stays.stay
  ), wanted AS MATERIALIZED (
    SELECT * FROM placed {filter}
  ), staged AS NOT MATERIALIZED (
    SELECT * FROM {rows}
  ), gaps AS MATERIALIZED (
    SELECT seq, origin, ` + absentIDs + ` AS id FROM wanted WHERE absent IS NOT NULL
  ), sources AS MATERIALIZED (
    SELECT * FROM (
      SELECT seq, id, MAX(CASE WHEN vals[id] IS NOT NULL THEN seq END) OVER (PARTITION BY origin, id ORDER BY seq) AS source
      FROM (SELECT DISTINCT origin, id FROM gaps) JOIN placed USING (origin) JOIN staged USING (seq)
    ) SEMI JOIN gaps USING (seq, id) WHERE source IS NOT NULL
  ), sent AS (
    SELECT source, id, vals[id] AS value FROM (SELECT DISTINCT source, id FROM sources) JOIN staged ON staged.seq = source
  ), stored AS (
    SELECT placed.origin, {storedValues} FROM placed JOIN {table} AS earlier ON {firstKey}
    WHERE was_stored AND origin IN (SELECT origin FROM gaps)
  )`

// patches starts a query with the relations of patchesTemplate. The filter picks the wanted changes.
func (s *sqlBuilder) patches(rows, filter string) string {
	keys := s.fill("SELECT seq, op, absent, {keyValues} FROM {rows}", "keyValues", each(s.key, ", ", "{value} AS {c}"), "rows", rows)
	return s.rowIdentities(keys) + ", " + s.fill(patchesTemplate, "filter", filter, "rows", rows,
		"storedValues", each(s.large, ", ", "earlier.{name} AS {c}"), "firstKey", each(s.key, " AND ", "{earlier} = placed.{c}"))
}

// patched is the counterpart of resolved, for the changes that a filter picks. Where the value of a column in byDigest
// is absent, the value stays NULL, and its digest comes in a column d1, d2 and so on.
func (s *sqlBuilder) patched(rows, filter string, byDigest []column) string {
	sentValue, stored := "value", "stored"
	if byDigest != nil {
		sentValue = "CASE id " + each(byDigest, " ", "WHEN {id} THEN sha256({converted})") + " ELSE value END"
		stored = "(SELECT * REPLACE (" + each(byDigest, ", ", "sha256({c}) AS {c}") + ") FROM stored) AS stored"
	}
	filled := make([]string, len(s.columns))
	for i, c := range s.columns {
		pattern := "{value} AS {c}"
		switch {
		case c.in(byDigest):
			pattern = "CASE WHEN absent[{id}] = '1' THEN NULL ELSE {value} END AS {c}, CASE WHEN absent[{id}] = '1' THEN COALESCE(vals[{id}], stored.{c}) END AS d{id}"
		case c.in(s.large):
			pattern = "CASE WHEN from_table[{id}] THEN stored.{c} ELSE {value} END AS {c}"
		}
		filled[i] = each([]column{c}, "", pattern)
	}
	return s.fill(`
{patches}, fetched AS MATERIALIZED (
    SELECT source, id, {sentValue} AS value FROM sent
  ), patches AS (
    SELECT seq, map(list(id), list(value)) AS patch FROM sources JOIN fetched USING (source, id) GROUP BY seq
  ), patched AS (
    SELECT staged.* REPLACE (CASE WHEN patch IS NULL THEN vals ELSE list_transform(vals, lambda value, i: COALESCE(value, patch[i])) END AS vals), origin,
      list_transform(string_split(staged.absent, ''), lambda digit, i: digit = '1' AND patch[i] IS NULL) AS from_table
    FROM staged JOIN wanted USING (seq) LEFT JOIN patches USING (seq)
  ), changes AS (
    SELECT seq, op, {origins},
      {filled}
    FROM patched LEFT JOIN {stored} USING (origin)
  )`, "patches", s.patches(rows, filter), "sentValue", sentValue, "origins", originColumns, "filled", strings.Join(filled, ",\n      "), "stored", stored)
}
