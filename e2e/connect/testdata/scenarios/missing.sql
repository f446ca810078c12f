-- What stands in for values that the log lacks.

-- variant defaults

-- variant mirror
key.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false

-- variant modes
unavailable.value.placeholder=hex:6d697373696e67
hstore.handling.mode=map
decimal.handling.mode=string
time.precision.mode=isostring
interval.handling.mode=string

-- variant reselect
post.processors=again
post.processors.again.type=io.debezium.processors.reselect.ReselectColumnsPostProcessor
post.processors.again.reselect.columns.exclude.list=public.large:(j|ua)

-- setup
CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TABLE required (
  id int PRIMARY KEY, b boolean NOT NULL, i smallint NOT NULL, f real NOT NULL, d double precision NOT NULL,
  n numeric(5,2) NOT NULL, u numeric NOT NULL, m money NOT NULL, t text NOT NULL, y bytea NOT NULL, g uuid NOT NULL, j jsonb NOT NULL,
  da date NOT NULL, ti time NOT NULL, tz timetz NOT NULL, ts timestamp NOT NULL, tt timestamptz NOT NULL, iv interval NOT NULL,
  a int[] NOT NULL, e mood NOT NULL, h hstore NOT NULL, p point NOT NULL, b1 bit(1) NOT NULL, b5 bit(5) NOT NULL, r int4range NOT NULL);
INSERT INTO required VALUES (1, true, 1, 1, 1, 1, 1, 1, 't', 'y', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '1', '2020-01-01', '01:00', '01:00+00',
  '2020-01-01', '2020-01-01', '1 day', '{1}', 'ok', 'a=>1', '(1,1)', '1', '00001', '[1,2)');

CREATE TABLE large (id int PRIMARY KEY, n int, t text, y bytea, j jsonb, h hstore, ta text[], ia int[], la bigint[], ua uuid[], ya bytea[]);
ALTER TABLE large ALTER t SET STORAGE EXTERNAL, ALTER y SET STORAGE EXTERNAL, ALTER j SET STORAGE EXTERNAL, ALTER h SET STORAGE EXTERNAL,
  ALTER ta SET STORAGE EXTERNAL, ALTER ia SET STORAGE EXTERNAL, ALTER la SET STORAGE EXTERNAL, ALTER ua SET STORAGE EXTERNAL,
  ALTER ya SET STORAGE EXTERNAL;
INSERT INTO large SELECT 1, 0, x, x::bytea, to_jsonb(x), hstore('k', x), ARRAY[x], array_fill(1, '{600}'), array_fill(1, '{300}'),
  array_fill('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, '{140}'), ARRAY[x::bytea] FROM repeat('x', 2100) x;
CREATE TABLE large_whole (id int PRIMARY KEY, n int, t text);
ALTER TABLE large_whole ALTER t SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;
INSERT INTO large_whole VALUES (1, 0, repeat('x', 2100));

-- stream
DELETE FROM required;

UPDATE large SET n = 1;

\sync

UPDATE large SET id = 2;
UPDATE large_whole SET n = 1;
