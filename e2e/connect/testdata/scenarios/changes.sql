-- Every kind of change, under the replica identities that a mirror takes too.

-- variant defaults

-- variant mirror
key.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false

-- variant skipping
tombstones.on.delete=false
skipped.operations=c
skip.messages.without.change=true
extended.headers.enabled=false

-- variant strings
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.storage.StringConverter
header.converter=org.apache.kafka.connect.json.JsonConverter
header.converter.schemas.enable=false
skipped.operations=none

-- variant 2.7
tailrace.debezium.version=2.7

-- variant 1.9
tailrace.debezium.version=1.9
truncate.handling.mode=include
sanitize.field.names=true

-- setup
CREATE TABLE keyed (id int PRIMARY KEY, v text, n int NOT NULL);
CREATE TABLE composite (v text, b int, a text, PRIMARY KEY (a, b));
CREATE TABLE whole (id int PRIMARY KEY, v text);
ALTER TABLE whole REPLICA IDENTITY FULL;
CREATE TABLE bag (v text);
ALTER TABLE bag REPLICA IDENTITY FULL;
CREATE TABLE by_index (code text NOT NULL, v text);
CREATE UNIQUE INDEX code ON by_index (code);
ALTER TABLE by_index REPLICA IDENTITY USING INDEX code;
CREATE SCHEMA "My-S";
CREATE TABLE "My-S"."a b$" ("select" int PRIMARY KEY, "Mixed Case" text);

INSERT INTO keyed VALUES (1, 'one', 1), (2, 'two', 2), (3, 'three', 3);
INSERT INTO composite VALUES ('x', 1, 'a'), ('y', 2, 'a');
INSERT INTO whole VALUES (1, 'one'), (2, 'two');
INSERT INTO bag VALUES ('a'), ('b');
INSERT INTO by_index VALUES ('a', 'x');
INSERT INTO "My-S"."a b$" VALUES (1, 'x'), (2, 'y');

-- stream
INSERT INTO keyed VALUES (4, 'four', 4);
UPDATE keyed SET v = NULL WHERE id = 1;

DELETE FROM keyed WHERE id = 2;

UPDATE keyed SET id = 30 WHERE id = 3;

\restart

UPDATE composite SET b = 3 WHERE b = 1;
DELETE FROM composite WHERE b = 2;

UPDATE whole SET v = 'uno' WHERE id = 1;
UPDATE whole SET v = v;
UPDATE whole SET id = 10 WHERE id = 1;
DELETE FROM whole WHERE id = 2;

UPDATE bag SET v = 'c' WHERE v = 'a';
DELETE FROM bag WHERE v = 'b';

UPDATE by_index SET v = 'y';
UPDATE by_index SET code = 'b';
DELETE FROM by_index;

DELETE FROM "My-S"."a b$" WHERE "select" = 1;

TRUNCATE keyed;
INSERT INTO keyed VALUES (5, 'five', 5);
