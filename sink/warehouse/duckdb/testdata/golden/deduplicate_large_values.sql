DELETE FROM "db"."_tailrace_m".pending WHERE batch <= 3;

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);


INSERT INTO temp.main.loaded
SELECT 2, n, t, d, c, x, w, l, o, v, a, 64 + 16 * len(v) + coalesce(strlen(array_to_string(v, '')), 0) + 8192 * coalesce(length(replace(a, '0', '')), 0)
FROM read_json('/TEMP/db.duckdb.load/3.json.gz', format = 'newline_delimited', compression = 'gzip', hive_partitioning = false, maximum_object_size = 1048670,
  columns = {n: 'BIGINT', t: 'VARCHAR', d: 'BIGINT', c: 'BIGINT', x: 'BIGINT', w: 'VARCHAR', l: 'BIGINT', o: 'VARCHAR', v: 'VARCHAR[]', a: 'VARCHAR'});


INSERT INTO temp.main.loaded
SELECT 3, n, t, d, c, x, w, l, o, v, a, 64 + 16 * len(v) + coalesce(strlen(array_to_string(v, '')), 0) + 8192 * coalesce(length(replace(a, '0', '')), 0)
FROM read_json('/TEMP/db.duckdb.load/4.json.gz', format = 'newline_delimited', compression = 'gzip', hive_partitioning = false, maximum_object_size = 1048677,
  columns = {n: 'BIGINT', t: 'VARCHAR', d: 'BIGINT', c: 'BIGINT', x: 'BIGINT', w: 'VARCHAR', l: 'BIGINT', o: 'VARCHAR', v: 'VARCHAR[]', a: 'VARCHAR'});

SELECT DISTINCT unnest(list_filter(range(1, length(absent) + 1), lambda i: absent[i] = '1')) FROM (SELECT DISTINCT absent FROM temp.main.loaded WHERE lineage = '1.1');

INSERT INTO temp.main.sizes
SELECT seq, unnest([2, 3]), unnest([strlen(mirror."body"), octet_length(mirror."picture")]) FROM "db"."public"."t" AS mirror JOIN (
  SELECT MIN(seq) AS seq, c1 FROM (SELECT seq, ROW_NUMBER() OVER (ORDER BY seq) // 4096 AS stretch, vals[1]::BIGINT AS c1 FROM temp.main.loaded WHERE lineage = '1.1' AND op NOT IN ('r', 't')) GROUP BY stretch, c1
) AS outcome ON mirror."id" = outcome.c1;

SELECT DISTINCT id FROM (SELECT seq, vals, unnest([2, 3]) AS id FROM temp.main.loaded WHERE lineage = '1.1') LEFT JOIN temp.main.sizes USING (seq, id)
WHERE greatest(size, strlen(vals[id])) >= 32768;

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "db"."_tailrace_m".state;

SELECT generation, definition FROM "db"."_tailrace_m".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "db"."_tailrace_m".owned WHERE generation >= 2;

INSERT INTO "db"."_tailrace_m".owned VALUES
(1, 2, 'public.t', '"public"."t"', 'following', '', '{"slot":1,"source_id":"1","source_schema":"public","source_name":"t","status":"following","schema":"public","name":"t","lineage":"1.1","copy":1,"loading":"loading_1_1_81b34609","columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"body","name":"body","in_changes":"body","type":{"kind":"text"},"large":true,"deduplicated":true},{"tag":3,"id":3,"source":"picture","name":"picture","in_changes":"picture","type":{"kind":"bytes"},"large":true,"deduplicated":true}],"built":{"table":1,"changes":1,"live":1,"rows":1},"sql":"5648afa1b26563d3"}');

DELETE FROM "db"."_tailrace_m".schema_log WHERE generation >= 2;

UPDATE "db"."_tailrace_m".state SET migrating = 1, step = 0, applied = GREATEST(applied, 0);

DELETE FROM "db"."_tailrace_m".pending;

ALTER TABLE IF EXISTS "db"."public"."t$changes" RENAME TO "t$raw$changes";

ALTER TABLE "db"."public"."t$raw$changes" ADD COLUMN IF NOT EXISTS "_tailrace_new_-2" VARCHAR;

ALTER TABLE "db"."public"."t$raw$changes" ADD COLUMN IF NOT EXISTS "_tailrace_new_-3" VARCHAR;

ALTER TABLE "db"."public"."t$raw$changes" RENAME COLUMN "_tailrace_new_-2" TO "_tailrace_digest_2";

ALTER TABLE "db"."public"."t$raw$changes" RENAME COLUMN "_tailrace_new_-3" TO "_tailrace_digest_3";

CREATE OR REPLACE VIEW "db"."public"."t$live" AS /* as above, sha256 dc7fd9e4558e4aec */;

CREATE OR REPLACE VIEW "db"."public"."t$changes" AS
SELECT change._commit_lsn, change._lsn, change._xid, change._commit_time, change._change_type, change._is_update, change._data_version, change."id", COALESCE(change."body", once2."body") AS "body", COALESCE(change."picture", once3."picture") AS "picture"
FROM "public"."t$raw$changes" AS change
LEFT JOIN (SELECT "_tailrace_digest_2", "body" FROM "public"."t$raw$changes" WHERE _change_type IS NULL) AS once2 ON once2."_tailrace_digest_2" = change."_tailrace_digest_2"
LEFT JOIN (SELECT "_tailrace_digest_3", "picture" FROM "public"."t$raw$changes" WHERE _change_type IS NULL) AS once3 ON once3."_tailrace_digest_3" = change."_tailrace_digest_3"
WHERE change._change_type IS NOT NULL;

UPDATE "db"."_tailrace_m".state SET generation = 2, layout = 1, migrating = 0;

DELETE FROM "db"."_tailrace_m".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "db"."_tailrace_m".ow /* as above, sha256 7fd9e683465a03fa */;

DELETE FROM "db"."_tailrace_m".owned WHERE status = 'dropped';

DELETE FROM "db"."_tailrace_m".progress WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".owned);

INSERT INTO "db"."_tailrace_m".progress (slot) SELECT DISTINCT slot FROM "db"."_tailrace_m".owned WHERE slot NOT IN (SELECT slot FROM "db"."_tailrace_m".progress);

SET GLOBAL memory_limit = '1001MB';

CREATE TEMP TABLE loaded (batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micr /* as above, sha256 731e9955700c0d4f */;

CREATE TEMP TABLE sizes (seq BIGINT, id BIGINT, size BIGINT);


INSERT INTO temp.main.loaded
SELECT 2, n, t, d, c, x, w, l, o, v, a, 64 + 16 * len(v) + coalesce(strlen(array_to_string(v, '')), 0) + 8192 * coalesce(length(replace(a, '0', '')), 0)
FROM read_json('/TEMP/db.duckdb.load/5.json.gz', format = 'newline_delimited', compression = 'gzip', hive_partitioning = false, maximum_object_size = 1048670,
  columns = {n: 'BIGINT', t: 'VARCHAR', d: 'BIGINT', c: 'BIGINT', x: 'BIGINT', w: 'VARCHAR', l: 'BIGINT', o: 'VARCHAR', v: 'VARCHAR[]', a: 'VARCHAR'});


INSERT INTO temp.main.loaded
SELECT 3, n, t, d, c, x, w, l, o, v, a, 64 + 16 * len(v) + coalesce(strlen(array_to_string(v, '')), 0) + 8192 * coalesce(length(replace(a, '0', '')), 0)
FROM read_json('/TEMP/db.duckdb.load/6.json.gz', format = 'newline_delimited', compression = 'gzip', hive_partitioning = false, maximum_object_size = 1048677,
  columns = {n: 'BIGINT', t: 'VARCHAR', d: 'BIGINT', c: 'BIGINT', x: 'BIGINT', w: 'VARCHAR', l: 'BIGINT', o: 'VARCHAR', v: 'VARCHAR[]', a: 'VARCHAR'});

SELECT DISTINCT unnest(list_filter(range(1, length(absent) + 1), lambda i: absent[i] = '1')) FROM (SELECT DISTINCT absent FROM temp.main.loaded WHERE lineage = '1.1');

INSERT INTO temp.main.sizes /* as above, sha256 415f9775229447ce */;

WITH marked AS ( /* as above, sha256 13cd419669fa35b8 */;

CREATE OR REPLACE TEMP VIEW due AS FROM temp.main.loaded WHERE seq BETWEEN 4 AND 6;

INSERT INTO "db"."public"."t$raw$changes" ("_tailrace_digest_2", "body")
WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')), stays AS (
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
    SELECT * FROM placed 
  ), staged AS NOT MATERIALIZED (
    SELECT * FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "db"."public"."t" AS earlier ON earlier."id" = placed.c1
    WHERE was_stored AND origin IN (SELECT origin FROM gaps)
  )
SELECT DISTINCT ON (digest) sha256(value) AS digest, value FROM (
  SELECT value::VARCHAR AS value FROM sent WHERE id = 2
  UNION ALL
  SELECT c2 FROM stored WHERE c2 IS NOT NULL AND origin IN (SELECT origin FROM gaps WHERE id = 2)
) WHERE digest NOT IN (SELECT "_tailrace_digest_2" FROM "db"."public"."t$raw$changes" WHERE _change_type IS NULL AND "_tailrace_digest_2" IS NOT NULL)
RETURNING NULL;

INSERT INTO "db"."public"."t$raw$changes" ("_tailrace_digest_3", "picture")
WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')), stays AS (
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
    SELECT * FROM placed 
  ), staged AS NOT MATERIALIZED (
    SELECT * FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "db"."public"."t" AS earlier ON earlier."id" = placed.c1
    WHERE was_stored AND origin IN (SELECT origin FROM gaps)
  )
SELECT DISTINCT ON (digest) sha256(value) AS digest, value FROM (
  SELECT unhex(value) AS value FROM sent WHERE id = 3
  UNION ALL
  SELECT c3 FROM stored WHERE c3 IS NOT NULL AND origin IN (SELECT origin FROM gaps WHERE id = 3)
) WHERE digest NOT IN (SELECT "_tailrace_digest_3" FROM "db"."public"."t$raw$changes" WHERE _change_type IS NULL AND "_tailrace_digest_3" IS NOT NULL)
RETURNING NULL;

INSERT INTO "db"."public"."t$raw$changes" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "id", "body", "picture", "_tailrace_digest_2", "_tailrace_digest_3")
WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')), stays AS (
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
    SELECT * FROM placed 
  ), staged AS NOT MATERIALIZED (
    SELECT * FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "db"."public"."t" AS earlier ON earlier."id" = placed.c1
    WHERE was_stored AND origin IN (SELECT origin FROM gaps)
  ), fetched AS MATERIALIZED (
    SELECT source, id, CASE id WHEN 2 THEN sha256(value::VARCHAR) WHEN 3 THEN sha256(unhex(value)) ELSE value END AS value FROM sent
  ), patches AS (
    SELECT seq, map(list(id), list(value)) AS patch FROM sources JOIN fetched USING (source, id) GROUP BY seq
  ), patched AS (
    SELECT staged.* REPLACE (CASE WHEN patch IS NULL THEN vals ELSE list_transform(vals, lambda value, i: COALESCE(value, patch[i])) END AS vals), origin,
      list_transform(string_split(staged.absent, ''), lambda digit, i: digit = '1' AND patch[i] IS NULL) AS from_table
    FROM staged JOIN wanted USING (seq) LEFT JOIN patches USING (seq)
  ), changes AS (
    SELECT seq, op, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      CASE WHEN absent[2] = '1' THEN NULL ELSE vals[2]::VARCHAR END AS c2, CASE WHEN absent[2] = '1' THEN COALESCE(vals[2], stored.c2) END AS d2,
      CASE WHEN absent[3] = '1' THEN NULL ELSE unhex(vals[3]) END AS c3, CASE WHEN absent[3] = '1' THEN COALESCE(vals[3], stored.c3) END AS d3
    FROM patched LEFT JOIN (SELECT * REPLACE (sha256(c2) AS c2, sha256(c3) AS c3) FROM stored) AS stored USING (origin)
  )
SELECT commit_lsn, lsn, xid, CASE WHEN micros LIKE '%infinity' THEN micros::TIMESTAMPTZ ELSE make_timestamptz(micros::BIGINT) END,
  CASE WHEN half = 'D' OR op = 'd' THEN 'D' WHEN op = 's' THEN 'S' ELSE 'I' END, COALESCE(half = 'I', op = 'm'), version,
  c1, CASE WHEN half = 'D' THEN NULL ELSE c2 END, CASE WHEN half = 'D' THEN NULL ELSE c3 END, CASE WHEN half = 'D' THEN NULL ELSE d2 END, CASE WHEN half = 'D' THEN NULL ELSE d3 END
FROM changes LEFT JOIN (SELECT 'u' AS halved, 'D' AS half UNION ALL SELECT 'u', 'I') AS halves ON halved = op
RETURNING NULL;

MERGE INTO "db"."public"."t" AS mirror
USING (
  WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't')), stays AS (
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
    SELECT * FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't')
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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "db"."public"."t" AS earlier ON earlier."id" = placed.c1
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
  )
  SELECT * FROM changes
) AS outcome
ON mirror."id" = outcome.c1
WHEN MATCHED AND outcome.op = 'd' THEN DELETE
WHEN MATCHED THEN UPDATE SET "id" = outcome.c1, "body" = outcome.c2, "picture" = outcome.c3
WHEN NOT MATCHED AND outcome.op <> 'd' THEN INSERT ("id", "body", "picture") VALUES (outcome.c1, outcome.c2, outcome.c3);

DELETE FROM "db"."public"."t$raw$changes" WHERE _commit_time < make_timestamptz(epoch_us(CURRENT_TIMESTAMP) - 3600000000);

UPDATE "db"."_tailrace_m".progress SET last_merge = CURRENT_TIMESTAMP WHERE slot IN (1);

UPDATE "db"."_tailrace_m".state SET applied = 3;

DROP VIEW IF EXISTS temp.main.due;

DROP TABLE temp.main.loaded;

DROP TABLE temp.main.sizes;

-- # stored checksum 5648afa1b26563d3

-- # step 1, on any of 0000001 and none of 0000000

DELETE FROM "db"."public"."t";

-- # step 2, on any of 0000010 and none of 0000000

INSERT INTO "db"."public"."t" ("id", "body", "picture") /* as above, sha256 1722990994122556 */;

-- # step 3, on any of 0000010 and none of 0000000

INSERT INTO "db"."public"."t$raw$changes" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "id", "body", "picture")
SELECT commit_lsn, 0, NULL, changed, 'S', FALSE, version, c1, c2, c3
FROM temp."main"."loading_1_1_81b34609";

-- # step 4, on any of 0011000 and none of 0100000

INSERT INTO "db"."public"."t$raw$changes" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "id", "body", "picture")
WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::VARCHAR AS c2,
      unhex(vals[3]) AS c3
    FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
  )
SELECT commit_lsn, lsn, xid, CASE WHEN micros LIKE '%infinity' THEN micros::TIMESTAMPTZ ELSE make_timestamptz(micros::BIGINT) END,
  CASE WHEN half = 'D' OR op = 'd' THEN 'D' WHEN op = 's' THEN 'S' ELSE 'I' END, COALESCE(half = 'I', op = 'm'), version,
  c1, CASE WHEN half = 'D' THEN NULL ELSE c2 END, CASE WHEN half = 'D' THEN NULL ELSE c3 END
FROM changes LEFT JOIN (SELECT 'u' AS halved, 'D' AS half UNION ALL SELECT 'u', 'I') AS halves ON halved = op;

-- # step 5, on any of 0100000 and none of 0000000

INSERT INTO "db"."public"."t$raw$changes" ("_tailrace_digest_2", "body")
WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')), stays AS (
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
    SELECT * FROM placed 
  ), staged AS NOT MATERIALIZED (
    SELECT * FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "db"."public"."t" AS earlier ON earlier."id" = placed.c1
    WHERE was_stored AND origin IN (SELECT origin FROM gaps)
  )
SELECT DISTINCT ON (digest) sha256(value) AS digest, value FROM (
  SELECT value::VARCHAR AS value FROM sent WHERE id = 2
  UNION ALL
  SELECT c2 FROM stored WHERE c2 IS NOT NULL AND origin IN (SELECT origin FROM gaps WHERE id = 2)
) WHERE digest NOT IN (SELECT "_tailrace_digest_2" FROM "db"."public"."t$raw$changes" WHERE _change_type IS NULL AND "_tailrace_digest_2" IS NOT NULL);

-- # step 6, on any of 0100000 and none of 0000000

INSERT INTO "db"."public"."t$raw$changes" ("_tailrace_digest_3", "picture")
WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')), stays AS (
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
    SELECT * FROM placed 
  ), staged AS NOT MATERIALIZED (
    SELECT * FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "db"."public"."t" AS earlier ON earlier."id" = placed.c1
    WHERE was_stored AND origin IN (SELECT origin FROM gaps)
  )
SELECT DISTINCT ON (digest) sha256(value) AS digest, value FROM (
  SELECT unhex(value) AS value FROM sent WHERE id = 3
  UNION ALL
  SELECT c3 FROM stored WHERE c3 IS NOT NULL AND origin IN (SELECT origin FROM gaps WHERE id = 3)
) WHERE digest NOT IN (SELECT "_tailrace_digest_3" FROM "db"."public"."t$raw$changes" WHERE _change_type IS NULL AND "_tailrace_digest_3" IS NOT NULL);

-- # step 7, on any of 0100000 and none of 0000000

INSERT INTO "db"."public"."t$raw$changes" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "id", "body", "picture", "_tailrace_digest_2", "_tailrace_digest_3")
WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')), stays AS (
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
    SELECT * FROM placed 
  ), staged AS NOT MATERIALIZED (
    SELECT * FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "db"."public"."t" AS earlier ON earlier."id" = placed.c1
    WHERE was_stored AND origin IN (SELECT origin FROM gaps)
  ), fetched AS MATERIALIZED (
    SELECT source, id, CASE id WHEN 2 THEN sha256(value::VARCHAR) WHEN 3 THEN sha256(unhex(value)) ELSE value END AS value FROM sent
  ), patches AS (
    SELECT seq, map(list(id), list(value)) AS patch FROM sources JOIN fetched USING (source, id) GROUP BY seq
  ), patched AS (
    SELECT staged.* REPLACE (CASE WHEN patch IS NULL THEN vals ELSE list_transform(vals, lambda value, i: COALESCE(value, patch[i])) END AS vals), origin,
      list_transform(string_split(staged.absent, ''), lambda digit, i: digit = '1' AND patch[i] IS NULL) AS from_table
    FROM staged JOIN wanted USING (seq) LEFT JOIN patches USING (seq)
  ), changes AS (
    SELECT seq, op, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      CASE WHEN absent[2] = '1' THEN NULL ELSE vals[2]::VARCHAR END AS c2, CASE WHEN absent[2] = '1' THEN COALESCE(vals[2], stored.c2) END AS d2,
      CASE WHEN absent[3] = '1' THEN NULL ELSE unhex(vals[3]) END AS c3, CASE WHEN absent[3] = '1' THEN COALESCE(vals[3], stored.c3) END AS d3
    FROM patched LEFT JOIN (SELECT * REPLACE (sha256(c2) AS c2, sha256(c3) AS c3) FROM stored) AS stored USING (origin)
  )
SELECT commit_lsn, lsn, xid, CASE WHEN micros LIKE '%infinity' THEN micros::TIMESTAMPTZ ELSE make_timestamptz(micros::BIGINT) END,
  CASE WHEN half = 'D' OR op = 'd' THEN 'D' WHEN op = 's' THEN 'S' ELSE 'I' END, COALESCE(half = 'I', op = 'm'), version,
  c1, CASE WHEN half = 'D' THEN NULL ELSE c2 END, CASE WHEN half = 'D' THEN NULL ELSE c3 END, CASE WHEN half = 'D' THEN NULL ELSE d2 END, CASE WHEN half = 'D' THEN NULL ELSE d3 END
FROM changes LEFT JOIN (SELECT 'u' AS halved, 'D' AS half UNION ALL SELECT 'u', 'I') AS halves ON halved = op;

-- # step 8, on any of 0000100 and none of 0000000

DELETE FROM "db"."public"."t";

-- # step 9, on any of 0001000 and none of 0010000

INSERT INTO "db"."public"."t" ("id", "body", "picture")
SELECT vals[1]::BIGINT AS c1,
      vals[2]::VARCHAR AS c2,
      unhex(vals[3]) AS c3
FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't');

-- # step 10, on any of 0010000 and none of 0100000

MERGE INTO "db"."public"."t" AS mirror
USING (
  WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::VARCHAR AS c2,
      unhex(vals[3]) AS c3
    FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't')
  )
  SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1
) AS outcome
ON mirror."id" = outcome.c1
WHEN MATCHED AND outcome.op = 'd' THEN DELETE
WHEN MATCHED THEN UPDATE SET "id" = outcome.c1, "body" = outcome.c2, "picture" = outcome.c3
WHEN NOT MATCHED AND outcome.op <> 'd' THEN INSERT ("id", "body", "picture") VALUES (outcome.c1, outcome.c2, outcome.c3);

-- # the same step, for changes that come in several slices

MERGE INTO "db"."public"."t" AS mirror
USING (
  SELECT * FROM (WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[1]::BIGINT AS c1,
      vals[2]::VARCHAR AS c2,
      unhex(vals[3]) AS c3
    FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't')
  )
  SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1) AS once CROSS JOIN (SELECT FALSE AS remains UNION ALL SELECT TRUE) AS twice
) AS outcome
ON (mirror."id" IS NULL) = CASE WHEN NOT outcome.remains THEN outcome.c1 IS NULL END AND mirror."id" = outcome.c1
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND outcome.remains AND outcome.op <> 'd' THEN INSERT ("id", "body", "picture") VALUES (outcome.c1, outcome.c2, outcome.c3);

-- # step 11, on any of 0100000 and none of 0000000

MERGE INTO "db"."public"."t" AS mirror /* as above, sha256 fd8dca4e67661458 */;

-- # the same step, for changes that come in several slices

MERGE INTO "db"."public"."t" AS mirror
USING (
  SELECT * FROM (WITH RECURSIVE typed AS (SELECT seq, op, absent, vals[1]::BIGINT AS c1 FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't')), stays AS (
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
    SELECT * FROM temp.main.due WHERE lineage = '1.1' AND op NOT IN ('r', 't')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM temp.main.due WHERE lineage = '1.1' AND op = 't')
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
    SELECT placed.origin, earlier."body" AS c2, earlier."picture" AS c3 FROM placed JOIN "db"."public"."t" AS earlier ON earlier."id" = placed.c1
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
  )
  SELECT * FROM changes) AS once CROSS JOIN (SELECT FALSE AS remains UNION ALL SELECT TRUE) AS twice
) AS outcome
ON (mirror."id" IS NULL) = CASE WHEN NOT outcome.remains THEN outcome.c1 IS NULL END AND mirror."id" = outcome.c1
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND outcome.remains AND outcome.op <> 'd' THEN INSERT ("id", "body", "picture") VALUES (outcome.c1, outcome.c2, outcome.c3);

-- # step 12, on any of 1011010 and none of 0000000

DELETE FROM "db"."public"."t$raw$changes" WHERE _commit_time < make_timestamptz(epoch_us(CURRENT_TIMESTAMP) - 3600000000);

-- # step 13, on any of 1000000 and none of 0000000

DELETE FROM "db"."public"."t$raw$changes" WHERE _change_type IS NULL AND "_tailrace_digest_2" IS NOT NULL
  AND "_tailrace_digest_2" NOT IN (SELECT "_tailrace_digest_2" FROM "db"."public"."t$raw$changes" WHERE _change_type IS NOT NULL AND "_tailrace_digest_2" IS NOT NULL);

-- # step 14, on any of 1000000 and none of 0000000

DELETE FROM "db"."public"."t$raw$changes" WHERE _change_type IS NULL AND "_tailrace_digest_3" IS NOT NULL
  AND "_tailrace_digest_3" NOT IN (SELECT "_tailrace_digest_3" FROM "db"."public"."t$raw$changes" WHERE _change_type IS NOT NULL AND "_tailrace_digest_3" IS NOT NULL);

