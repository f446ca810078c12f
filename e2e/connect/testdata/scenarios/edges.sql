-- The values at and past the edges of what each mode can say.

-- variant defaults

-- variant mirror
key.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false

-- variant strings
decimal.handling.mode=string
time.precision.mode=isostring
binary.handling.mode=hex

-- variant connect
decimal.handling.mode=double
time.precision.mode=connect

-- variant micros
time.precision.mode=microseconds

-- variant nanos
time.precision.mode=nanoseconds

-- variant structured
time.precision.mode=structured

-- setup
CREATE TABLE times (id int PRIMARY KEY, d date, t time, tz timetz, ts timestamp, ts3 timestamp(3), z timestamptz);
INSERT INTO times VALUES
  (1, '0001-01-01', '24:00', '24:00+00', '0001-01-01', NULL, '0001-01-01'),
  (2, '0044-03-15 BC', NULL, NULL, '0044-03-15 12:00 BC', '0044-03-15 12:00 BC', '0044-03-15 12:00+00 BC'),
  (3, '12345-01-01', NULL, NULL, '12345-01-01', '12345-01-01', '12345-01-01'),
  (4, 'infinity', NULL, NULL, 'infinity', 'infinity', 'infinity'),
  (5, '-infinity', NULL, NULL, '-infinity', '-infinity', '-infinity'),
  (6, '1582-10-10', NULL, NULL, '1582-10-10', NULL, '1582-10-10');

CREATE TABLE numbers (id int PRIMARY KEY, fixed numeric(50,5), free numeric, single varbit(1));
INSERT INTO numbers VALUES (1, 'NaN', 'NaN', '1'), (2, NULL, 'Infinity', '0'), (3, NULL, '-Infinity', NULL);
-- Debezium 1.9 leaves these out.
CREATE EXTENSION isn;
CREATE TABLE later (id int PRIMARY KEY, book isbn, y bytea[]);
INSERT INTO later VALUES (1, '0-393-04002-X', '{"\\x00ff"}');

-- stream
UPDATE times SET id = id;
UPDATE numbers SET id = id;
UPDATE later SET id = id;

-- corrected strings
-- Debezium wraps the end of the day around to its start.
"t":"00:00:00Z" => "t":"24:00:00Z"

-- corrected structured
-- Debezium writes null for the end of the day.
"t":null(,"tz":\{"hour":24) => "t":{"hour":24,"minute":0,"second":0,"nanos":0,"precision":6}$1
