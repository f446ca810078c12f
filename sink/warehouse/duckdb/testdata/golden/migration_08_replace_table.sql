SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 8;

INSERT INTO "db"."_tailrace_m".owned VALUES
(1, 8, 'archive.sales', '"archive"."sales"', 'following', '', '{"slot":1,"source_id":"3","source_schema":"archive","source_name":"sales","status":"following","schema":"archive","name":"sales","lineage":"3.2","copy":2,"loading":"loading_8_1_f1cb3f39","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"rank","name":"rank","in_changes":"rank","type":{"kind":"int32"}},{"tag":5,"id":4,"source":"qty","name":"qty","in_changes":"qty","type":{"kind":"float64"}}],"retired":[{"tag":3,"id":0,"source":"old","in_changes":"old","type":{"kind":"int32"}},{"tag":4,"id":4,"source":"qty","in_changes":"qty$v1","type":{"kind":"int32"}}],"built":{"table":5,"changes":1,"live":1,"replaced":true,"rows":8},"sql":"f3e6b7e9752000c0"}'),
(2, 8, 'archive.sales', '"archive"."sales$dropped_20000101"', 'retired', 'another table has taken its name in the source', '{"slot":2,"source_id":"1","source_schema":"archive","source_name":"sales","status":"retired","reason":"another table has taken its name in the source","schema":"archive","name":"sales$dropped_20000101","lineage":"1.2","copy":2,"retired_at":"2000-01-01T00:00:00Z","retired_in":8,"loading":"loading_5_1_90407abe","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"rank","name":"rank","in_changes":"rank","type":{"kind":"int32"}},{"tag":5,"id":4,"source":"qty","name":"qty","in_changes":"qty","type":{"kind":"float64"}}],"retired":[{"tag":3,"id":3,"source":"old","in_changes":"old","type":{"kind":"int32"}},{"tag":4,"id":4,"source":"qty","in_changes":"qty$v1","type":{"kind":"int32"}}],"built":{"table":5,"changes":1,"live":0,"replaced":true,"rows":5},"sql":"3c79c85b43ef1fd5","work":{"clone_of":1}}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 8;

UPDATE "db"."_tailrace_m".state SET migrating = 8, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

CREATE TABLE IF NOT EXISTS "db"."archive"."sales$dropped_20000101" AS FROM "db"."archive"."sales";

CREATE TABLE IF NOT EXISTS "db"."archive"."sales$dropped_20000101$changes" AS FROM "db"."archive"."sales$changes";

CREATE OR REPLACE VIEW "db"."archive"."sales$live" AS
WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      vals[4]::DOUBLE AS c4
    FROM "_tailrace_m".pending WHERE lineage = '3.2' AND op <> 't'
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "_tailrace_m".pending WHERE lineage = '3.2' AND op = 't')
  ), outcome AS (SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1)
SELECT kept.c1 AS "id", kept.c2 AS "rank", kept.c4 AS "qty" FROM outcome AS kept WHERE kept.op <> 'd'
UNION ALL
SELECT mirror."id", mirror."rank", mirror."qty" FROM "archive"."sales" AS mirror LEFT JOIN outcome ON mirror."id" = outcome.c1 WHERE outcome.op IS NULL AND (SELECT COUNT(*) FROM "_tailrace_m".pending WHERE lineage = '3.2' AND op = 't') = 0;

UPDATE "db"."_tailrace_m".state SET generation = 8, layout = 8, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".ow /* as above, sha256 7fd9e683465a03fa */;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);

CREATE TEMP VIEW temp."main"."loading_8_1_f1cb3f39" AS SELECT commit_lsn, version, CASE WHEN micros LIKE '%infinity' THEN micros::TIMESTAMPTZ ELSE make_timestamptz(micros::BIGINT) END AS changed,
      vals[1]::BIGINT AS c1,
      vals[2]::INTEGER AS c2,
      vals[4]::DOUBLE AS c4
    FROM temp.main.loaded WHERE lineage = '3.2' AND op = 'r';

CREATE OR REPLACE TEMP VIEW due AS FROM temp.main.loaded;

DROP VIEW temp."main"."loading_8_1_f1cb3f39";

DELETE FROM temp.main.loaded WHERE (op = 'r' OR (op = 't' AND lineage LIKE '%.' || version)) AND lineage IN ('3.2');

WITH marked AS ( /* as above, sha256 13cd419669fa35b8 */;

UPDATE "db"."_tailrace_m".state SET applied = 8;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

