-- # each text as a source's name, as an exact name, as a user's identifier and as a literal

SELECT "ORDERS", "orders", "ORDERS", 'orders';
SELECT "MIXEDCASE", "MixedCase", "MIXEDCASE", 'MixedCase';
SELECT """QUOTED""", """Quoted""", "Quoted", '"Quoted"';
SELECT "A""B", "a""b", "A""B", 'a"b';
SELECT "SELECT", "select", "SELECT", 'select';
SELECT "T$LIVE", "t$live", "T$LIVE", 't$live';
SELECT "IT'S \", "it's \", "IT'S \", 'it''s \\';
SELECT "GRÖßE", "größe", "GRÖßE", 'größe';

-- # collations

CREATE TABLE t (c VARCHAR(134217728) COLLATE '') AS SELECT COLLATE(c, '');
CREATE TABLE t (c BIGINT) AS SELECT c;

-- # the bounds of time

SELECT -62135596799999999999, 253402300799999999999, '0001-01-01'::DATE, '9999-12-31'::DATE, '23:59:59.999999999'::TIME;

-- # a task in a warehouse

CREATE OR REPLACE TASK s.t
  WAREHOUSE = "WH"
  SCHEDULE = '3600 SECONDS'
  USER_TASK_TIMEOUT_MS = 86400000
  QUERY_TAG = 'tag'
  WHEN SYSTEM$STREAM_HAS_DATA('"S".arrivals')
AS SELECT 1;
ALTER TASK s.t RESUME;

-- # a serverless task

CREATE OR REPLACE TASK s.t
  USER_TASK_MANAGED_INITIAL_WAREHOUSE_SIZE = 'XSMALL'
  SCHEDULE = '10 SECONDS'
  USER_TASK_TIMEOUT_MS = 86400000
  WHEN SYSTEM$STREAM_HAS_DATA('"S".arrivals')
AS SELECT 1;
ALTER TASK s.t RESUME;
