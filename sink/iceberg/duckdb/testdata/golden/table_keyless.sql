-- # a changelog without files

SELECT NULL::VARCHAR AS "_op", NULL::BIGINT AS "_position", NULL::BIGINT AS "_captured_at_ms", NULL::TIMESTAMPTZ AS "_commit_time", NULL::VARCHAR AS "_key", NULL::BIGINT AS "_commit_lsn", NULL::BIGINT AS "_copy", NULL::VARCHAR AS "_unchanged", NULL::BIGINT AS "id", NULL::VARCHAR AS "body" WHERE false;

-- # the current state

WITH ranged AS (
  SELECT _op AS op, _position AS place, _copy AS lineage, _unchanged AS unchanged, changelog."id" AS c9, changelog."body" AS c10
  FROM changelog AS changelog JOIN (SELECT 0 AS applied, 42 AS frontier) AS bounds ON changelog._position > bounds.applied AND changelog._position <= bounds.frontier WHERE _copy IS NOT NULL
), truncation AS (
  SELECT MAX(place) AS place, MAX(lineage) AS lineage FROM ranged WHERE op = 'T'
), fresh AS (
  SELECT op, ranged.place, unchanged, c9, c10 FROM ranged CROSS JOIN truncation
  WHERE truncation.place IS NULL OR (ranged.place > truncation.place AND ranged.lineage = truncation.lineage)
), changes AS (SELECT * FROM fresh), outcome AS (
  SELECT c9, c10 FROM changes
  QUALIFY ROW_NUMBER() OVER (PARTITION BY c9, c10 ORDER BY place) <= SUM(CASE op WHEN 'D' THEN -1 ELSE 1 END) OVER (PARTITION BY c9, c10)
)
SELECT c9 AS "id", c10 AS "body" FROM outcome;
