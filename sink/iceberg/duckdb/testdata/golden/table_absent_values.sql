-- # a changelog without files

SELECT NULL::VARCHAR AS "_op", NULL::BIGINT AS "_position", NULL::BIGINT AS "_captured_at_ms", NULL::TIMESTAMPTZ AS "_commit_time", NULL::VARCHAR AS "_key", NULL::BIGINT AS "_commit_lsn", NULL::BIGINT AS "_copy", NULL::VARCHAR AS "_unchanged", NULL::BIGINT AS "id", NULL::VARCHAR AS "body" WHERE false;

-- # the current state

WITH RECURSIVE ranged AS (
  SELECT _op AS op, _position AS place, _copy AS lineage, _unchanged AS unchanged, changelog."id" AS c9, changelog."body" AS c10
  FROM changelog AS changelog JOIN (SELECT 0 AS applied, 42 AS frontier) AS bounds ON changelog._position > bounds.applied AND changelog._position <= bounds.frontier WHERE _copy IS NOT NULL
), truncation AS (
  SELECT MAX(place) AS place, MAX(lineage) AS lineage FROM ranged WHERE op = 'T'
), fresh AS (
  SELECT op, ranged.place, unchanged, c9, c10 FROM ranged CROSS JOIN truncation
  WHERE truncation.place IS NULL OR (ranged.place > truncation.place AND ranged.lineage = truncation.lineage)
), changes AS (SELECT * FROM fresh), stays AS (
  SELECT changes.*, COALESCE(
    2 * MAX(CASE WHEN op = 'D' THEN place END) OVER (PARTITION BY c9 ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
    2 * MIN(place) OVER (PARTITION BY c9) + 1) AS stay
  FROM changes
), links AS (
  SELECT arrival.stay, departure.stay AS previous
  FROM stays AS arrival JOIN stays AS departure ON departure.place = arrival.place - 1
  WHERE arrival.op = 'I' AND departure.op = 'D' AND arrival.unchanged IS NOT NULL
), chains (stay, life) AS (
  SELECT links.stay, links.previous FROM links LEFT JOIN links AS older ON older.stay = links.previous WHERE older.stay IS NULL
  UNION ALL
  SELECT links.stay, chains.life FROM chains JOIN links ON links.previous = chains.stay
), lives AS (
  SELECT stays.*, COALESCE(chains.life, stays.stay) AS life FROM stays LEFT JOIN chains ON chains.stay = stays.stay
), needed AS (
  SELECT * FROM lives
  QUALIFY place = MAX(place) OVER (PARTITION BY c9)
    OR place = MAX(CASE WHEN c10 IS NOT NULL THEN place END) OVER (PARTITION BY life)
), filled AS (
  SELECT op, place,
    c9,
    CASE WHEN SUBSTR(unchanged, 10, 1) = '1' THEN LAST_VALUE(c10 IGNORE NULLS) OVER (PARTITION BY life ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE c10 END AS c10
  FROM needed
), outcome AS (
  SELECT c9, c10 FROM filled QUALIFY ROW_NUMBER() OVER (PARTITION BY c9 ORDER BY place DESC) = 1 AND op <> 'D'
)
SELECT c9 AS "id", c10 AS "body" FROM outcome;
