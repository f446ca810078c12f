// Package currentstate writes the SQL that takes a changelog to its table's rows. It does no I/O.
package currentstate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/sink/iceberg"
)

// Dialect is what differs between engines.
type Dialect interface {
	Quote(name string) string
	// LastKnown is the window function that gives the last of a value that is not NULL.
	LastKnown(value string) string
	// Uncollated returns a value of the Stored table that compares byte by byte, whatever its column's collation.
	Uncollated(t iceberg.Type, stored string) string
	// Constant returns the value that has some text, in the form of the type's Kind.
	Constant(t iceberg.Type, text string) string
}

// Query is about the rows of a changelog that lie between two positions.
type Query struct {
	Dialect
	Changelog *iceberg.Changelog
	// From is the changelog's name in SQL.
	From string
	// Bounds is a query of one row: the positions applied, which is left out, and frontier.
	Bounds string
	// Stored names a table with the rows as of applied. Without one, that is 0.
	Stored string
	// NoRecursion does not follow an unchanged value through a change of key, so it is only for a changelog with NoKeyChains.
	NoRecursion bool
}

// Rows returns the query of the table's rows at the frontier.
func (q Query) Rows() string {
	rows := q.with() + "\nSELECT " + q.each(q.Changelog.Columns, ", ", "{c} AS {name}") + " FROM outcome"
	if q.Stored == "" {
		return rows
	}
	return rows + q.expand(`
UNION ALL
SELECT {stored} FROM stored LEFT JOIN touched ON {isTouched} WHERE touched.place IS NULL`)
}

// Apply returns the statements that take Stored to the frontier. Each row that a
// change touches is deleted, and put back as it has become: SQL cannot delete some of several equal rows.
func (q Query) Apply() []string {
	return []string{
		q.expand(`
DELETE FROM {table} WHERE EXISTS (
  SELECT 1 FROM {changelog} AS changelog JOIN ({bounds}) AS bounds ON {within} WHERE _op = 'T' AND _copy IS NOT NULL
)`)[1:],
		// The first condition is NOT remains, written so that the join stays a hash join.
		q.expand(`
MERGE INTO {table} AS mirror
USING (
{with}
SELECT {columns}, TRUE AS remains FROM outcome
UNION ALL
SELECT {keysAlone}, FALSE FROM touched
) AS result
ON {notRemaining} AND {same}
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND result.remains THEN INSERT ({names}) VALUES ({results})`,
			"{with}", q.with(), "{keysAlone}", q.either(q.identity(), ", ", "{c}", "NULL"),
			"{notRemaining}", q.each(q.identity()[:1], "", "(mirror.{name} IS NULL) = CASE WHEN NOT result.remains THEN result.{c} IS NULL END"),
			"{same}", q.each(q.identity(), " AND ", "{mirror} "+q.equals()+" result.{c}"),
			"{names}", q.each(q.Changelog.Columns, ", ", "{name}"), "{results}", q.each(q.Changelog.Columns, ", ", "result.{c}"))[1:],
	}
}

// Large returns the fields that an update may leave out.
func Large(c *iceberg.Changelog) (ids []int) {
	for _, id := range c.Columns {
		if c.Field(id).Large && len(c.Key) > 0 && !slices.Contains(c.Key, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// identity returns the fields that tell one row from another.
func (q Query) identity() []int {
	if len(q.Changelog.Key) == 0 {
		return q.Changelog.Columns
	}
	return q.Changelog.Key
}

func (q Query) equals() string {
	if len(q.Changelog.Key) == 0 {
		return "IS NOT DISTINCT FROM"
	}
	return "="
}

// with ends in "outcome": all the rows at the frontier or, given Stored, those that have been "touched".
func (q Query) with() string {
	opening, parts := "WITH ", []string{sinceTruncation}
	if q.Stored == "" {
		parts = append(parts, "changes AS (SELECT * FROM fresh)")
	} else {
		parts = append(parts, withStored)
	}
	switch {
	case len(q.Changelog.Key) == 0:
		parts = append(parts, counted)
	case Large(q.Changelog) == nil:
		parts = append(parts, "filled AS (SELECT * FROM changes)", latest)
	case q.NoRecursion:
		parts = append(parts, stays, "lives AS (SELECT stays.*, stay AS life FROM stays)", needed, filled, latest)
	default:
		opening, parts = "WITH RECURSIVE ", append(parts, stays, lives, needed, filled, latest)
	}
	return opening + q.expand(strings.Join(parts, ", "))
}

const sinceTruncation = `ranged AS (
  SELECT _op AS op, _position AS place, _copy AS lineage, _unchanged AS unchanged, {logged}
  FROM {changelog} AS changelog JOIN ({bounds}) AS bounds ON {within} WHERE _copy IS NOT NULL
), truncation AS (
  SELECT MAX(place) AS place, MAX(lineage) AS lineage FROM ranged WHERE op = 'T'
), fresh AS (
  SELECT op, ranged.place, unchanged, {columns} FROM ranged CROSS JOIN truncation
  WHERE truncation.place IS NULL OR (ranged.place > truncation.place AND ranged.lineage = truncation.lineage)
)`

// A stored row counts as one more change, before all the others.
const withStored = `touched AS (
  SELECT {identity}, MIN(place) AS place FROM fresh GROUP BY {identity}
), stored AS (
  SELECT {earlier} FROM {table} AS earlier CROSS JOIN truncation WHERE truncation.place IS NULL
), changes AS (
  SELECT * FROM fresh UNION ALL SELECT 'R', -touched.place, NULL, {stored} FROM stored JOIN touched ON {isTouched}
)`

// A stay is a row's time under one key, which a delete ends.
const stays = `stays AS (
  SELECT changes.*, COALESCE(
    2 * MAX(CASE WHEN op = 'D' THEN place END) OVER (PARTITION BY {identity} ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
    2 * MIN(place) OVER (PARTITION BY {identity}) + 1) AS stay
  FROM changes
)`

// A key change is a delete, and an insert at the next position. A life is the stays that those link.
const lives = `links AS (
  SELECT arrival.stay, departure.stay AS previous
  FROM stays AS arrival JOIN stays AS departure ON departure.place = arrival.place - 1
  WHERE arrival.op = 'I' AND departure.op = 'D' AND arrival.unchanged IS NOT NULL
), chains (stay, life) AS (
  SELECT links.stay, links.previous FROM links LEFT JOIN links AS older ON older.stay = links.previous WHERE older.stay IS NULL
  UNION ALL
  SELECT links.stay, chains.life FROM chains JOIN links ON links.previous = chains.stay
), lives AS (
  SELECT stays.*, COALESCE(chains.life, stays.stay) AS life FROM stays LEFT JOIN chains ON chains.stay = stays.stay
)`

// Only a key's last change and the last value of each large column count. Filling in any other row would repeat a large value for nothing.
const needed = `needed AS (
  SELECT * FROM lives
  QUALIFY place = MAX(place) OVER (PARTITION BY {identity})
    OR {lastSent}
)`

// An unchanged value is never NULL, or it would have been sent.
const filled = `filled AS (
  SELECT op, place,
    {filled}
  FROM needed
)`

const latest = `outcome AS (
  SELECT {columns} FROM filled QUALIFY ROW_NUMBER() OVER (PARTITION BY {identity} ORDER BY place DESC) = 1 AND op <> 'D'
)`

// Without a key, only the number of equal rows means anything.
const counted = `outcome AS (
  SELECT {columns} FROM changes
  QUALIFY ROW_NUMBER() OVER (PARTITION BY {columns} ORDER BY place) <= SUM(CASE op WHEN 'D' THEN -1 ELSE 1 END) OVER (PARTITION BY {columns})
)`

// expand fills a template in one pass, so that braces in a name mean nothing.
func (q Query) expand(template string, more ...string) string {
	all := q.Changelog.Columns
	return strings.NewReplacer(append(more,
		"{changelog}", q.From, "{table}", q.Stored, "{bounds}", q.Bounds,
		"{within}", "changelog._position > bounds.applied AND changelog._position <= bounds.frontier",
		"{columns}", q.each(all, ", ", "{c}"), "{identity}", q.each(q.identity(), ", ", "{c}"), "{stored}", q.each(all, ", ", "stored.{c}"),
		"{logged}", q.each(all, ", ", "{logged} AS {c}"), "{earlier}", q.each(all, ", ", "{earlier} AS {c}"),
		"{isTouched}", q.each(q.identity(), " AND ", "stored.{c} "+q.equals()+" touched.{c}"),
		"{lastSent}", q.each(Large(q.Changelog), "\n    OR ", "place = MAX(CASE WHEN {c} IS NOT NULL THEN place END) OVER (PARTITION BY life)"),
		"{filled}", q.either(Large(q.Changelog), ",\n    ",
			"CASE WHEN SUBSTR(unchanged, {id}, 1) = '1' THEN "+q.LastKnown("{c}")+
				" OVER (PARTITION BY life ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE {c} END AS {c}", "{c}"),
	)...).Replace(template)
}

// each fills a template for some fields, which go by their ids until the last SELECT.
func (q Query) each(ids []int, separator, template string) string {
	parts := make([]string, len(ids))
	for i, id := range ids {
		f := q.Changelog.Field(id)
		name := q.Quote(f.Name)
		parts[i] = strings.NewReplacer("{c}", fmt.Sprint("c", id), "{id}", strconv.Itoa(id), "{name}", name, "{logged}", q.logged(f),
			"{mirror}", q.Uncollated(f.Type, "mirror."+name), "{earlier}", q.Uncollated(f.Type, "earlier."+name)).Replace(template)
	}
	return strings.Join(parts, separator)
}

// logged returns a field's value in a row of the changelog, which may be older than the column.
func (q Query) logged(f *iceberg.Field) string {
	value := "changelog." + q.Quote(f.Name)
	if f.Fill.Before == 0 || f.Fill.Lineage != q.Changelog.Lineage {
		return value
	}
	return fmt.Sprintf("CASE WHEN changelog._position < %d THEN %s ELSE %s END", f.Fill.Before, q.Constant(f.Type, f.Fill.Text), value)
}

// either is each for all the columns, with one template for the chosen and one for the rest.
func (q Query) either(chosen []int, separator, ifChosen, otherwise string) string {
	var parts []string
	for _, id := range q.Changelog.Columns {
		template := otherwise
		if slices.Contains(chosen, id) {
			template = ifChosen
		}
		parts = append(parts, q.each([]int{id}, "", template))
	}
	return strings.Join(parts, separator)
}
