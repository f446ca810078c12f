-- PostGIS and pgvector, and what only Postgres 15 and later have.

-- variant defaults
slot.failover=true
column.propagate.source.type=public\.vectors\..*

-- variant 2.7
tailrace.debezium.version=2.7

-- variant 1.9
tailrace.debezium.version=1.9
include.unknown.datatypes=true

-- setup
CREATE EXTENSION postgis;
CREATE EXTENSION vector;
CREATE TABLE shapes (id int PRIMARY KEY, g geometry, p geometry(Point, 4326), e geography, gs geometry[], es geography[]);
INSERT INTO shapes VALUES
  (1, 'POINT(1 2)', 'SRID=4326;POINT(1 2)', 'POINT(1 2)', ARRAY['POINT(1 2)', NULL, 'SRID=3857;LINESTRING(0 0,1 1)']::geometry[], ARRAY['POINT(1 2)']::geography[]),
  (2, 'SRID=3857;POLYGON Z((0 0 1,1 0 1,1 1 1,0 0 1))', 'SRID=4326;POINT EMPTY', 'SRID=4269;LINESTRING(0 0,1 1)', '{}', NULL),
  (3, 'GEOMETRYCOLLECTION EMPTY', NULL, NULL, NULL, NULL);
CREATE TABLE vectors (id int PRIMARY KEY, v vector, v3 vector(3), h halfvec(2), s sparsevec);
INSERT INTO vectors VALUES
  (1, '[1]', '[0.1,-2.5e10,1e-7]', '[0.1,65504]', '{1:1.5,3:-2}/5'),
  (2, NULL, NULL, NULL, '{}/3'),
  (3, NULL, NULL, NULL, '{1:1,4:2,8:3,17:4,100:5,1000:6,30000:7}/32767');
CREATE TABLE required (id int PRIMARY KEY, g geometry NOT NULL, e geography NOT NULL, v vector NOT NULL);
INSERT INTO required VALUES (1, 'POINT(1 2)', 'POINT(1 2)', '[1]');

-- stream
INSERT INTO shapes SELECT id + 100, g, p, e, gs, es FROM shapes;
INSERT INTO vectors SELECT id + 100, v, v3, h, s FROM vectors;
DELETE FROM required;
