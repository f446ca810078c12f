-- Keys that are not the replica identity, tables without either, partitions and inheritance.

-- config
-- Tailrace makes no publication of all tables while one has no identity, so the setup does.
publication.name=everything
-- Unless it is told to, Tailrace writes no delete whose key the log lacks.
tailrace.table.incomplete.key.list=public.by_index,public.plain

-- variant defaults

-- variant custom
message.key.columns=public.whole:b,a;public.plain:v;public\.bag:.*

-- setup
CREATE TABLE by_index (id int PRIMARY KEY, code text NOT NULL, v text);
CREATE UNIQUE INDEX code ON by_index (code);
ALTER TABLE by_index REPLICA IDENTITY USING INDEX code;
CREATE TABLE only_unique (b int, a int, v text);
CREATE UNIQUE INDEX a_expression ON only_unique (lower(v));
CREATE UNIQUE INDEX c_second ON only_unique (b);
CREATE UNIQUE INDEX b_first ON only_unique (a, b);
ALTER TABLE only_unique REPLICA IDENTITY FULL;
CREATE TABLE covering (id int, v text, PRIMARY KEY (id) INCLUDE (v));
CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
CREATE TABLE nothing (id int PRIMARY KEY);
ALTER TABLE nothing REPLICA IDENTITY NOTHING;
CREATE TABLE bag (v text);
CREATE TABLE whole (id int PRIMARY KEY, a text, b int);
ALTER TABLE whole REPLICA IDENTITY FULL;
CREATE TABLE plain (id int PRIMARY KEY, v text);
CREATE TABLE parted (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (extra text, PRIMARY KEY (id)) INHERITS (parent);
CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
CREATE VIEW seen AS SELECT 1;
CREATE PUBLICATION everything FOR ALL TABLES;
INSERT INTO by_index VALUES (1, 'a', 'x');
INSERT INTO only_unique VALUES (1, NULL, 'x');
INSERT INTO covering VALUES (1, 'x');
INSERT INTO whole VALUES (1, 'a', 1);
INSERT INTO plain VALUES (1, 'x');
INSERT INTO parted VALUES (1, 'x');
INSERT INTO child VALUES (1, 'x');
INSERT INTO unlogged VALUES (1);

-- stream
UPDATE by_index SET v = 'y';
UPDATE by_index SET code = 'b';
DELETE FROM by_index;

UPDATE only_unique SET a = 2;
DELETE FROM only_unique;

INSERT INTO deferred VALUES (1);
INSERT INTO nothing VALUES (1);
INSERT INTO bag VALUES ('a'), (NULL);
UPDATE covering SET v = 'y';

UPDATE whole SET id = 2;
UPDATE whole SET a = 'b';
UPDATE plain SET v = 'y';
DELETE FROM plain;

CREATE TABLE parted_high PARTITION OF parted FOR VALUES FROM (10) TO (20);

UPDATE parted SET id = 11;
UPDATE parent SET id = 2;
