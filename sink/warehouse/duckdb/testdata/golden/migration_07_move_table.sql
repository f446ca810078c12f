SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 7;

INSERT INTO "db"."_tailrace_m".owned VALUES
(1, 7, 'archive.sales', '"archive"."sales"', 'following', '', '{"slot":1,"source_id":"1","source_schema":"archive","source_name":"sales","status":"following","schema":"archive","name":"sales","lineage":"1.2","copy":2,"loading":"loading_5_1_90407abe","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"rank","name":"rank","in_changes":"rank","type":{"kind":"int32"}},{"tag":5,"id":4,"source":"qty","name":"qty","in_changes":"qty","type":{"kind":"float64"}}],"retired":[{"tag":3,"id":3,"source":"old","in_changes":"old","type":{"kind":"int32"}},{"tag":4,"id":4,"source":"qty","in_changes":"qty$v1","type":{"kind":"int32"}}],"built":{"table":5,"changes":1,"live":1,"replaced":true,"rows":5},"sql":"3c79c85b43ef1fd5"}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 7;

INSERT INTO "db"."_tailrace_m".schema_log VALUES
(7, CURRENT_TIMESTAMP, 'archive.sales', '"archive"."sales"', 'rename table', NULL, 'public.sales', 'archive.sales');

UPDATE "db"."_tailrace_m".state SET migrating = 7, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

CREATE SCHEMA IF NOT EXISTS "db"."archive";

CREATE TABLE "db"."archive"."sales" AS FROM "db"."public"."sales";

DROP TABLE "db"."public"."sales";

DROP VIEW IF EXISTS "db"."public"."sales$live";

CREATE TABLE "db"."archive"."sales$changes" AS FROM "db"."public"."sales$changes";

DROP TABLE "db"."public"."sales$changes";

CREATE OR REPLACE VIEW "db"."archive"."sales$live" AS
WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      vals[4]::DOUBLE AS c4
    FROM "_tailrace_m".pending WHERE lineage = '1.2' AND op <> 't'
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "_tailrace_m".pending WHERE lineage = '1.2' AND op = 't')
  ), outcome AS (SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1)
SELECT kept.c1 AS "id", kept.c2 AS "rank", kept.c4 AS "qty" FROM outcome AS kept WHERE kept.op <> 'd'
UNION ALL
SELECT mirror."id", mirror."rank", mirror."qty" FROM "archive"."sales" AS mirror LEFT JOIN outcome ON mirror."id" = outcome.c1 WHERE outcome.op IS NULL AND (SELECT COUNT(*) FROM "_tailrace_m".pending WHERE lineage = '1.2' AND op = 't') = 0;

UPDATE "db"."_tailrace_m".state SET generation = 7, layout = 7, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".ow /* as above, sha256 7fd9e683465a03fa */;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);

WITH marked AS ( /* as above, sha256 13cd419669fa35b8 */;

UPDATE "db"."_tailrace_m".state SET applied = 7;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

