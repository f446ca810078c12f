-- A key's bytes choose its partition, and a key change spells it in headers.

-- config
publish.via.partition.root=true

-- variant defaults

-- variant mirror
key.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false

-- setup
CREATE TABLE by_text (k text PRIMARY KEY);
CREATE TABLE by_many (u uuid, d date, n numeric(6,2), at timestamptz, b bytea, PRIMARY KEY (at, u, d, n, b));
CREATE TABLE by_numbers (v numeric, tiny numeric(12,10), m money, f float8, b boolean, "a""" text[], PRIMARY KEY (v, tiny, m, f, b, "a"""));
CREATE TABLE parted (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE parted_high PARTITION OF parted FOR VALUES FROM (10) TO (20);

-- stream
INSERT INTO by_text VALUES (''), ('é'), ('😀'), ('"'), (E'\n'), ('a longer key than one block');

INSERT INTO by_many SELECT md5(n::text)::uuid, date '2020-01-01' + n, n / 4.0, timestamptz '2020-01-01' + n * interval '1.5 s', int4send(n)
FROM generate_series(1, 6) n;

INSERT INTO parted VALUES (1, 'x');
UPDATE parted SET id = 11;

ALTER TABLE parted ALTER v SET NOT NULL;

DELETE FROM parted;

-- The headers of a key change are spelt by another converter.
UPDATE by_text SET k = k || '\';
UPDATE by_many SET n = -n WHERE n < 0.6;
INSERT INTO by_numbers VALUES (1.50, 0.0000000001, 100, 1.5, true, '{a,"b\"c"}'), (1e20, 0, -0.01, 1e10, false, '{}');
UPDATE by_numbers SET b = NOT b;
