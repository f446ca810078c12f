-- Every built-in type by snapshot and by stream, in every mode.

-- variant defaults

-- variant mirror
key.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false

-- variant strings
decimal.handling.mode=string
time.precision.mode=isostring
interval.handling.mode=string
binary.handling.mode=hex
include.unknown.datatypes=true

-- variant connect
decimal.handling.mode=double
time.precision.mode=connect
binary.handling.mode=base64
hstore.handling.mode=map

-- variant micros
time.precision.mode=microseconds
binary.handling.mode=base64-url-safe
money.fraction.digits=1
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.decimal.format=NUMERIC

-- variant nanos
time.precision.mode=nanoseconds
include.unknown.datatypes=true
money.fraction.digits=4

-- variant structured
time.precision.mode=structured

-- variant declared
time.precision.mode=adaptive_time_microseconds
column.propagate.source.type=.*

-- variant 2.7
tailrace.debezium.version=2.7

-- variant 1.9
tailrace.debezium.version=1.9

-- setup
CREATE EXTENSION citext;
CREATE EXTENSION ltree;
CREATE EXTENSION hstore;
CREATE EXTENSION isn;
CREATE TYPE mood AS ENUM ('sad', 'ok', 'a, b');
CREATE TYPE pair AS (n int, t text);
CREATE DOMAIN price AS numeric(10,2);
CREATE DOMAIN code AS varchar(5);

CREATE TABLE numbers (id serial PRIMARY KEY, b boolean, s smallint, i integer, l bigint, o oid, r real, d double precision,
  n numeric(10,2), wide numeric(38,0), huge numeric(50,5), free numeric, m money, p price);
INSERT INTO numbers VALUES
  (1, true, -32768, 2147483647, -9223372036854775808, 4294967295, 1.1, 0.1, 0, -99999999999999999999999999999999999999, 1e44, 200, 1234567.89, 12.34),
  (2, false, 0, 0, 0, 0, 3.4028235e38, 1.7976931348623157e308, -0.01, 0, -1e-5, 1.500, '-92233720368547758.08', 0),
  (3, NULL, NULL, NULL, NULL, NULL, 'NaN', 'NaN', 99999999.99, NULL, NULL, 0.00, 0, NULL),
  (4, NULL, NULL, NULL, NULL, NULL, '-Infinity', 'Infinity', 1.28, NULL, NULL, -1e-20, -0.05, NULL),
  (5, NULL, NULL, NULL, NULL, NULL, 16777216, 12345678.9, NULL, NULL, NULL, 1e50 + 1e-20, NULL, NULL),
  (6, NULL, NULL, NULL, NULL, NULL, 1e-10, 0.0001, NULL, NULL, NULL, NULL, NULL, NULL),
  (7, NULL, NULL, NULL, NULL, NULL, '-0', '-0', NULL, NULL, NULL, NULL, NULL, NULL),
  (8, NULL, NULL, NULL, NULL, NULL, '1e-45', '5e-324', NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE texts (id bigserial PRIMARY KEY, t text, v varchar(5), c char(5), one "char", y bytea, u uuid, j json, jb jsonb, x xml, e mood, dom code,
  ci citext, lt ltree, h hstore, tv tsvector, ip inet, net cidr, mac macaddr, mac8 macaddr8);
INSERT INTO texts VALUES
  (1, E'tab\u0009line\\ "q" / é𝄞\u2028\u0001\u001F\u007F', 'ab', 'ab', 'c', '\x00fffb', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1}', '{"b": [1, null], "a": 1.0}',
   '<a>b</a>', 'sad', 'x', 'AbC', 'a.b', 'a=>1, "b c"=>NULL, "q\""=>"x\\", é=>ü, 𝄞=>𝄞', 'a:1 b', '192.0.2.1/24', '192.0.2.0/24', '08:00:2b:01:02:03', '08:00:2b:01:02:03:04:05');
INSERT INTO texts (id, t, y, h, e, ip) VALUES (2, '', '\x', '', 'a, b', '192.0.2.1');
INSERT INTO texts (id, h) SELECT 3, hstore(array_agg('key ' || n), array_agg(n::text)) FROM generate_series(1, 30) n;

CREATE TABLE ranges (id int PRIMARY KEY, i int4range, l int8range, n numrange, d daterange, ts tsrange, tz tstzrange);
INSERT INTO ranges VALUES (1, '[1,5)', '[1,)', '(1.5,2]', '[2020-01-01,2021-01-01)', '[2020-01-01,2021-01-01)', '[2020-01-01,2021-01-01)'), (2, 'empty', NULL, NULL, NULL, NULL, NULL);

CREATE TABLE times (id int PRIMARY KEY, d date, t time, t3 time(3), t0 time(0), tz timetz, ts timestamp, ts3 timestamp(3), ts0 timestamp(0),
  z timestamptz, z3 timestamptz(3), z0 timestamptz(0), i interval, i3 interval(3));
INSERT INTO times VALUES
  (1, '1970-01-01', '00:00', '01:02:03.004', '01:02:03', '01:02:03.5+05:30', '1969-12-31 23:59:59.999999', '1969-12-31 23:59:59.999', '1901-02-03 04:05:06',
   '2024-03-10 02:30:00.12-08', '2020-01-01 00:00:00.1+00', '2020-01-01', '1 year 2 mons -3 days 04:05:06.75', '-1 years -2 mons -04:05:06.5'),
  (2, '1969-12-31', '23:59:59.999999', NULL, NULL, '23:00:00.000001-02', '2024-02-29 12:00', NULL, NULL, '1800-01-01 00:00+00', '2020-01-01', NULL, '-00:00:00.000001', '100 hours'),
  (3, '1682-10-10', NULL, NULL, NULL, '12:00+00', '1700-01-01', NULL, NULL, '2020-10-10 10:10:10.123456+00', NULL, NULL, '0', '1 mon');

CREATE TABLE bits (id smallserial PRIMARY KEY, one bit(1), five bit(5), twelve bit(12), free varbit, upto varbit(9), single varbit(1));
INSERT INTO bits VALUES (1, '1', '01010', '100000000011', '1000000001', '101', NULL), (2, '0', '00000', NULL, '', '0', NULL);

CREATE TABLE shapes (id int PRIMARY KEY, p point, l line, s lseg, b box, pa path, po polygon, c circle);
INSERT INTO shapes VALUES
  (1, '(1.5,-2)', '{1,-1,0.5}', '[(0,0),(1,2)]', '(0,0),(3,4)', '[(0,0),(1,1),(2,0)]', '((0,0),(1,1),(2,0))', '<(1,2),3>'),
  (2, '(NaN,Infinity)', NULL, NULL, NULL, '((0,0),(1,1))', '((0,0),(1,1),(0,0))', NULL);

CREATE TABLE unknown (id int PRIMARY KEY, p pair, pos pg_lsn, m int4multirange, q tsquery, j jsonpath, x xid, r regclass, ps pair[]);
INSERT INTO unknown VALUES (1, '(1,a)', '0/1', '{[1,2)}', 'a & b', '$.a', '1', 'pg_class', ARRAY['(1,a)'::pair]);

CREATE TABLE arrays (id int PRIMARY KEY, s smallint[], i int[], l bigint[], o oid[], b boolean[], r real[], d float8[], n numeric(5,2)[], free numeric[],
  t text[], v varchar(3)[], c char(3)[], u uuid[], j json[], jb jsonb[], e mood[], ip inet[], mac macaddr[], ra int4range[], ci citext[], h hstore[], lt ltree[],
  da date[], ti time[], t3 time(3)[], tz timetz[], ts timestamp[], ts3 timestamp(3)[], z timestamptz[], z3 timestamptz(3)[]);
INSERT INTO arrays VALUES (1, '{1}', '{1,NULL}', '{1}', '{1}', '{t,f}', '{1.5}', '{1,NaN}', '{1.5,NULL}', '{1.50,200}',
  '{"a b","NULL",NULL,"\"\\,{}",""}', '{a}', '{a}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}', '{"[1]"}', '{"{\"a\": 1}"}', '{sad,ok}', '{192.0.2.1}',
  '{08:00:2b:01:02:03}', '{"[1,2)"}', '{A}', '{"a=>1"}', '{a.b}',
  '{2020-01-01}', '{01:02:03.5}', '{01:02:03.5}', '{01:02:03+02}', '{"2020-01-01 01:02:03.5"}', '{"2020-01-01 01:02:03.5"}', '{"2020-01-01 01:02:03.5+00"}', '{"2020-01-01 01:02:03.5+00"}');
INSERT INTO arrays (id, i, t) VALUES (2, '[0:1]={7,8}', '{}');

-- stream
DO $$ DECLARE t regclass; BEGIN
  FOR t IN SELECT oid FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace ORDER BY relname LOOP
    EXECUTE format('UPDATE %s SET id = id', t);
  END LOOP;
END $$;

-- corrected 2.7 1.9
-- These take money through a float.
/3////////9A => gAAAAAAAAAA=
-- They lose an array of time(3).
"t3":null(,"tz":\[) => "t3":[3723500000]$1

-- corrected 1.9
-- It loses a streamed ltree.
("ci":"AbC","lt":)null => $1"a.b"
