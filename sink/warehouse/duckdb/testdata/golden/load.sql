-- # apply a snapshot

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 1;

INSERT INTO "db"."_tailrace_m".owned VALUES
(1, 1, 'public.t', '"public"."t"', 'following', '', '{"slot":1,"source_id":"1","source_schema":"public","source_name":"t","status":"following","schema":"public","name":"t","lineage":"1.1","copy":1,"loading":"loading_1_1_81b34609","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"body","name":"body","in_changes":"body","type":{"kind":"text"},"large":true},{"tag":3,"id":3,"source":"picture","name":"picture","in_changes":"picture","type":{"kind":"bytes"},"large":true}],"built":{"table":1,"changes":1,"live":1,"rows":1},"sql":"9d383a5b93ee7c5b"}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 1;

UPDATE "db"."_tailrace_m".state SET migrating = 1, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

CREATE SCHEMA IF NOT EXISTS "db"."public";

CREATE OR REPLACE TABLE "db"."public"."t" (
  "id" BIGINT,
  "body" VARCHAR,
  "picture" BLOB
);

CREATE TABLE IF NOT EXISTS "db"."public"."t$changes" (
  "_commit_lsn" BIGINT,
  "_lsn" BIGINT,
  "_xid" BIGINT,
  "_commit_time" TIMESTAMPTZ,
  "_change_type" VARCHAR,
  "_is_update" BOOLEAN,
  "_data_version" INTEGER,
  "id" BIGINT,
  "body" VARCHAR,
  "picture" BLOB
);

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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "public"."t" AS earlier ON earlier."id" = placed.c1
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
      CASE WHEN from_table[2] THEN stored.c2 ELSE vals[2]::VARCHAR END AS c2,
      CASE WHEN from_table[3] THEN stored.c3 ELSE unhex(vals[3]) END AS c3
    FROM patched LEFT JOIN stored USING (origin)
  ), outcome AS (SELECT * FROM changes)
SELECT kept.c1 AS "id", kept.c2 AS "body", kept.c3 AS "picture" FROM outcome AS kept WHERE kept.op <> 'd'
UNION ALL
SELECT mirror."id", mirror."body", mirror."picture" FROM "public"."t" AS mirror LEFT JOIN wanted AS outcome ON mirror."id" = outcome.c1 WHERE outcome.op IS NULL AND (SELECT COUNT(*) FROM "_tailrace_m".pending WHERE lineage = '1.1' AND op = 't') = 0;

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

SELECT count(*) FROM read_parquet(['/TEMP/db.duckdb.load/1.parquet'], union_by_name = true, hive_partitioning = false);

CREATE TEMP VIEW temp."main"."loading_1_1_81b34609" AS SELECT commit_lsn, version, CASE micros WHEN 9223372036854775807 THEN 'infinity' WHEN -9223372036854775808 THEN '-infinity' ELSE make_timestamptz(micros::BIGINT) END AS changed,
      files.c1::BIGINT AS c1,
      files.c2::VARCHAR AS c2,
      files.c3::BLOB AS c3
    FROM (FROM read_parquet(['/TEMP/db.duckdb.load/1.parquet'], union_by_name = true, hive_partitioning = false) UNION ALL BY NAME SELECT NULL AS commit_lsn, NULL AS micros, NULL AS version, NULL AS width, NULL AS c1, NULL AS c2, NULL AS c3 WHERE false) AS files;

CREATE OR REPLACE TEMP VIEW due AS FROM temp.main.loaded;

INSERT INTO "db"."public"."t" ("id", "body", "picture")
SELECT c1, c2, c3
FROM temp."main"."loading_1_1_81b34609";

INSERT INTO "db"."public"."t$changes" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "id", "body", "picture")
SELECT commit_lsn, 0, NULL, changed, 'S', FALSE, version, c1, c2, c3
FROM temp."main"."loading_1_1_81b34609";

DELETE FROM "db"."public"."t$changes" WHERE _commit_time < make_timestamptz(epoch_us(CURRENT_TIMESTAMP) - 3600000000);

DROP VIEW temp."main"."loading_1_1_81b34609";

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

DELETE FROM "db"."public"."t$changes" WHERE _commit_time < make_timestamptz(epoch_us(CURRENT_TIMESTAMP) - 3600000000);

UPDATE "db"."_tailrace_m".progress SET last_merge = CURRENT_TIMESTAMP WHERE slot IN (1);

UPDATE "db"."_tailrace_m".state SET applied = 1;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

-- # show a batch in $live


INSERT INTO "db"."_tailrace_m".pending
SELECT 2, n, t, d, c, x, w, l, o, v, a, 64 + 16 * len(v) + coalesce(strlen(array_to_string(v, '')), 0) + 8192 * coalesce(length(replace(a, '0', '')), 0)
FROM read_json('/TEMP/db.duckdb.load/2.json.gz', format = 'newline_delimited', compression = 'gzip', hive_partitioning = false, maximum_object_size = 1048670,
  columns = {n: 'BIGINT', t: 'VARCHAR', d: 'BIGINT', c: 'BIGINT', x: 'BIGINT', w: 'VARCHAR', l: 'BIGINT', o: 'VARCHAR', v: 'VARCHAR[]', a: 'VARCHAR'});

