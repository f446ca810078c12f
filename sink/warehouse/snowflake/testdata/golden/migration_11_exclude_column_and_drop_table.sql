SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "DB"."_TAILRACE_M".state;

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "DB"."_TAILRACE_M".state;

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "DB"."_TAILRACE_M".state;

SELECT generation, definition FROM "DB"."_TAILRACE_M".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE();

DELETE FROM "DB"."_TAILRACE_M".owned WHERE generation >= 11;

INSERT INTO "DB"."_TAILRACE_M".owned VALUES
(1, 11, 'archive.sales', '"ARCHIVE"."SALES$DROPPED_20000101$3"', 'retired', 'it was dropped from the source', '{"slot":1,"source_id":"3","source_schema":"archive","source_name":"sales","status":"retired","reason":"it was dropped from the source","schema":"archive","name":"sales$dropped_20000101$3","lineage":"3.2","copy":2,"retired_at":"2000-01-01T00:00:00Z","retired_in":11,"columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"rank","name":"rank","in_changes":"rank","type":{"kind":"int32"}},{"tag":5,"id":4,"source":"qty","name":"qty","in_changes":"qty","type":{"kind":"float64"}}],"retired":[{"tag":3,"id":0,"source":"old","in_changes":"old","type":{"kind":"int32"}},{"tag":4,"id":4,"source":"qty","in_changes":"qty$v1","type":{"kind":"int32"}}],"built":{"table":1,"changes":1,"live":0,"rows":8},"sql":"298cb8ce557a8fad"}'),
(3, 11, 'public.users', '"PUBLIC"."USERS"', 'left', 'it is no longer selected', '{"slot":3,"source_id":"2","source_schema":"public","source_name":"users","status":"left","reason":"it is no longer selected","schema":"public","name":"users","copy":1,"preloaded":true,"columns":[{"tag":1,"id":1,"source":"id","name":"id","in_changes":"id","type":{"kind":"int64"},"key":true},{"tag":2,"id":2,"source":"secret","name":"secret","in_changes":"secret","type":{"kind":"int32"},"erased":true}],"built":{"table":9,"changes":9,"live":9,"rows":9},"sql":"919c6da953c01aae","work":{"erase":["UPDATE \\"DB\\".\\"PUBLIC\\".\\"USERS\\" SET \\"SECRET\\" = NULL","UPDATE \\"DB\\".\\"PUBLIC\\".\\"USERS$CHANGES\\" SET \\"SECRET\\" = NULL"]}}');

DELETE FROM "DB"."_TAILRACE_M".schema_log WHERE generation >= 11;

INSERT INTO "DB"."_TAILRACE_M".schema_log VALUES
(11, CURRENT_TIMESTAMP, 'archive.sales', '"ARCHIVE"."SALES"', 'drop table', NULL, NULL, NULL);

UPDATE "DB"."_TAILRACE_M".state SET migrating = 11, step = 0, applied = GREATEST(applied, 0);

DROP VIEW IF EXISTS "DB"."ARCHIVE"."SALES$LIVE";

UPDATE "DB"."_TAILRACE_M".state SET step = 3;

ALTER TABLE IF EXISTS "DB"."ARCHIVE"."SALES" RENAME TO "DB"."ARCHIVE"."SALES$DROPPED_20000101$3";

UPDATE "DB"."_TAILRACE_M".state SET step = 4;

UPDATE "DB"."_TAILRACE_M".state SET step = 5;

ALTER TABLE IF EXISTS "DB"."ARCHIVE"."SALES$CHANGES" RENAME TO "DB"."ARCHIVE"."SALES$DROPPED_20000101$3$CHANGES";

UPDATE "DB"."_TAILRACE_M".state SET step = 6;

UPDATE "DB"."PUBLIC"."USERS" SET "SECRET" = NULL;

UPDATE "DB"."PUBLIC"."USERS$CHANGES" SET "SECRET" = NULL;

DELETE FROM "DB"."_TAILRACE_M".steps WHERE slot IN (SELECT slot FROM "DB"."_TAILRACE_M".owned WHERE generation = 11);

INSERT INTO "DB"."_TAILRACE_M".steps VALUES
(1, '3.2', 1, 1, 0, 'DELETE FROM "DB"."ARCHIVE"."SALES$DROPPED_20000101$3"'),
(1, '3.2', 2, 2, 0, 'INSERT INTO "DB"."ARCHIVE"."SALES$DROPPED_20000101$3" ("ID", "RANK", "QTY")
SELECT vals[0]::VARCHAR::BIGINT AS c1,
      vals[1]::VARCHAR::BIGINT AS c2,
      REPLACE(vals[3]::VARCHAR, ''Infinity'', ''inf'')::DOUBLE AS c4
FROM "DB"."_TAILRACE_M".due WHERE lineage = ''3.2'' AND op = ''r'''),
(1, '3.2', 3, 2, 0, 'INSERT INTO "DB"."ARCHIVE"."SALES$DROPPED_20000101$3$CHANGES" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "ID", "RANK", "QTY")
SELECT commit_lsn, 0, NULL, CASE micros WHEN ''infinity'' THEN TO_TIMESTAMP_LTZ(253402300799999999999, 9) WHEN ''-infinity'' THEN TO_TIMESTAMP_LTZ(-62135596799999999999, 9) ELSE TO_TIMESTAMP_LTZ(micros::BIGINT, 6) END, ''S'', FALSE, version,
      vals[0]::VARCHAR::BIGINT AS c1,
      vals[1]::VARCHAR::BIGINT AS c2,
      REPLACE(vals[3]::VARCHAR, ''Infinity'', ''inf'')::DOUBLE AS c4
FROM "DB"."_TAILRACE_M".due WHERE lineage = ''3.2'' AND op = ''r'''),
(1, '3.2', 4, 24, 0, 'INSERT INTO "DB"."ARCHIVE"."SALES$DROPPED_20000101$3$CHANGES" (_commit_lsn, _lsn, _xid, _commit_time, _change_type, _is_update, _data_version, "ID", "RANK", "QTY")
WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[0]::VARCHAR::BIGINT AS c1,
      vals[1]::VARCHAR::BIGINT AS c2,
      REPLACE(vals[3]::VARCHAR, ''Infinity'', ''inf'')::DOUBLE AS c4
    FROM "DB"."_TAILRACE_M".due WHERE lineage = ''3.2'' AND op NOT IN (''r'', ''t'')
  )
SELECT commit_lsn, lsn, xid, CASE micros WHEN ''infinity'' THEN TO_TIMESTAMP_LTZ(253402300799999999999, 9) WHEN ''-infinity'' THEN TO_TIMESTAMP_LTZ(-62135596799999999999, 9) ELSE TO_TIMESTAMP_LTZ(micros::BIGINT, 6) END,
  CASE WHEN half = ''D'' OR op = ''d'' THEN ''D'' WHEN op = ''s'' THEN ''S'' ELSE ''I'' END, COALESCE(half = ''I'', op = ''m''), version,
  c1, CASE WHEN half = ''D'' THEN NULL ELSE c2 END, CASE WHEN half = ''D'' THEN NULL ELSE c4 END
FROM changes LEFT JOIN (SELECT ''u'' AS halved, ''D'' AS half UNION ALL SELECT ''u'', ''I'') AS halves ON halved = op'),
(1, '3.2', 5, 4, 0, 'DELETE FROM "DB"."ARCHIVE"."SALES$DROPPED_20000101$3"'),
(1, '3.2', 6, 8, 16, 'INSERT INTO "DB"."ARCHIVE"."SALES$DROPPED_20000101$3" ("ID", "RANK", "QTY")
SELECT vals[0]::VARCHAR::BIGINT AS c1,
      vals[1]::VARCHAR::BIGINT AS c2,
      REPLACE(vals[3]::VARCHAR, ''Infinity'', ''inf'')::DOUBLE AS c4
FROM "DB"."_TAILRACE_M".due WHERE lineage = ''3.2'' AND op NOT IN (''r'', ''t'')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "DB"."_TAILRACE_M".due WHERE lineage = ''3.2'' AND op = ''t'')'),
(1, '3.2', 7, 16, 0, 'MERGE INTO "DB"."ARCHIVE"."SALES$DROPPED_20000101$3" AS mirror
USING (
  WITH changes AS (
    SELECT seq, op, absent, commit_lsn, lsn, xid, micros, version,
      vals[0]::VARCHAR::BIGINT AS c1,
      vals[1]::VARCHAR::BIGINT AS c2,
      REPLACE(vals[3]::VARCHAR, ''Infinity'', ''inf'')::DOUBLE AS c4
    FROM "DB"."_TAILRACE_M".due WHERE lineage = ''3.2'' AND op NOT IN (''r'', ''t'')
      AND seq > (SELECT COALESCE(MAX(seq), -1) FROM "DB"."_TAILRACE_M".due WHERE lineage = ''3.2'' AND op = ''t'')
  )
  SELECT * FROM changes QUALIFY ROW_NUMBER() OVER (PARTITION BY c1 ORDER BY seq DESC) = 1
) AS outcome
ON mirror."ID" = outcome.c1
WHEN MATCHED AND outcome.op = ''d'' THEN DELETE
WHEN MATCHED THEN UPDATE SET "ID" = outcome.c1, "RANK" = outcome.c2, "QTY" = outcome.c4
WHEN NOT MATCHED AND outcome.op <> ''d'' THEN INSERT ("ID", "RANK", "QTY") VALUES (outcome.c1, outcome.c2, outcome.c4)');

UPDATE "DB"."_TAILRACE_M".state SET generation = 11, layout = 11, migrating = 0;

DELETE FROM "DB"."_TAILRACE_M".owned USING (SELECT slot AS of_slot, MAX(generation) AS newest FROM "DB"."_TAILRACE_M".ow /* as above, sha256 0a052d785ba3af59 */;

DELETE FROM "DB"."_TAILRACE_M".owned WHERE status = 'dropped';

DELETE FROM "DB"."_TAILRACE_M".progress WHERE slot NOT IN (SELECT slot FROM "DB"."_TAILRACE_M".owned);

INSERT INTO "DB"."_TAILRACE_M".progress (slot) SELECT DISTINCT slot FROM "DB"."_TAILRACE_M".owned WHERE slot NOT IN (SELECT slot FROM "DB"."_TAILRACE_M".progress);

INSERT INTO "DB"."_TAILRACE_M".staging (batch, file) VALUES (0, 'bell');

EXECUTE IMMEDIATE $$
BEGIN
  BEGIN TRANSACTION;
  UPDATE "DB"."_TAILRACE_M".state SET frontier = applied, swept = CASE WHEN swept >= DATEADD(SECOND, -86400, CURRENT_TIMESTAMP) THEN swept END;
  INSERT INTO "DB"."_TAILRACE_M".staging (batch) SELECT batch FROM "DB"."_TAILRACE_M".arrivals WHERE FALSE;
  UPDATE "DB"."_TAILRACE_M".state SET frontier = GREATEST(applied, (SELECT batch FROM "DB"."_TAILRACE_M".ready));
  LET due CURSOR FOR SELECT sql_text FROM "DB"."_TAILRACE_M".due_steps ORDER BY slot, step;
  FOR due_step IN due DO
    LET next_sql VARCHAR := due_step.sql_text;
    EXECUTE IMMEDIATE :next_sql;
  END FOR;
  UPDATE "DB"."_TAILRACE_M".progress SET last_merge = CURRENT_TIMESTAMP WHERE slot IN (SELECT steps.slot FROM "DB"."_TAILRACE_M".steps AS steps JOIN (
    SELECT entry.value:lineage::VARCHAR AS lineage FROM "DB"."_TAILRACE_M".manifests AS manifests, LATERAL FLATTEN(INPUT => manifests.record:tables) AS entry
    WHERE manifests.batch <= (SELECT frontier FROM "DB"."_TAILRACE_M".state)
  ) AS touched ON touched.lineage = COLLATE(steps.lineage, ''));
  UPDATE "DB"."_TAILRACE_M".progress SET complete_until = reached FROM (SELECT CASE micros WHEN 'infinity' THEN TO_TIMESTAMP_LTZ(253402300799999999999, 9) WHEN '-infinity' THEN TO_TIMESTAMP_LTZ(-62135596799999999999, 9) ELSE TO_TIMESTAMP_LTZ(micros::BIGINT, 6) END AS reached FROM (SELECT MAX(record:complete_micros::BIGINT)::VARCHAR AS micros FROM "DB"."_TAILRACE_M".manifests AS manifests WHERE manifests.batch <= (SELECT frontier FROM "DB"."_TAILRACE_M".state)) AS given) AS known
WHERE (complete_until IS NULL OR complete_until < reached) AND slot IN (SELECT latest.slot FROM (
  SELECT owned.* FROM "DB"."_TAILRACE_M".owned AS owned JOIN "DB"."_TAILRACE_M".state AS state ON owned.generation <= state.generation
  QUALIFY ROW_NUMBER() OVER (PARTITION BY owned.slot ORDER BY owned.generation DESC) = 1
) AS latest WHERE status = 'following');
  UPDATE "DB"."_TAILRACE_M".state SET applied = frontier, swept = COALESCE(swept, CURRENT_TIMESTAMP), held_since = (
    SELECT MAX(record:held_since::BIGINT) FROM "DB"."_TAILRACE_M".manifests WHERE batch = (SELECT frontier FROM "DB"."_TAILRACE_M".state)
  ) WHERE frontier > applied;
  DELETE FROM "DB"."_TAILRACE_M".staging WHERE batch <= (SELECT applied FROM "DB"."_TAILRACE_M".state)
    AND NOT (file LIKE '%-held-%' AND batch >= (SELECT CASE held_since WHEN 0 THEN applied + 1 ELSE held_since END FROM "DB"."_TAILRACE_M".state));
  COMMIT;
EXCEPTION
  WHEN OTHER THEN
    ROLLBACK;
    RAISE;
END;
$$;

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "DB"."_TAILRACE_M".state;

-- # after a crash, this tells whether a rename ran

SELECT COUNT(*) FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_schema = 'ARCHIVE' AND table_name = 'SALES$DROPPED_20000101$3';

-- # after a crash, this tells whether a rename ran

SELECT COUNT(*) FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_schema = 'ARCHIVE' AND table_name = 'SALES$DROPPED_20000101$3$CHANGES';

