-- Filters, masks, snapshot overrides, publication modes and topic creation.

-- variant including
table.include.list=shop\.(?!secrets).*, PUBLIC.Plain
column.include.list=.*\.id,shop.people.(name|email),public.plain.v{1\,2}
publication.autocreate.mode=filtered
skipped.operations=d

-- variant excluding
schema.exclude.list=public
table.exclude.list=.*secrets
column.exclude.list=shop.people.email,shop.people.photo
snapshot.include.collection.list=shop.people

-- variant masks
column.truncate.to.3.chars=shop.people.(name|photo|code)
column.mask.with.5.chars=shop.secrets.word,shop.secrets.n
tailrace.column.allow.list=shop.secrets.n
column.mask.hash.SHA-256.with.salt.Cz.Q=shop.people.email
column.mask.hash.v2.MD5.with.salt.pepper=shop.people.note,public.plain.v
datatype.propagate.source.type=.*\.int4

-- variant overrides
snapshot.select.statement.overrides=shop.people,shop.secrets
snapshot.select.statement.overrides.shop.people=SELECT name, id, NULL AS email, note, photo, code FROM shop.people WHERE id > 1 ORDER BY id DESC;
snapshot.select.statement.overrides.shop.secrets=
snapshot.tables.order.by.row.count=descending
snapshot.locking.mode=shared

-- variant topics
snapshot.mode=no_data
topic.creation.groups=compacted,wide
topic.creation.default.partitions=2
topic.creation.default.replication.factor=1
topic.creation.default.retention.ms=86400000
topic.creation.compacted.include=.*\.shop\..*
topic.creation.compacted.exclude=.*secrets
topic.creation.compacted.cleanup.policy=compact
topic.creation.wide.include=.*secrets
topic.creation.wide.partitions=7

-- variant unpublished
publication.autocreate.mode=no_tables

-- variant 1.9
tailrace.debezium.version=1.9
table.whitelist=shop.people
column.blacklist=shop.people.photo
snapshot.mode=never

-- setup
CREATE SCHEMA shop;
CREATE TABLE shop.people (id int PRIMARY KEY, name text, email varchar(20), note text, photo bytea, code char(2));
CREATE TABLE shop.secrets (id int PRIMARY KEY, word text, n int);
CREATE TABLE plain (id int PRIMARY KEY, v text, w text);
INSERT INTO shop.people VALUES (1, 'Añonymous', 'é😀@example.com', 'é', '\x0102030405', 'ab'), (2, NULL, NULL, NULL, NULL, NULL), (3, 'C', '', '', '', '');
INSERT INTO shop.secrets VALUES (1, 'swordfish', 1), (2, NULL, NULL);
INSERT INTO plain VALUES (1, 'v', 'w');

-- stream
UPDATE shop.people SET id = id;
UPDATE shop.secrets SET id = id;
UPDATE plain SET id = id;

DELETE FROM shop.people WHERE id = 1;
DELETE FROM shop.secrets WHERE id = 1;
