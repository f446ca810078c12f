SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 11;

INSERT INTO "db"."_tailrace_m".owned VALUES
(1, 11, 'archive.sales', '"archive"."sales$dropped_20000101$3"', 'retired', 'it was dropped from the source', '{"slot":1,"source_id":"3","source_schema":"archive","source_name":"sales","status":"retired","reason":"it was dropped from the source","schema":"archive","name":"sales$dropped_20000101$3","lineage":"3.2","copy":2,"retired_at":"2000-01-01T00:00:00Z","retired_in":11,"loading":"loading_8_1_f1cb3f39","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"rank","name":"rank","in_changes":"rank","type":{"kind":"int32"}},{"tag":5,"id":4,"source":"qty","name":"qty","in_changes":"qty","type":{"kind":"float64"}}],"retired":[{"tag":3,"id":0,"source":"old","in_changes":"old","type":{"kind":"int32"}},{"tag":4,"id":4,"source":"qty","in_changes":"qty$v1","type":{"kind":"int32"}}],"built":{"table":5,"changes":1,"live":0,"replaced":true,"rows":8},"sql":"f3e6b7e9752000c0"}'),
(3, 11, 'public.users', '"public"."users"', 'left', 'it is no longer selected', '{"slot":3,"source_id":"2","source_schema":"public","source_name":"users","status":"left","reason":"it is no longer selected","schema":"public","name":"users","copy":1,"loading":"loading_9_3_0ae39c76","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"secret","name":"secret","in_changes":"secret","type":{"kind":"int32"},"erased":true}],"built":{"table":9,"changes":9,"live":9,"rows":9},"sql":"54fcf6d7ecfc74a9","work":{"erase":["ALTER TABLE \"db\".\"public\".\"users\" ALTER COLUMN \"secret\" TYPE INTEGER USING NULL","ALTER TABLE \"db\".\"public\".\"users$changes\" ALTER COLUMN \"secret\" TYPE INTEGER USING NULL"]}}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 11;

INSERT INTO "db"."_tailrace_m".schema_log VALUES
(11, CURRENT_TIMESTAMP, 'archive.sales', '"archive"."sales"', 'drop table', NULL, NULL, NULL);

UPDATE "db"."_tailrace_m".state SET migrating = 11, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

DROP VIEW IF EXISTS "db"."archive"."sales$live";

ALTER TABLE IF EXISTS "db"."archive"."sales" RENAME TO "sales$dropped_20000101$3";

ALTER TABLE IF EXISTS "db"."archive"."sales$changes" RENAME TO "sales$dropped_20000101$3$changes";

ALTER TABLE "db"."public"."users" ALTER COLUMN "secret" TYPE INTEGER USING NULL;

ALTER TABLE "db"."public"."users$changes" ALTER COLUMN "secret" TYPE INTEGER USING NULL;

UPDATE "db"."_tailrace_m".state SET generation = 11, layout = 11, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".ow /* as above, sha256 7fd9e683465a03fa */;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);

WITH marked AS ( /* as above, sha256 13cd419669fa35b8 */;

UPDATE "db"."_tailrace_m".state SET applied = 11;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

CHECKPOINT;

