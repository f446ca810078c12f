package warehouse

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
)

// DuckDB reads and checkpoints 2,048 rows at a time, so no memory limit allows
// for a $changes that repeats a megabyte in each row. Once an update leaves out
// so large a value, its column is deduplicated: the changes move to the table
// t$raw$changes, and t$changes becomes a view that shows the same rows as before.
// A change there has the SHA-256 digest of each value that it left out. The value
// itself is stored once, in a row with that digest and no _change_type.

// deduplicateBytes is the size from which $changes does not repeat a value.
const deduplicateBytes = 32 << 10

func (t *Table) deduplicates() bool {
	return t.Built.Changes > 0 && slices.ContainsFunc(slices.Concat(t.Columns, t.Retired), func(c Column) bool { return c.Deduplicated })
}

// digests returns the column that holds the digests of a deduplicated column's values.
func (c Column) digests() Column {
	return Column{Tag: -c.Tag, Name: tempName("digest", c.Tag), Type: textType}
}

// recordByDigest returns the steps that add changes with absent values to $changes, and store each new value once.
func (s *sqlBuilder) recordByDigest() (steps []Step) {
	recorder := *s
	recorder.columns = slices.Clone(s.columns)
	var deduplicated []column
	for _, c := range s.large {
		if c.digests == "" {
			continue
		}
		deduplicated = append(deduplicated, c)
		recorder.columns = append(recorder.columns, column{id: -c.id, alias: "d" + strconv.Itoa(c.id), inChanges: c.digests})
		steps = append(steps, Step{Any: Partial, SQL: s.fill(`
INSERT INTO {history} ({digests}, {inChanges})
{patches}
SELECT DISTINCT ON (digest) sha256(value) AS digest, value FROM (
  SELECT {converted} AS value FROM sent WHERE id = {id}
  UNION ALL
  SELECT {c} FROM stored WHERE {c} IS NOT NULL AND origin IN (SELECT origin FROM gaps WHERE id = {id})
) WHERE digest NOT IN (SELECT {digests} FROM {history} WHERE _change_type IS NULL AND {digests} IS NOT NULL)`,
			append(c.placeholders(), "patches", s.patches(s.streamedRows(), ""))...)})
	}
	return append(steps, Step{Any: Partial, SQL: recorder.record(s.patched(s.streamedRows(), "", deduplicated))})
}

// expireValues returns the steps that delete the values that no change refers to any more.
func (s *sqlBuilder) expireValues() (steps []Step) {
	for _, c := range slices.Concat(s.table.Columns, s.table.Retired) {
		if c.Deduplicated {
			steps = append(steps, Step{Any: Sweep, SQL: s.fill(`
DELETE FROM {history} WHERE _change_type IS NULL AND {digests} IS NOT NULL
  AND {digests} NOT IN (SELECT {digests} FROM {history} WHERE _change_type IS NOT NULL AND {digests} IS NOT NULL)`, "digests", s.plan.Quote(c.digests().Name))})
		}
	}
	return steps
}

// deleteOrphans removes the rows that held the values of a deduplicated column which a migration has dropped. Without
// the view, those rows would show as changes, and never expire.
func (p Plan) deleteOrphans(old, t *Table) []Statement {
	conditions, dropsAny := []string{"_change_type IS NULL"}, false
	for _, c := range slices.Concat(old.Columns, old.Retired) {
		if _, kept := withTag(t.changeColumns(), c.Tag); c.Deduplicated && kept {
			conditions = append(conditions, p.Quote(c.digests().Name)+" IS NULL")
		} else if c.Deduplicated {
			dropsAny = true
		}
	}
	if !dropsAny {
		return nil
	}
	return repeatable("DELETE FROM " + p.name(t, t.changesTableSuffix()).In(p) + " WHERE " + strings.Join(conditions, " AND "))
}

// changesView returns the query of a $changes that is a view.
func (p Plan) changesView(t *Table) string {
	p = p.inView(t.Schema)
	history := p.name(t, rawChangesSuffix).In(p)
	var values, joins []string
	for _, field := range changeFields {
		values = append(values, "change."+field.Name)
	}
	for _, c := range slices.Concat(t.Columns, t.Retired) {
		names := []string{"name", p.Quote(c.InChanges), "digests", p.Quote(c.digests().Name),
			"once", "once" + strconv.Itoa(c.Tag), "history", history}
		if !c.Deduplicated {
			values = append(values, sqlgen.Fill("change.{name}", names...))
			continue
		}
		values = append(values, sqlgen.Fill("COALESCE(change.{name}, {once}.{name}) AS {name}", names...))
		joins = append(joins, sqlgen.Fill("LEFT JOIN (SELECT {digests}, {name} FROM {history} WHERE _change_type IS NULL) AS {once} ON {once}.{digests} = change.{digests}", names...))
	}
	return "SELECT " + strings.Join(values, ", ") + "\nFROM " + history + " AS change\n" +
		strings.Join(joins, "\n") + "\nWHERE change._change_type IS NOT NULL"
}
