SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 3;

INSERT INTO "db"."_tailrace_m".owned VALUES
(1, 3, 'public.t', '"public"."t"', 'following', '', '{"slot":1,"source_id":"1","source_schema":"public","source_name":"t","status":"following","schema":"public","name":"t","lineage":"1.1","copy":1,"loading":"loading_1_1_81b34609","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"body","name":"body","in_changes":"body","type":{"kind":"text"},"large":true,"deduplicated":true}],"built":{"table":1,"changes":1,"live":1,"rows":1},"sql":"05c9d54c21e2fe97"}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 3;

INSERT INTO "db"."_tailrace_m".schema_log VALUES
(3, CURRENT_TIMESTAMP, 'public.t', '"public"."t"', 'drop column', 'picture', 'BLOB', NULL);

UPDATE "db"."_tailrace_m".state SET migrating = 4, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

ALTER TABLE "db"."public"."t" DROP COLUMN IF EXISTS "picture";

ALTER TABLE "db"."public"."t$raw$changes" DROP COLUMN IF EXISTS "picture";

ALTER TABLE "db"."public"."t$raw$changes" DROP COLUMN IF EXISTS "_tailrace_digest_3";

DELETE FROM "db"."public"."t$raw$changes" WHERE _change_type IS NULL AND "_tailrace_digest_2" IS NULL;

CREATE OR REPLACE VIEW "db"."public"."t$live" AS
WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op <> 't'
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op = 't')), stays AS (
    SELECT typed.*, COALESCE(
      MAX(CASE WHEN op IN ('c', 'i', 'm') THEN seq END) OVER (PARTITION BY c1 ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW),
      MIN(seq) OVER (PARTITION BY c1)) AS stay,
      op IN ('u', 'd') AND seq = MIN(seq) OVER (PARTITION BY c1) AS was_stored
    FROM typed
  ), links AS (
    SELECT arrival.seq AS stay, departure.stay AS previous
    FROM stays AS arrival JOIN stays AS departure ON departure.seq = arrival.seq - 1
    WHERE arrival.op = 'm' AND arrival.absent IS NOT NULL
  ), chains (stay, origin) AS (
    SELECT links.stay, links.previous FROM links LEFT JOIN links AS older ON older.stay = links.previous WHERE older.stay IS NULL
    UNION ALL
    SELECT links.stay, chains.origin FROM chains JOIN links ON links.previous = chains.stay
  ), placed AS MATERIALIZED (
    SELECT stays.*, COALESCE(chains.origin, stays.stay) AS origin FROM stays LEFT JOIN chains ON chains.stay = stays.stay
  ), wanted AS MATERIALIZED (
    SELECT * FROM placed QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1
  ), staged AS NOT MATERIALIZED (
    SELECT * FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op <> 't'
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op = 't')
  ), gaps AS MATERIALIZED (
    SELECT seq, origin, unnest(list_filter(range(1, length(absent) + 1), lambda i: absent[i] = '1')) AS id FROM wanted WHERE absent IS NOT NULL
  ), sources AS MATERIALIZED (
    SELECT * FROM (
      SELECT seq, id, MAX(CASE WHEN vals[id] IS NOT NULL THEN seq END) OVER (PARTITION BY origin, id ORDER BY seq) AS source
      FROM (SELECT DISTINCT origin, id FROM gaps) JOIN placed USING (origin) JOIN staged USING (seq)
    ) SEMI JOIN gaps USING (seq, id) WHERE source IS NOT NULL
  ), sent AS (
    SELECT source, id, vals[id] AS value FROM (SELECT DISTINCT source, id FROM sources) JOIN staged ON staged.seq = source
  ), stored AS (
    SELECT placed.origin, earlier."body" AS c2 FROM placed JOIN "public"."t" AS earlier ON earlier."id" = placed.c1
    WHERE was_stored AND origin IN (SELECT origin FROM gaps)
  ), fetched AS MATERIALIZED (
    SELECT source, id, value AS value FROM sent
  ), patches AS (
    SELECT seq, map(list(id), list(value)) AS patch FROM sources JOIN fetched USING (source, id) GROUP BY seq
  ), patched AS (
    SELECT staged.* REPLACE (CASE WHEN patch IS NULL THEN vals ELSE list_transform(vals, lambda value, i: COALESCE(value, patch[i])) END AS vals), origin,
      list_transform(string_split(staged.absent, ''), lambda digit, i: digit = '1' AND patch[i] IS NULL) AS from_table
    FROM staged JOIN wanted USING (seq) LEFT JOIN patches USING (seq)
  ), changes AS (
    SELECT seq, op, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      CASE WHEN from_table[2] THEN stored.c2 ELSE vals[2]::VARCHAR END AS c2
    FROM patched LEFT JOIN stored USING (origin)
  ), outcome AS (SELECT * FROM changes)
SELECT kept.c1 AS "id", kept.c2 AS "body" FROM outcome AS kept WHERE kept.op <> 'd'
UNION ALL
SELECT mirror."id", mirror."body" FROM "public"."t" AS mirror LEFT JOIN wanted AS outcome ON mirror."id" = outcome.c1 WHERE outcome.op IS NULL AND (SELECT COUNT(*) FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op = 't') = 0;

CREATE OR REPLACE VIEW "db"."public"."t$changes" AS
SELECT change._commit_lsn, change._lsn, change._xid, change._commit_time, change._change_type, change._is_update, change._data_version, change."id", COALESCE(change."body", once2."body") AS "body"
FROM "public"."t$raw$changes" AS change
LEFT JOIN (SELECT "_tailrace_digest_2", "body" FROM "public"."t$raw$changes" WHERE _change_type IS NULL) AS once2 ON once2."_tailrace_digest_2" = change."_tailrace_digest_2"
WHERE change._change_type IS NOT NULL;

UPDATE "db"."_tailrace_m".state SET generation = 3, layout = 4, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".ow /* as above, sha256 7fd9e683465a03fa */;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);

WITH marked AS ( /* as above, sha256 13cd419669fa35b8 */;

UPDATE "db"."_tailrace_m".state SET applied = 4;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

CHECKPOINT;

