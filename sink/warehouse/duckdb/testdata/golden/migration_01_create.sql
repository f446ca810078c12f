SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 1;

INSERT INTO "db"."_tailrace_m".owned VALUES
(1, 1, 'public.orders', '"public"."orders"', 'following', '', '{"slot":1,"source_id":"1","source_schema":"public","source_name":"orders","status":"following","schema":"public","name":"orders","lineage":"1.1","copy":1,"loading":"loading_1_1_e8b0de62","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"qty","name":"qty","in_changes":"qty","type":{"kind":"int32"}},{"tag":3,"id":3,"source":"old","name":"old","in_changes":"old","type":{"kind":"int32"}}],"built":{"table":1,"changes":1,"live":1,"rows":1},"sql":"e4e8062ac516c4bc"}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 1;

UPDATE "db"."_tailrace_m".state SET migrating = 1, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

CREATE SCHEMA IF NOT EXISTS "db"."public";

CREATE OR REPLACE TABLE "db"."public"."orders" (
  "id" BIGINT,
  "qty" INTEGER,
  "old" INTEGER
);

CREATE TABLE IF NOT EXISTS "db"."public"."orders$changes" (
  "_commit_lsn" BIGINT,
  "_lsn" BIGINT,
  "_xid" BIGINT,
  "_commit_time" TIMESTAMPTZ,
  "_change_type" VARCHAR,
  "_is_update" BOOLEAN,
  "_data_version" INTEGER,
  "id" BIGINT,
  "qty" INTEGER,
  "old" INTEGER
);

CREATE OR REPLACE VIEW "db"."public"."orders$live" AS
WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      vals[3]::INTEGER AS c3
    FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op <> 't'
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op = 't')
  ), outcome AS (SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1)
SELECT kept.c1 AS "id", kept.c2 AS "qty", kept.c3 AS "old" FROM outcome AS kept WHERE kept.op <> 'd'
UNION ALL
SELECT mirror."id", mirror."qty", mirror."old" FROM "public"."orders" AS mirror LEFT JOIN outcome ON mirror."id" = outcome.c1 WHERE outcome.op IS NULL AND (SELECT COUNT(*) FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op = 't') = 0;

UPDATE "db"."_tailrace_m".state SET generation = 1, layout = 1, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".owned GROUP BY slot) AS latest
WHERE slot = of_slot AND generation < newest;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micros VARCHAR, lsn BIGINT,
  op VARCHAR, vals VARCHAR[], absent VARCHAR, weight BIGINT);

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);

CREATE TEMP VIEW temp."main"."loading_1_1_e8b0de62" AS SELECT commit_lsn, version, CASE WHEN micros LIKE '%infinity' THEN micros::TIMESTAMPTZ ELSE make_timestamptz(micros::BIGINT) END AS changed,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      vals[3]::INTEGER AS c3
    FROM temp.main.loaded WHERE lineage = '1.1' AND op = 'r';

CREATE OR REPLACE TEMP VIEW due AS FROM temp.main.loaded;

DROP VIEW temp."main"."loading_1_1_e8b0de62";

DELETE FROM temp.main.loaded WHERE (op = 'r' OR (op = 't' AND lineage LIKE '%.' || version)) AND lineage IN ('1.1');


WITH marked AS (
  SELECT lineage, seq, weight + coalesce(size, 0) AS weight, CASE
    WHEN op = 'r' OR (op = 't' AND lineage LIKE '%.' || version) THEN 1 WHEN op = 't' THEN 4
    WHEN op = 'c' THEN 8 WHEN absent IS NULL THEN 16 ELSE 48 END AS activity
  FROM temp.main.loaded LEFT JOIN (SELECT seq, sum(size) AS size FROM temp.main.sizes GROUP BY seq) USING (seq)
)
SELECT lineage, min(seq), max(seq), true, bit_or(activity), sum(weight)::BIGINT, -1 AS place FROM marked WHERE activity = 1 GROUP BY lineage
UNION ALL
SELECT lineage, min(seq), max(seq), false, bit_or(activity), sum(weight)::BIGINT, place FROM (
  SELECT *, (sum(weight) OVER (PARTITION BY lineage ORDER BY seq // 2) // 33554432)::BIGINT AS place FROM marked WHERE activity > 1
) GROUP BY lineage, place
ORDER BY lineage, place;

UPDATE "db"."_tailrace_m".state SET applied = 1;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

