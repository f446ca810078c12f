-- # a changelog without files

SELECT NULL::VARCHAR AS "_op", NULL::BIGINT AS "_position", NULL::BIGINT AS "_captured_at_ms", NULL::TIMESTAMPTZ AS "_commit_time", NULL::VARCHAR AS "_key", NULL::BIGINT AS "_commit_lsn", NULL::BIGINT AS "_copy", NULL::VARCHAR AS "_unchanged", NULL::BOOLEAN AS "bool_1", NULL::INTEGER AS "int16_2", NULL::INTEGER AS "int32_3", NULL::BIGINT AS "int64_4", NULL::FLOAT AS "float32_5", NULL::DOUBLE AS "float64_6", NULL::DECIMAL(12, 2) AS "decimal_7", NULL::VARCHAR AS "decimal_8", NULL::VARCHAR AS "text_9", NULL::BLOB AS "bytes_10", NULL::UUID AS "uuid_11", NULL::VARCHAR AS "json_12", NULL::DATE AS "date_13", NULL::TIME AS "time_14", NULL::VARCHAR AS "timetz_15", NULL::TIMESTAMP AS "timestamp_16", NULL::VARCHAR AS "timestamp_17", NULL::TIMESTAMPTZ AS "timestamptz_18", NULL::VARCHAR AS "interval_19", NULL::VARCHAR AS "int32_20" WHERE false;

-- # the current state

WITH RECURSIVE ranged AS (
  SELECT _op AS op, _position AS place, _copy AS lineage, _unchanged AS unchanged, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS BOOLEAN) ELSE changelog."bool_1" END AS c9, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS INTEGER) ELSE changelog."int16_2" END AS c10, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS INTEGER) ELSE changelog."int32_3" END AS c11, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS BIGINT) ELSE changelog."int64_4" END AS c12, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS FLOAT) ELSE changelog."float32_5" END AS c13, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS DOUBLE) ELSE changelog."float64_6" END AS c14, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS DECIMAL(12, 2)) ELSE changelog."decimal_7" END AS c15, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS VARCHAR) ELSE changelog."decimal_8" END AS c16, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS VARCHAR) ELSE changelog."text_9" END AS c17, CASE WHEN changelog._position < 5 THEN unhex('00''') ELSE changelog."bytes_10" END AS c18, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS UUID) ELSE changelog."uuid_11" END AS c19, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS VARCHAR) ELSE changelog."json_12" END AS c20, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS DATE) ELSE changelog."date_13" END AS c21, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS TIME) ELSE changelog."time_14" END AS c22, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS VARCHAR) ELSE changelog."timetz_15" END AS c23, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS TIMESTAMP) ELSE changelog."timestamp_16" END AS c24, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS VARCHAR) ELSE changelog."timestamp_17" END AS c25, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS TIMESTAMPTZ) ELSE changelog."timestamptz_18" END AS c26, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS VARCHAR) ELSE changelog."interval_19" END AS c27, CASE WHEN changelog._position < 5 THEN CAST('\x00''' AS VARCHAR) ELSE changelog."int32_20" END AS c28
  FROM changelog AS changelog JOIN (SELECT 0 AS applied, 42 AS frontier) AS bounds ON changelog._position > bounds.applied AND changelog._position <= bounds.frontier WHERE _copy IS NOT NULL
), truncation AS (
  SELECT MAX(place) AS place, MAX(lineage) AS lineage FROM ranged WHERE op = 'T'
), fresh AS (
  SELECT op, ranged.place, unchanged, c9, c10, c11, c12, c13, c14, c15, c16, c17, c18, c19, c20, c21, c22, c23, c24, c25, c26, c27, c28 FROM ranged CROSS JOIN truncation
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
    OR place = MAX(CASE WHEN c16 IS NOT NULL THEN place END) OVER (PARTITION BY life)
    OR place = MAX(CASE WHEN c17 IS NOT NULL THEN place END) OVER (PARTITION BY life)
    OR place = MAX(CASE WHEN c18 IS NOT NULL THEN place END) OVER (PARTITION BY life)
    OR place = MAX(CASE WHEN c20 IS NOT NULL THEN place END) OVER (PARTITION BY life)
    OR place = MAX(CASE WHEN c28 IS NOT NULL THEN place END) OVER (PARTITION BY life)
), filled AS (
  SELECT op, place,
    c9,
    c10,
    c11,
    c12,
    c13,
    c14,
    c15,
    CASE WHEN SUBSTR(unchanged, 16, 1) = '1' THEN LAST_VALUE(c16 IGNORE NULLS) OVER (PARTITION BY life ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE c16 END AS c16,
    CASE WHEN SUBSTR(unchanged, 17, 1) = '1' THEN LAST_VALUE(c17 IGNORE NULLS) OVER (PARTITION BY life ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE c17 END AS c17,
    CASE WHEN SUBSTR(unchanged, 18, 1) = '1' THEN LAST_VALUE(c18 IGNORE NULLS) OVER (PARTITION BY life ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE c18 END AS c18,
    c19,
    CASE WHEN SUBSTR(unchanged, 20, 1) = '1' THEN LAST_VALUE(c20 IGNORE NULLS) OVER (PARTITION BY life ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE c20 END AS c20,
    c21,
    c22,
    c23,
    c24,
    c25,
    c26,
    c27,
    CASE WHEN SUBSTR(unchanged, 28, 1) = '1' THEN LAST_VALUE(c28 IGNORE NULLS) OVER (PARTITION BY life ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) ELSE c28 END AS c28
  FROM needed
), outcome AS (
  SELECT c9, c10, c11, c12, c13, c14, c15, c16, c17, c18, c19, c20, c21, c22, c23, c24, c25, c26, c27, c28 FROM filled QUALIFY ROW_NUMBER() OVER (PARTITION BY c9 ORDER BY place DESC) = 1 AND op <> 'D'
)
SELECT c9 AS "bool_1", c10 AS "int16_2", c11 AS "int32_3", c12 AS "int64_4", c13 AS "float32_5", c14 AS "float64_6", c15 AS "decimal_7", c16 AS "decimal_8", c17 AS "text_9", c18 AS "bytes_10", c19 AS "uuid_11", c20 AS "json_12", c21 AS "date_13", c22 AS "time_14", c23 AS "timetz_15", c24 AS "timestamp_16", c25 AS "timestamp_17", c26 AS "timestamptz_18", c27 AS "interval_19", c28 AS "int32_20" FROM outcome;
