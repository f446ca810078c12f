SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 3;

INSERT INTO "db"."_tailrace_m".owned VALUES
(1, 3, 'public.orders', '"public"."orders"', 'following', '', '{"slot":1,"source_id":"1","source_schema":"public","source_name":"orders","status":"following","schema":"public","name":"orders","lineage":"1.1","copy":1,"loading":"loading_1_1_e8b0de62","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"qty","name":"qty","in_changes":"qty","type":{"kind":"int32"}},{"tag":4,"id":4,"source":"rank","name":"rank","in_changes":"rank","type":{"kind":"int32"},"fill":"7"}],"retired":[{"tag":3,"id":3,"source":"old","in_changes":"old","type":{"kind":"int32"},"dropped":true}],"built":{"table":1,"changes":1,"live":1,"rows":1},"sql":"0540e0ce4b80515e"}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 3;

INSERT INTO "db"."_tailrace_m".schema_log VALUES
(3, CURRENT_TIMESTAMP, 'public.orders', '"public"."orders"', 'drop column', 'old', 'INTEGER', NULL);

UPDATE "db"."_tailrace_m".state SET migrating = 3, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

ALTER TABLE "db"."public"."orders" DROP COLUMN IF EXISTS "old";

CREATE OR REPLACE VIEW "db"."public"."orders$live" AS
WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      (CASE WHEN len(vals) < 4 THEN '7' ELSE vals[4] END)::INTEGER AS c4
    FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op <> 't'
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op = 't')
  ), outcome AS (SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1)
SELECT kept.c1 AS "id", kept.c2 AS "qty", kept.c4 AS "rank" FROM outcome AS kept WHERE kept.op <> 'd'
UNION ALL
SELECT mirror."id", mirror."qty", mirror."rank" FROM "public"."orders" AS mirror LEFT JOIN outcome ON mirror."id" = outcome.c1 WHERE outcome.op IS NULL AND (SELECT COUNT(*) FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op = 't') = 0;

UPDATE "db"."_tailrace_m".state SET generation = 3, layout = 3, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".ow /* as above, sha256 7fd9e683465a03fa */;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);

WITH marked AS ( /* as above, sha256 13cd419669fa35b8 */;

UPDATE "db"."_tailrace_m".state SET applied = 3;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

-- # stored checksum 0540e0ce4b80515e

-- # step 1, on any of 0000001 and none of 0000000

DELETE FROM "db"."public"."orders";

-- # step 2, on any of 0000010 and none of 0000000

INSERT INTO "db"."public"."orders" ("id", "qty", "rank")
SELECT c1, c2, c4
FROM temp."main"."loading_1_1_e8b0de62";

-- # step 3, on any of 0000010 and none of 0000000

INSERT INTO "db"."public"."orders$changes" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "id", "qty", "rank")
SELECT commit_lsn, 0, NULL, changed, 'S', FALSE, version, c1, c2, c4
FROM temp."main"."loading_1_1_e8b0de62";

-- # step 4, on any of 0011000 and none of 0000000

INSERT INTO "db"."public"."orders$changes" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "id", "qty", "rank", "old")
WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      (CASE WHEN len(vals) < 4 THEN '7' ELSE vals[4] END)::INTEGER AS c4,
      vals[3]::INTEGER AS c3
    FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
  )
SELECT commit_lsn, lsn, xid, CASE WHEN micros LIKE '%infinity' THEN micros::TIMESTAMPTZ ELSE make_timestamptz(micros::BIGINT) END,
  CASE WHEN half = 'D' OR op = 'd' THEN 'D' WHEN op = 's' THEN 'S' ELSE 'I' END, COALESCE(half = 'I', op = 'm'), version,
  c1, CASE WHEN half = 'D' THEN NULL ELSE c2 END, CASE WHEN half = 'D' THEN NULL ELSE c4 END, CASE WHEN half = 'D' THEN NULL ELSE c3 END
FROM changes LEFT JOIN (SELECT 'u' AS halved, 'D' AS half UNION ALL SELECT 'u', 'I') AS halves ON halved = op;

-- # step 5, on any of 0000100 and none of 0000000

DELETE FROM "db"."public"."orders";

-- # step 6, on any of 0001000 and none of 0010000

INSERT INTO "db"."public"."orders" ("id", "qty", "rank")
SELECT vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      (CASE WHEN len(vals) < 4 THEN '7' ELSE vals[4] END)::INTEGER AS c4
FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't');

-- # step 7, on any of 0010000 and none of 0000000

MERGE INTO "db"."public"."orders" AS mirror
USING (
  WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      (CASE WHEN len(vals) < 4 THEN '7' ELSE vals[4] END)::INTEGER AS c4
    FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't')
  )
  SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1
) AS outcome
ON mirror."id" = outcome.c1
WHEN MATCHED AND outcome.op = 'd' THEN DELETE
WHEN MATCHED THEN UPDATE SET "id" = outcome.c1, "qty" = outcome.c2, "rank" = outcome.c4
WHEN NOT MATCHED AND outcome.op <> 'd' THEN INSERT ("id", "qty", "rank") VALUES (outcome.c1, outcome.c2, outcome.c4);

-- # the same step, for changes that come in several slices

MERGE INTO "db"."public"."orders" AS mirror
USING (
  SELECT * FROM (WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      (CASE WHEN len(vals) < 4 THEN '7' ELSE vals[4] END)::INTEGER AS c4
    FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't')
  )
  SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1) AS once CROSS JOIN (SELECT FALSE AS remains UNION ALL SELECT TRUE) AS twice
) AS outcome
ON (mirror."id" IS NULL) = CASE WHEN NOT outcome.remains THEN outcome.c1 IS NULL END AND mirror."id" = outcome.c1
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND outcome.remains AND outcome.op <> 'd' THEN INSERT ("id", "qty", "rank") VALUES (outcome.c1, outcome.c2, outcome.c4);

-- # step 8, on any of 1011010 and none of 0000000

DELETE FROM "db"."public"."orders$changes" WHERE _commit_time < make_timestamptz(epoch_us(CURRENT_TIMESTAMP) - 3600000000);

