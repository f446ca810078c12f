package snowflake

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

func (s script) setup() []string {
	return []string{
		"CREATE SCHEMA IF NOT EXISTS " + s.ownSchema(),
		s.fill(`CREATE TABLE IF NOT EXISTS {progress} (changelog VARCHAR, definition VARCHAR, applied BIGINT, frontier BIGINT, `+
			`format_version INTEGER DEFAULT {format})`, "format", strconv.Itoa(format)),
		s.fill(`CREATE TABLE IF NOT EXISTS {steps} (changelog VARCHAR, step INTEGER, sql_text VARCHAR)`),
		s.fill(`CREATE TABLE IF NOT EXISTS {columns} (changelog VARCHAR, name VARCHAR, field_id INTEGER, table_id VARCHAR, column_id INTEGER)`),
	}
}

// readiness creates the views that find the last checkpoint of which Snowflake sees every row. They are needed because
// Snowflake refreshes each Iceberg table separately.
func (s script) readiness() []string {
	if !s.has(Task) {
		return nil
	}
	counts := []string{"SELECT '' AS changelog, 0 AS row_count"}
	for _, c := range s.Changelogs {
		counts = append(counts, fmt.Sprintf("SELECT %s, COUNT(*) FROM %s", changelogLiteral(c), s.iceberg(c.Name)))
	}
	return []string{
		s.fill(`
CREATE OR REPLACE VIEW {unseen} AS
SELECT spans.cut, spans.next_cut FROM (
  SELECT changelog, cut, row_count, LEAD(cut) OVER (PARTITION BY changelog ORDER BY cut) AS next_cut FROM {cuts}
) AS spans JOIN (
  {counts}
) AS seen ON seen.changelog = spans.changelog AND seen.row_count < spans.row_count`, "counts", strings.Join(counts, "\n  UNION ALL ")),
		s.fill(`
CREATE OR REPLACE VIEW {pending} AS
WITH whole AS (
  SELECT MAX(cuts.cut) AS cut FROM {cuts} AS cuts
  LEFT JOIN {unseen} AS unseen ON cuts.cut >= unseen.cut AND cuts.cut < COALESCE(unseen.next_cut, cuts.cut + 1)
  WHERE unseen.cut IS NULL
), reached AS (
  SELECT cuts.changelog, MAX(cuts.position) AS ready FROM {cuts} AS cuts JOIN whole ON cuts.cut <= whole.cut GROUP BY cuts.changelog
)
SELECT progress.changelog, progress.applied, COALESCE(reached.ready, 0) AS ready
FROM {progress} AS progress LEFT JOIN reached ON reached.changelog = progress.changelog AND progress.definition IS NOT NULL`),
	}
}

// start starts the Snowflake task. A Snowflake stream that is left unread for long goes stale, so each start replaces
// it.
func (s script) start() []string {
	return append([]string{s.fill(`CREATE OR REPLACE STREAM {arrivals} ON TABLE {cuts} INSERT_ONLY = TRUE`)},
		snowsql.Task(s.own("applier"), s.Warehouse, s.Interval, s.own("arrivals"), s.apply())...)
}

// apply returns the transaction that moves all tables to one checkpoint. The first UPDATE locks out any other run. The
// Snowflake stream only triggers the task, and is left unconsumed while the last checkpoint is not fully visible.
func (s script) apply() string {
	return s.fill(`
EXECUTE IMMEDIATE $$
BEGIN
  BEGIN TRANSACTION;
  UPDATE {progress} SET frontier = applied;
  LET lagging INTEGER := (SELECT COUNT(*) FROM {unseen});
  IF (lagging = 0) THEN
    INSERT INTO {steps} (step) SELECT cut FROM {arrivals} WHERE FALSE;
  END IF;
  UPDATE {progress} AS progress SET frontier = pending.ready FROM {pending} AS pending
    WHERE pending.changelog = progress.changelog AND pending.ready > progress.applied;
  LET due CURSOR FOR SELECT steps.sql_text FROM {steps} AS steps JOIN {progress} AS progress ON progress.changelog = steps.changelog
    WHERE progress.frontier > progress.applied ORDER BY steps.changelog, steps.step;
  FOR due_step IN due DO
    LET next_sql VARCHAR := due_step.sql_text;
    EXECUTE IMMEDIATE :next_sql;
  END FOR;
  UPDATE {progress} SET applied = frontier;
  COMMIT;
EXCEPTION
  WHEN OTHER THEN
    ROLLBACK;
    RAISE;
END;
$$`)
}
