SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 10;

INSERT INTO "db"."_tailrace_m".owned VALUES
(3, 10, 'public.users', '"public"."users"', 'left', 'it is no longer selected', '{"slot":3,"source_id":"2","source_schema":"public","source_name":"users","status":"left","reason":"it is no longer selected","schema":"public","name":"users","lineage":"2.1","copy":1,"loading":"loading_9_3_0ae39c76","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"secret","name":"secret","in_changes":"secret","type":{"kind":"int32"}}],"built":{"table":9,"changes":9,"live":9,"rows":9},"sql":"54fcf6d7ecfc74a9"}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 10;

INSERT INTO "db"."_tailrace_m".schema_log VALUES
(10, CURRENT_TIMESTAMP, 'public.users', '"public"."users"', 'deselect table', NULL, NULL, NULL);

UPDATE "db"."_tailrace_m".state SET migrating = 10, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

UPDATE "db"."_tailrace_m".state SET generation = 10, layout = 10, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".ow /* as above, sha256 7fd9e683465a03fa */;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);

WITH marked AS ( /* as above, sha256 13cd419669fa35b8 */;

UPDATE "db"."_tailrace_m".state SET applied = 10;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

