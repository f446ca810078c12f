package recipe

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

const (
	op     = `_record:"op"::VARCHAR`
	offset = `_record:"offset"::BIGINT`
	// valueFiles matches the files of record values, and not the files of keys and headers.
	valueFiles = `'.*[0-9][.]json([.]gz)?'`
)

// fill is sqlgen.Fill with the placeholders that all of the table's templates share.
func (t *table) fill(template string, pairs ...string) string {
	return sqlgen.Fill(template, append(pairs,
		"table", t.name, "staging", t.staging, "pipe", t.pipe, "stream", t.stream, "changes", t.changes, "unfilled", t.unfilled,
		"topic", t.sample.Topic, "key", each(t.key, ", ", "{name}"), "op", op, "offset", offset,
	)...)
}

func (t *table) statements() []string {
	load := t.fill(`
COPY INTO {staging} (_record, _file)
FROM (SELECT $1, METADATA$FILENAME FROM @{stage}/{topic}/)
PATTERN = `+valueFiles+`
FILE_FORMAT = (FORMAT_NAME = {format})`, "stage", t.own("files"), "format", snowsql.Literal(t.own("json_lines")))

	statements := []string{
		t.fill(`
-- Topic {topic}

CREATE TABLE IF NOT EXISTS {table} (
  {columns}
)`, "columns", each(t.columns, ",\n  ", "{name} {type}{collation}")),
		t.fill(`CREATE TABLE IF NOT EXISTS {staging} (_record VARIANT, _file VARCHAR)`),
		t.fill(`
-- The staged changes, typed. Where Debezium may leave out a large value, NAME$AT is the offset unless it did.
-- A change in which a column has another type is left out, and the task stops at it.
CREATE OR REPLACE VIEW {changes} COPY GRANTS AS
SELECT
  {op} AS _op,
  _record:"partition"::BIGINT AS _partition,
  {offset} AS _offset,
  {columns}{sent}
FROM {staging}
WHERE NOT ({retyped})`, "retyped", t.retyped(), "columns", each(t.columns, ",\n  ", "{value} AS {name}"), "sent", each(t.large, "", ",\n  {sent} AS {at}")),
	}
	if t.large != nil {
		statements = append(statements, t.fill(`
-- The rows that have NULL for a value which no staged change holds. A file that is late soon mends that.
CREATE OR REPLACE VIEW {unfilled} COPY GRANTS AS
SELECT {key} FROM {changes} AS changes
GROUP BY {key}
HAVING MAX_BY(_op, _offset) <> 'd' AND (
  {lacking}
)`, "lacking", each(t.large, "\n  OR ", "(MAX({at}) IS DISTINCT FROM MAX(_offset) AND MAX_BY(changes.{name}, {at}) IS NULL)")))
	}
	return slices.Concat(statements, []string{
		t.fill(`
-- A new stream starts with all that is staged, so every row is worked out again.
CREATE OR REPLACE STREAM {stream} ON TABLE {staging} APPEND_ONLY = TRUE SHOW_INITIAL_ROWS = TRUE`),
		t.fill(`CREATE PIPE IF NOT EXISTS {pipe} AUTO_INGEST = TRUE AS`) + "\n" + load,
		"-- The files that are older than the pipe. One that loads twice does no harm.\n" + load + "\nLOAD_UNCERTAIN_FILES = TRUE",
	}, snowsql.Task(t.task, t.Warehouse, t.Interval, t.stream, t.body()))
}

// retyped returns a condition that is true of a staged record that the plan would misread. The records of a topic
// without schemas have no types to compare.
func (t *table) retyped() string {
	return `_record:"types" IS NOT NULL AND (` + each(t.columns, "\n    OR ", "{retyped}") + ")"
}

// body returns the body of the Snowflake task. The task fails at changes that offsets cannot put in order, and at a
// value that would be misread.
func (t *table) body() string {
	truncation := `_record:"partition"::BIGINT > 0`
	if t.sample.Partitions > 1 {
		truncation = op + " = 't'"
	}
	return t.fill(`
EXECUTE IMMEDIATE $$
DECLARE
  keyless EXCEPTION (-20001, 'A record of topic {topic} lacks its key. The key.converter of the sink must read keys as structs.');
  foreign_file EXCEPTION (-20002, 'Staging has records from another folder than that of topic {topic}. Drop the pipe, staging and the table, and run this again.');
  unordered EXCEPTION (-20003, 'Topic {topic} has a key in two partitions, a TRUNCATE among several, or more than it had. Snapshot the table into a new topic.');
  retyped EXCEPTION (-20004, 'A column of topic {topic} has changed its type, scale or unit. Snapshot the table into a new topic, and make a new plan.');
  inexact EXCEPTION (-20005, 'A record of topic {topic} lacks a value that its format cannot hold, such as NaN in a decimal. Use tailrace mirror run for this topic.');
  routed EXCEPTION (-20006, 'Topic {topic} has several source tables, and a TRUNCATE of one. Use tailrace mirror run for this topic.');
BEGIN
  BEGIN TRANSACTION;
  LET of_other_types INTEGER := (SELECT COUNT(*) FROM {stream} WHERE {retyped});
  IF (of_other_types > 0) THEN
    RAISE retyped;
  END IF;
  LET with_exact_text INTEGER := (SELECT COUNT(*) FROM {stream} WHERE _record:"exact"::VARCHAR IS NOT NULL AND (
    {inexact}
  ));
  IF (with_exact_text > 0) THEN
    RAISE inexact;
  END IF;
  LET other_tables INTEGER := (SELECT COUNT(DISTINCT _record:"table"::VARCHAR) - 1 FROM {staging} WHERE EXISTS (SELECT 1 FROM {staging} WHERE {op} = 't'));
  IF (other_tables > 0) THEN
    RAISE routed;
  END IF;
  LET without_key INTEGER := (SELECT COUNT(*) FROM {stream} WHERE {op} <> 't' AND ({nullKey}));
  IF (without_key > 0) THEN
    RAISE keyless;
  END IF;
  LET from_elsewhere INTEGER := (SELECT COUNT(*) FROM {stream} WHERE NOT CONTAINS(_file, {folder}));
  IF (from_elsewhere > 0) THEN
    RAISE foreign_file;
  END IF;
  LET strays INTEGER := (SELECT COUNT(*) FROM (
    SELECT 1 FROM {changes} WHERE ({key}) IN ({touched}) GROUP BY {key} HAVING MIN(_partition) < MAX(_partition)
    UNION ALL SELECT 1 FROM {stream} WHERE {truncation}
  ) AS found);
  IF (strays > 0) THEN
    RAISE unordered;
  END IF;

  -- Each key with news takes its last change, and each value its last that was sent.
  {merge};

  -- Only those changes can ever matter again. Remove this statement to keep them all.
  {prune};
  COMMIT;
EXCEPTION
  WHEN OTHER THEN
    ROLLBACK;
    RAISE;
END;
$$`, "retyped", t.retyped(), "nullKey", each(t.key, " OR ", "{value} IS NULL"), "folder", snowsql.Literal(strings.TrimPrefix(t.Sink.root.Path+"/"+t.sample.Topic+"/", "/")),
		"inexact", each(t.columns, "\n    OR ", "{inexact}"), "truncation", truncation,
		"touched", t.touched(), "merge", t.merge(), "prune", t.prune())
}

// touched returns the query for the keys that have new changes.
func (t *table) touched() string {
	return t.fill("SELECT {values} FROM {stream} WHERE {op} <> 't'", "values", each(t.key, ", ", "{value}"))
}

func (t *table) merge() string {
	touched, gone := t.touched(), "MAX_BY(_op, _offset) = 'd'"
	if t.sample.Partitions == 1 { // With one partition, offsets also order a TRUNCATE among the changes.
		touched += "\n      " + t.fill("UNION SELECT {key} FROM {changes} WHERE _op <> 't' AND EXISTS (SELECT 1 FROM {stream} WHERE {op} = 't')")
		gone += " OR " + t.fill("MAX(_offset) < (SELECT COALESCE(MAX(_offset), -1) FROM {changes} WHERE _op = 't')")
	}
	var latest []string
	for _, f := range t.columns {
		switch {
		case slices.Contains(t.key, f):
			latest = append(latest, f.name)
		case f.at != "":
			latest = append(latest, each([]field{f}, "", "MAX_BY(changes.{name}, {at}) AS {name}"))
		default:
			latest = append(latest, each([]field{f}, "", "MAX_BY(changes.{name}, _offset) AS {name}"))
		}
	}
	return t.fill(`
  MERGE INTO {table} AS mirror
  USING (
    SELECT
      {gone} AS _gone,
      {latest}
    FROM {changes} AS changes
    WHERE ({key}) IN (
      {touched}
    )
    GROUP BY {key}
  ) AS latest
  ON {sameKey}
  WHEN MATCHED AND latest._gone THEN DELETE
  WHEN MATCHED THEN UPDATE SET {assignments}
  WHEN NOT MATCHED AND NOT latest._gone THEN INSERT ({names}) VALUES ({values})`,
		"gone", gone, "latest", strings.Join(latest, ",\n      "), "touched", touched,
		"sameKey", each(t.key, " AND ", "{stored} = latest.{name}"),
		"assignments", each(t.columns, ", ", "{name} = latest.{name}"),
		"names", each(t.columns, ", ", "{name}"), "values", each(t.columns, ", ", "latest.{name}"))
}

// prune returns the statement that deletes the staged changes which later changes have superseded.
func (t *table) prune() string {
	return t.fill(`
  DELETE FROM {staging}
  USING (
    SELECT {key}, MAX(_offset) AS _offset{sent}
    FROM {changes}
    WHERE ({key}) IN ({touched})
    GROUP BY {key}
    HAVING MIN(_partition) = MAX(_partition)
  ) AS needed
  WHERE {sameKey} AND {offset} < needed._offset AND {offset} NOT IN (needed._offset{neededSent})`,
		"sent", each(t.large, "", ", COALESCE(MAX({at}), -1) AS {at}"), "neededSent", each(t.large, "", ", needed.{at}"),
		"touched", t.touched(), "sameKey", each(t.key, " AND ", "{value} = needed.{name}"))
}
