package snowflake

import (
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// This file writes the statements that fill the loading tables. sink/warehouse/snapshot.go says what those are for.

func (s script) createLedger(logID string) string {
	return s.fill(`
CREATE TRANSIENT TABLE IF NOT EXISTS {ledger} (name VARCHAR COLLATE '', row_count BIGINT) AS
SELECT {log}, NULL::BIGINT`, "ledger", s.Own(warehouse.LedgerTable), "log", s.Literal(logID))
}

// copyStep returns the step that adds some files to a loading table, which then has total rows.
func (s script) copyStep(l warehouse.SnapshotLoad, paths []string, total string) string {
	var columns, files []string
	for _, c := range l.FileColumns() {
		columns = append(columns, c.Name+" "+s.ColumnType(storedInParquet(c.Type)))
	}
	for _, path := range paths {
		files = append(files, s.Literal(path))
	}
	// By default, a text that is \N would load as NULL.
	load := s.fill(`
CREATE OR REPLACE TEMPORARY TABLE {files} ({columns}) DATA_RETENTION_TIME_IN_DAYS = 0;
  COPY INTO {files} FROM @{batches}
  FILES = ({paths})
  FILE_FORMAT = (TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ())
  MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE ON_ERROR = ABORT_STATEMENT PURGE = {purge};`,
		"files", s.Own(warehouse.FilesTable), "columns", strings.Join(columns, ", "), "paths", strings.Join(files, ", "),
		"purge", strings.ToUpper(fmt.Sprint(!s.usesSnowpipe())))
	return s.step("\n  "+load, l.Insert(l.FileRows(s.Own(warehouse.FilesTable))), l.Name().In(s), total)
}

// storedInParquet returns the type that a snapshot file has for the values of a type.
func storedInParquet(t warehouse.Type) warehouse.Type {
	switch t.Kind {
	case envelope.JSON:
		return warehouse.Type{Kind: envelope.Text}
	case envelope.Date, envelope.Time, envelope.Timestamp, envelope.TimestampTZ:
		return warehouse.Type{Kind: envelope.Int64}
	default:
		return t
	}
}

// stagedStep returns the step that adds the snapshot's rows that are in a batch's data files.
func (s script) stagedStep(l warehouse.SnapshotLoad, batch, total int64) string {
	rows := l.StagedRows(s.fill("(SELECT * FROM {unapplied} WHERE batch = {batch}) AS first_batch", "batch", fmt.Sprint(batch)))
	return s.step("", l.Insert(rows), l.Name().In(s), fmt.Sprint(total))
}

// changesStep returns the step that applies a batch's changes to a loading table, and notes that in the ledger.
func (s script) changesStep(l warehouse.SnapshotLoad, changes []string) string {
	ledger, name := s.Own(warehouse.LedgerTable), s.Literal(l.Table.Loading)
	note := "INSERT INTO " + ledger + " SELECT " + name + ", COUNT(*) FROM " + l.Name().In(s)
	return s.step("", append(changes, note), ledger+" WHERE name = "+name, "1")
}

// step returns a transaction that commits only if a relation then has some number of rows. So a step has its effect
// once, even if a process that seemed dead is still running it. It is a block, which Snowflake ends by itself.
func (s script) step(before string, statements []string, counted, rows string) string {
	block := s.fill(`
DECLARE
  miscounted EXCEPTION (-20010, 'A loading table does not have the rows that the manifest counts');
BEGIN{before}
  BEGIN TRANSACTION;
  UPDATE {ledger} SET name = name;
  {statements};
  LET difference INTEGER := (SELECT ABS(COUNT(*) - {rows}) FROM {counted});
  IF (difference > 0) THEN
    RAISE miscounted;
  END IF;
  COMMIT;
EXCEPTION
  WHEN OTHER THEN
    ROLLBACK;
    RAISE;
END;`, "before", before, "ledger", s.Own(warehouse.LedgerTable), "statements", strings.Join(statements, ";\n  "), "counted", counted, "rows", rows)
	if strings.Contains(block, "$$") { // A column's name or default has it.
		return "EXECUTE IMMEDIATE " + snowsql.Literal(block)
	}
	return "EXECUTE IMMEDIATE $$\n" + block + "\n$$"
}

func (s script) dropFilesTable() string { return "DROP TABLE IF EXISTS " + s.Own(warehouse.FilesTable) }

// dropLoading returns the statements that drop loading tables, and remove any file that a failed step has left in an
// internal stage.
func (s script) dropLoading(names []string) []string {
	switch {
	case names == nil:
		return nil
	case s.usesSnowpipe():
		return s.dropLoadingTables(names)
	default:
		return append([]string{s.fill(`REMOVE @{batches} PATTERN = '.*[.]parquet'`)}, s.dropLoadingTables(names)...)
	}
}

// dropLoadingTables drops the ledger last, so that every loading table is known to be of the ledger's log.
func (s script) dropLoadingTables(names []string) (statements []string) {
	for _, name := range names {
		if !strings.EqualFold(name, warehouse.LedgerTable) {
			statements = append(statements, "DROP TABLE IF EXISTS "+s.Schema()+"."+s.Quote(name))
		}
	}
	return append(statements, "DROP TABLE IF EXISTS "+s.Own(warehouse.LedgerTable))
}
