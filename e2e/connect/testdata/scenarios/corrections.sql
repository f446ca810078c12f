-- Where Debezium loses or corrupts data.

-- config
topic.creation.default.partitions=1
topic.creation.default.replication.factor=1
key.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false

-- setup
CREATE TYPE pair AS (n int, t text);
CREATE DOMAIN price AS numeric(10,2);
CREATE TABLE nested (id int PRIMARY KEY, i int[]);
CREATE TABLE vanishing (id int PRIMARY KEY, iv interval[], m money[], x xml[], p price[]);
CREATE TABLE named (id int PRIMARY KEY, n name, iv interval);
CREATE TABLE odd_key (k pair PRIMARY KEY);
CREATE TABLE generated (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);
CREATE TABLE large (id int PRIMARY KEY, n int, f varbit);
ALTER TABLE large ALTER f SET STORAGE EXTERNAL;
INSERT INTO generated VALUES (1);

-- stream
INSERT INTO nested VALUES (1, '{{1,2},{3,4}}');
INSERT INTO vanishing VALUES (1, '{"1 day"}', '{1}', '{<a/>}', '{1.5}');
INSERT INTO named VALUES (1, 'word', '1 second 1 microsecond');
INSERT INTO odd_key VALUES ('(1,a)');
INSERT INTO generated VALUES (2);
INSERT INTO large VALUES (1, 0, lpad('1', 20000, '0')::varbit);

UPDATE large SET n = 1;

-- corrected
-- A generated column is in the snapshot, and then in no change.
,"twice":2 =>
-- An unchanged large value is null, unless a placeholder fits its type.
"n":1,"f":null => "n":1,"f":"AQ=="
-- A streamed name is null, and an interval goes through a float.
"n":null,"iv":1000000 => "n":"word","iv":1000001
-- An array of two dimensions is one of nulls.
\[null,null\] => [[1,2],[3,4]]
-- A key of an unmapped type is left out, so all rows have the same one.
\{\} \{"before":null,"after":\{\} => {"k":"(1,a)"} {"before":null,"after":{"k":"(1,a)"}
-- Arrays of some mapped types are left out.
(vanishing.*"after":\{"id":1) => $1,"iv":[86400000000],"m":["ZA=="],"x":["<a/>"],"p":["AJY="]
