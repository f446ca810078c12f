package snowflake

import (
	"fmt"

	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// views creates the table of steps, and the views that the Snowflake task and $live read. Each view builds on the views
// before it.
func (s script) views() []string {
	return []string{
		s.fill(`CREATE TABLE IF NOT EXISTS {steps} (slot BIGINT, lineage VARCHAR, step INTEGER, on_any INTEGER, on_none INTEGER, sql_text VARCHAR)`),
		s.fill(`
CREATE OR REPLACE VIEW {manifests} AS
SELECT staging.batch, staging.record:layout::BIGINT AS layout, staging.record
FROM {staging} AS staging JOIN {state} AS state ON staging.batch > state.applied
WHERE staging.file LIKE '%.json' AND staging.record:mirror::VARCHAR = state.mirror_id
QUALIFY ROW_NUMBER() OVER (PARTITION BY staging.batch ORDER BY staging.batch) = 1`),
		s.fill(`
CREATE OR REPLACE VIEW {listed} AS
SELECT manifests.batch, entry.value:name::VARCHAR AS file, entry.value:rows::BIGINT AS row_count
FROM {manifests} AS manifests, LATERAL FLATTEN(INPUT => manifests.record:files) AS entry`),
		// "whole" lists the batches whose files are completely loaded. A file can be seen half loaded, or be loaded
		// twice.
		s.fill(`
CREATE OR REPLACE VIEW {whole} AS
SELECT batch, layout FROM {manifests} WHERE batch NOT IN (
  SELECT listed.batch FROM {listed} AS listed
  LEFT JOIN (SELECT file, COUNT(DISTINCT record:n::BIGINT) AS row_count FROM {staging} GROUP BY file) AS loaded ON loaded.file = listed.file
  WHERE loaded.row_count IS DISTINCT FROM listed.row_count
)`),
		// "ready" is the last of the whole batches that follow the applied batch without a gap. A batch whose layout
		// the tables are not ready for is a barrier.
		s.fill(`
CREATE OR REPLACE VIEW {ready} AS
SELECT COALESCE(MAX(batch), 0) AS batch FROM (
  SELECT whole.batch, whole.batch - state.applied AS distance, ROW_NUMBER() OVER (ORDER BY whole.batch) AS place
  FROM {whole} AS whole JOIN {state} AS state ON whole.layout = state.layout AND state.migrating = 0
) AS numbered WHERE distance = place`),
		// A row belongs to the batch that lists its file. For a re-snapshot, that is a later batch than the file's name
		// says.
		s.fill(`
CREATE OR REPLACE VIEW {unapplied} AS
SELECT * FROM (
  SELECT listed.batch, record:n::BIGINT AS seq, record:t::VARCHAR AS lineage, record:d::BIGINT AS version,
    record:c::BIGINT AS commit_lsn, record:x::BIGINT AS xid, record:w::VARCHAR AS micros, record:l::BIGINT AS lsn,
    record:o::VARCHAR AS op, record:v AS vals, record:a::VARCHAR AS absent
  FROM {staging} AS staging JOIN {listed} AS listed ON listed.file = staging.file
) AS loaded
QUALIFY ROW_NUMBER() OVER (PARTITION BY lineage, seq ORDER BY seq) = 1`),
		// A table that receives no rows has no steps, and its $live must show no pending rows either.
		s.fill(`
CREATE OR REPLACE VIEW {pending} AS
SELECT * FROM {unapplied} WHERE batch <= (SELECT batch FROM {ready}) AND lineage IN (SELECT COLLATE(lineage, '') FROM {steps})`),
		s.fill(`CREATE OR REPLACE VIEW {due} AS SELECT * FROM {unapplied} WHERE batch <= (SELECT frontier FROM {state})`),
		s.fill(`
CREATE OR REPLACE VIEW {due_steps} AS
WITH touched AS (
  SELECT entry.value:lineage::VARCHAR AS lineage,
    {begun} * SIGN(SUM(entry.value:begun::BIGINT)) + {copied} * SIGN(SUM(entry.value:copied::BIGINT)) + {truncates} * SIGN(SUM(entry.value:truncates::BIGINT))
    + {inserted} * SIGN(SUM(entry.value:inserted::BIGINT)) + {changed} * SIGN(SUM(entry.value:changed::BIGINT)) + {partial} * SIGN(SUM(entry.value:partial::BIGINT)) AS activity
  FROM {manifests} AS manifests, LATERAL FLATTEN(INPUT => manifests.record:tables) AS entry
  WHERE manifests.batch <= (SELECT frontier FROM {state})
  GROUP BY 1
), weighed AS (
  SELECT steps.*, COALESCE(touched.activity, 0) + CASE WHEN state.swept IS NULL THEN {sweep} ELSE 0 END AS activity
  FROM {steps} AS steps JOIN {state} AS state ON state.frontier > state.applied LEFT JOIN touched ON touched.lineage = COLLATE(steps.lineage, '')
)
SELECT slot, step, sql_text FROM weighed WHERE BITAND(activity, on_any) <> 0 AND BITAND(activity, on_none) = 0`,
			"begun", fmt.Sprint(warehouse.Begun), "copied", fmt.Sprint(warehouse.Copied), "truncates", fmt.Sprint(warehouse.Truncates),
			"inserted", fmt.Sprint(warehouse.Inserted), "changed", fmt.Sprint(warehouse.Changed), "partial", fmt.Sprint(warehouse.Partial),
			"sweep", fmt.Sprint(warehouse.Sweep)),
	}
}

// apply returns the body of the Snowflake task: the transaction that applies whole batches. The first UPDATE locks out
// any other run. The second UPDATE fixes the frontier, since each statement would see the rows that were loaded since
// the statement before. The Snowflake stream only triggers the task. Reading the stream consumes all of it, including
// half-loaded batches, so the rows come from the staging table. The rows of a re-snapshot that is under way stay in the
// staging table.
func (s script) apply() string {
	return s.fill(`
EXECUTE IMMEDIATE $$
BEGIN
  BEGIN TRANSACTION;
  UPDATE {state} SET frontier = applied, swept = CASE WHEN swept >= {sweepCutoff} THEN swept END;
  INSERT INTO {staging} (batch) SELECT batch FROM {arrivals} WHERE FALSE;
  UPDATE {state} SET frontier = GREATEST(applied, (SELECT batch FROM {ready}));
  LET due CURSOR FOR SELECT sql_text FROM {due_steps} ORDER BY slot, step;
  FOR due_step IN due DO
    LET next_sql VARCHAR := due_step.sql_text;
    EXECUTE IMMEDIATE :next_sql;
  END FOR;
  {recordProgress};
  UPDATE {state} SET applied = frontier, swept = COALESCE(swept, CURRENT_TIMESTAMP), held_since = (
    SELECT MAX(record:held_since::BIGINT) FROM {manifests} WHERE batch = (SELECT frontier FROM {state})
  ) WHERE frontier > applied;
  DELETE FROM {staging} WHERE batch <= (SELECT applied FROM {state})
    AND NOT (file LIKE '%{heldInfix}%' AND batch >= (SELECT CASE held_since WHEN 0 THEN applied + 1 ELSE held_since END FROM {state}));
  COMMIT;
EXCEPTION
  WHEN OTHER THEN
    ROLLBACK;
    RAISE;
END;
$$`, "sweepCutoff", s.Ago(sweepInterval), "heldInfix", stage.PendingInfix, "recordProgress", s.recordProgress())
}
