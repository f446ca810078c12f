-- # store and read the mirror's state

SELECT COALESCE(MAX(generation), 0) + 1 FROM "db"."_tailrace_m".definition;

INSERT INTO "db"."_tailrace_m".definition VALUES
(1, 0, 1, '{"name":"it''s \\ m"}');

DELETE FROM "db"."_tailrace_m".definition WHERE generation < 1;

SELECT lineage, MIN('key ' || row_key || ', column ' || column_names) FROM "db"."_tailrace_m".unfilled GROUP BY 1;

SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM query('SELECT table_schema FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() AND UPPER(table_name) = ''STATE'' AND UPPER(column_name) = ''STAGE_URL'' ORDER BY 1'));

SELECT COLUMNS(*)::VARCHAR FROM query('SELECT table_schema FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() AND UPPER(table_name) = ''STATE'' AND UPPER(column_name) = ''STAGE_URL'' ORDER BY 1');

SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM query('SELECT mirror_name, stage_url FROM "db"."_tailrace_m".state WHERE mirror_name IS NOT NULL ORDER BY 1'));

SELECT COLUMNS(*)::VARCHAR FROM query('SELECT mirror_name, stage_url FROM "db"."_tailrace_m".state WHERE mirror_name IS NOT NULL ORDER BY 1');

SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM query('SELECT CAST(state.applied AS VARCHAR) AS applied, CAST(state.generation AS VARCHAR) AS generation_text, CAST(state.migrating AS VARCHAR) AS migrating, owned.definition FROM "db"."_tailrace_m".state AS state LEFT JOIN "db"."_tailrace_m".owned AS owned ON owned.generation <= state.generation ORDER BY owned.slot, owned.generation'));

SELECT COLUMNS(*)::VARCHAR FROM query('SELECT CAST(state.applied AS VARCHAR) AS applied, CAST(state.generation AS VARCHAR) AS generation_text, CAST(state.migrating AS VARCHAR) AS migrating, owned.definition FROM "db"."_tailrace_m".state AS state LEFT JOIN "db"."_tailrace_m".owned AS owned ON owned.generation <= state.generation ORDER BY owned.slot, owned.generation');

SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM query('SELECT DISTINCT UPPER(table_name) AS name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() AND UPPER(table_schema) = ''_TAILRACE_M'''));

SELECT COLUMNS(*)::VARCHAR FROM query('SELECT DISTINCT UPPER(table_name) AS name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() AND UPPER(table_schema) = ''_TAILRACE_M''');

SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM query('SELECT mirror_name, stage_url, mirror_id, CAST(generation AS VARCHAR) AS generation FROM "db"."_tailrace_m".state WHERE mirror_id IS NOT NULL'));

SELECT COLUMNS(*)::VARCHAR FROM query('SELECT mirror_name, stage_url, mirror_id, CAST(generation AS VARCHAR) AS generation FROM "db"."_tailrace_m".state WHERE mirror_id IS NOT NULL');

SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM query('SELECT CAST(part AS VARCHAR) AS part_text, CAST(parts AS VARCHAR) AS parts_text, content FROM "db"."_tailrace_m".definition ORDER BY generation, part'));

SELECT COLUMNS(*)::VARCHAR FROM query('SELECT CAST(part AS VARCHAR) AS part_text, CAST(parts AS VARCHAR) AS parts_text, content FROM "db"."_tailrace_m".definition ORDER BY generation, part');

-- # drop the mirror

SELECT COUNT(*) FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND UPPER(table_schema) = '_TAILRACE_M' AND UPPER(table_name) = 'OWNED';

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DROP TABLE IF EXISTS "db"."public"."t";

DROP VIEW IF EXISTS "db"."public"."t$live";

DROP TABLE IF EXISTS "db"."public"."t$raw$changes";

DROP VIEW IF EXISTS "db"."public"."t$changes";

DROP SCHEMA IF EXISTS "db"."_tailrace_m" CASCADE;

