SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 9;

INSERT INTO "db"."_tailrace_m".owned VALUES
(2, 9, 'archive.sales', '"archive"."sales$dropped_20000101"', 'retired', 'another table has taken its name in the source', '{"slot":2,"source_id":"1","source_schema":"archive","source_name":"sales","status":"retired","reason":"another table has taken its name in the source","schema":"archive","name":"sales$dropped_20000101","copy":2,"retired_at":"2000-01-01T00:00:00Z","retired_in":8,"loading":"loading_5_1_90407abe","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"rank","name":"rank","in_changes":"rank","type":{"kind":"int32"}},{"tag":5,"id":4,"source":"qty","name":"qty","in_changes":"qty","type":{"kind":"float64"}}],"retired":[{"tag":3,"id":3,"source":"old","in_changes":"old","type":{"kind":"int32"}},{"tag":4,"id":4,"source":"qty","in_changes":"qty$v1","type":{"kind":"int32"}}],"built":{"table":5,"changes":1,"live":0,"replaced":true,"rows":5},"sql":"3c79c85b43ef1fd5"}'),
(3, 9, 'public.users', '"public"."users"', 'following', '', '{"slot":3,"source_id":"2","source_schema":"public","source_name":"users","status":"following","schema":"public","name":"users","lineage":"2.1","copy":1,"loading":"loading_9_3_0ae39c76","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"secret","name":"secret","in_changes":"secret","type":{"kind":"int32"}}],"built":{"table":9,"changes":9,"live":9,"rows":9},"sql":"54fcf6d7ecfc74a9"}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 9;

INSERT INTO "db"."_tailrace_m".schema_log VALUES
(9, CURRENT_TIMESTAMP, 'public.users', '"public"."users"', 'add table', NULL, NULL, NULL);

UPDATE "db"."_tailrace_m".state SET migrating = 9, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

CREATE SCHEMA IF NOT EXISTS "db"."public";

CREATE OR REPLACE TABLE "db"."public"."users" (
  "id" BIGINT,
  "secret" INTEGER
);

CREATE TABLE IF NOT EXISTS "db"."public"."users$changes" (
  "_commit_lsn" BIGINT,
  "_lsn" BIGINT,
  "_xid" BIGINT,
  "_commit_time" TIMESTAMPTZ,
  "_change_type" VARCHAR,
  "_is_update" BOOLEAN,
  "_data_version" INTEGER,
  "id" BIGINT,
  "secret" INTEGER
);

CREATE OR REPLACE VIEW "db"."public"."users$live" AS
WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2
    FROM "_tailrace_m".pending WHERE lineage = '2.1' AND op <> 't'
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "_tailrace_m".pending WHERE lineage = '2.1' AND op = 't')
  ), outcome AS (SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1)
SELECT kept.c1 AS "id", kept.c2 AS "secret" FROM outcome AS kept WHERE kept.op <> 'd'
UNION ALL
SELECT mirror."id", mirror."secret" FROM "public"."users" AS mirror LEFT JOIN outcome ON mirror."id" = outcome.c1 WHERE outcome.op IS NULL AND (SELECT COUNT(*) FROM "_tailrace_m".pending WHERE lineage = '2.1' AND op = 't') = 0;

UPDATE "db"."_tailrace_m".state SET generation = 9, layout = 9, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".ow /* as above, sha256 7fd9e683465a03fa */;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);

CREATE TEMP VIEW temp."main"."loading_9_3_0ae39c76" AS SELECT commit_lsn, version, CASE WHEN micros LIKE '%infinity' THEN micros::TIMESTAMPTZ ELSE make_timestamptz(micros::BIGINT) END AS changed,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2
    FROM temp.main.loaded WHERE lineage = '2.1' AND op = 'r';

CREATE OR REPLACE TEMP VIEW due AS FROM temp.main.loaded;

DROP VIEW temp."main"."loading_9_3_0ae39c76";

DELETE FROM temp.main.loaded WHERE (op = 'r' OR (op = 't' AND lineage LIKE '%.' || version)) AND lineage IN ('2.1');

WITH marked AS ( /* as above, sha256 13cd419669fa35b8 */;

UPDATE "db"."_tailrace_m".state SET applied = 9;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

