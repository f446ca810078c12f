-- The last year of Postgres, which no mirror can hold.

-- variant defaults

-- variant micros
time.precision.mode=microseconds

-- variant structured
time.precision.mode=structured

-- setup
CREATE TABLE times (id int PRIMARY KEY, ts timestamp(3), required timestamptz NOT NULL);
INSERT INTO times VALUES (1, '294276-12-31 23:59:59', '2000-01-01');

-- stream
UPDATE times SET id = id;
DELETE FROM times;

-- corrected micros
-- Debezium takes a year that is too late to count for infinity.
"ts":9223372036854775807 => "ts":null
