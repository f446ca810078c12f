CREATE SCHEMA IF NOT EXISTS "db"."_tailrace_m";

CREATE TABLE IF NOT EXISTS "db"."_tailrace_m".state (format_version INTEGER, mirror_id VARCHAR, mirror_name VARCHAR, stage_url VARCHAR,
  applied BIGINT, frontier BIGINT, held_since BIGINT, layout BIGINT, generation BIGINT, migrating BIGINT, step BIGINT, swept TIMESTAMPTZ);

INSERT INTO "db"."_tailrace_m".state (format_version, applied, frontier, held_since, layout, generation, migrating, step, swept)
SELECT 1, 0, 0, 0, 0, 0, 0, 0, CURRENT_TIMESTAMP WHERE NOT EXISTS (SELECT 1 FROM "db"."_tailrace_m".state);

CREATE TABLE IF NOT EXISTS "db"."_tailrace_m".owned (slot BIGINT, generation BIGINT,
  source_table VARCHAR, target_table VARCHAR, status VARCHAR, reason VARCHAR, definition VARCHAR);

CREATE TABLE IF NOT EXISTS "db"."_tailrace_m".unfilled (slot BIGINT, lineage VARCHAR, source_table VARCHAR, row_key VARCHAR, column_names VARCHAR);

CREATE TABLE IF NOT EXISTS "db"."_tailrace_m".definition (generation BIGINT, part BIGINT, parts BIGINT, content VARCHAR);

CREATE VIEW IF NOT EXISTS "db"."_tailrace_m".tables AS
SELECT source_table, target_table, status, reason FROM (
  SELECT owned.* FROM "_tailrace_m".owned AS owned JOIN "_tailrace_m".state AS state ON owned.generation <= state.generation
  QUALIFY ROW_NUMBER() OVER (PARTITION BY owned.slot ORDER BY owned.generation DESC) = 1
) AS latest WHERE status <> 'dropped';

CREATE TABLE IF NOT EXISTS "db"."_tailrace_m".progress (slot BIGINT, last_merge TIMESTAMPTZ, complete_until TIMESTAMPTZ);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

CREATE VIEW IF NOT EXISTS "db"."_tailrace_m".status AS
SELECT source_table, target_table, status, reason, last_merge, complete_until FROM (
  SELECT owned.* FROM "_tailrace_m".owned AS owned JOIN "_tailrace_m".state AS state ON owned.generation <= state.generation
  QUALIFY ROW_NUMBER() OVER (PARTITION BY owned.slot ORDER BY owned.generation DESC) = 1
) AS latest
LEFT JOIN "_tailrace_m".progress AS progress ON progress.slot = latest.slot WHERE status <> 'dropped';

CREATE TABLE IF NOT EXISTS "db"."_tailrace_m".schema_log (generation BIGINT, changed_at TIMESTAMPTZ,
  source_table VARCHAR, target_table VARCHAR, change_type VARCHAR, column_name VARCHAR, old_value VARCHAR, new_value VARCHAR);

CREATE VIEW IF NOT EXISTS "db"."_tailrace_m".schema_changes AS
SELECT changed_at, source_table, target_table, change_type, column_name, old_value, new_value
FROM "_tailrace_m".schema_log AS logged JOIN "_tailrace_m".state AS state ON logged.generation <= state.generation;

CREATE TABLE IF NOT EXISTS "db"."_tailrace_m".pending (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micros VARCHAR, lsn BIGINT,
  op VARCHAR, vals VARCHAR[], absent VARCHAR, weight BIGINT);

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

UPDATE "db"."_tailrace_m".state SET mirror_id = 'logid', mirror_name = 'm', stage_url = 'file:///staging', applied = 0, frontier = 0, held_since = 0, layout = 0;

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

